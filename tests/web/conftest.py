import pytest

from analyst.tools.web import Web
from tests.support.site import Site


@pytest.fixture
def site():
    with Site() as site:
        yield site


@pytest.fixture
def other():
    """A second server, which is not among the allowed hosts."""
    with Site() as site:
        yield site


@pytest.fixture
async def web(site):
    web = Web(allow_hosts=[site.host], max_bytes=2**20, contact="ops@example.org", chromium="none")
    yield web
    await web.aclose()


@pytest.fixture
async def fetcher(web):
    async with await web.fetcher() as fetcher:
        yield fetcher


@pytest.fixture
def rows():
    """A cleaned table's rows, as its Parquet file holds them."""
    import pyarrow.parquet

    return lambda table: [tuple(row.values()) for row in pyarrow.parquet.read_table(table.path).to_pylist()]
