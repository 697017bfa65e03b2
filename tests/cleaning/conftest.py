import pytest

from tests.support.reading import share_one_database


@pytest.fixture(autouse=True)
def one_database(monkeypatch):
    share_one_database(monkeypatch)
