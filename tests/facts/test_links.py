import pytest

from analyst.tools.catalog import Catalog, Link
from analyst.tools.facts import link_tables
from tests.support.reading import read, share_one_database

FILES = {
    "trips": "id,van_id,depot,pilot,load\n1,1,AY,5,2\n2,1,BO,5,1\n3,2,CA,6,3\n4,9,AY,7,2\n",
    "vans": "id,make\n1,Elk\n2,Yak\n3,Yak\n",
    "towns": "letters,people\nAY,40\nBO,70\nCA,10\n",
    "crew": "badge,age\n5,30\n6,41\n",
}


@pytest.fixture
def catalog_of(tmp_path, monkeypatch):
    share_one_database(monkeypatch)
    return lambda *names: Catalog(tables=[read(tmp_path, f"{name}.csv", FILES[name]).tables[0] for name in names])


async def test_keys_are_found_by_name_or_by_values_and_declared_ones_are_measured(workers, catalog_of, tmp_path):
    catalog = catalog_of(*FILES)
    catalog.tables[0].links = [Link(columns=["pilot"], table="crew", to=["badge"], declared=True)]
    await link_tables(workers, catalog, tmp_path, timeout=30)
    found = {(*link.columns, link.table, *link.to, link.matched) for table in catalog.tables for link in table.links}
    assert found == {("pilot", "crew", "badge", 0.75), ("van_id", "vans", "id", 0.75), ("depot", "towns", "letters", 1)}


@pytest.mark.parametrize("names", [["trips"], ["vans", "towns"]])
async def test_no_worker_is_called_without_a_candidate(catalog_of, tmp_path, names):
    catalog = catalog_of(*names)
    await link_tables(None, catalog, tmp_path, timeout=30)
    assert not any(table.links for table in catalog.tables)


async def test_a_failure_adds_nothing(workers, catalog_of, tmp_path):
    catalog = catalog_of("trips", "vans")
    await link_tables(workers, catalog, tmp_path, timeout=1e-6)
    assert not catalog.tables[0].links
