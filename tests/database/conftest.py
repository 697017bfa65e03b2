import pytest

from analyst.tools.database import Databases
from tests.support.databases import SERVERS, new_database


@pytest.fixture(params=SERVERS)
def database(request):
    with new_database(request.param) as made:
        yield made


@pytest.fixture
async def databases(workers, tmp_path):
    made = Databases(workers, tmp_path, memory_mb=1024)
    yield made
    await made.aclose()
