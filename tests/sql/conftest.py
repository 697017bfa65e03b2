import pytest

from analyst.tools.sql import run_query
from tests.support.parquet import write_shop


@pytest.fixture(scope="session")
def shop_tables(tmp_path_factory):
    return write_shop(tmp_path_factory.mktemp("shop"))


@pytest.fixture
def query(workers, shop_tables, tmp_path):
    async def run(sql, timeout=30, parameters=None, **tables):
        return await run_query(workers, sql, shop_tables | tables, tmp_path, timeout=timeout, parameters=parameters)

    return run
