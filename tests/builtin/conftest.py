import pytest

from analyst.tools.catalog import Attachment
from analyst.tools.readers import load
from tests.support.builtin import FOLDER, Desk


@pytest.fixture(scope="session")
async def desk(workers, tmp_path_factory):
    files = [Attachment(name=path.name, path=path) for path in sorted((FOLDER / "tables").glob("*.csv"))]
    catalog = await load(workers, files, tmp_path_factory.mktemp("builtin"), question="", timeout=120)
    assert not catalog.problems
    return Desk(catalog.tables)
