import pytest

from analyst.tools.sandbox import run_python
from tests.support.parquet import write_shop


@pytest.fixture(scope="session")
def shop_tables(tmp_path_factory):
    return write_shop(tmp_path_factory.mktemp("shop"))


@pytest.fixture
def program(workers, shop_tables, tmp_path):
    async def run(code, *, workers=workers, tables=shop_tables, steps=None, texts=None, timeout=60):
        folder = tmp_path / "run"
        return await run_python(
            workers, code, tables=tables, steps=steps or {}, texts=texts or {}, folder=folder, timeout=timeout
        )

    return run
