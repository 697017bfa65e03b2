"""The keys that databases and dumps declare."""

import sqlite3
from contextlib import closing

import duckdb
import pytest

from analyst.tools.catalog import Link
from analyst.tools.errors import ToolError
from tests.support.reading import read

SCHEMA = """CREATE TABLE Shops (Id INTEGER PRIMARY KEY, town TEXT);
CREATE TABLE sales (shop INTEGER REFERENCES shops, day INTEGER, PRIMARY KEY (shop, day));"""
POSTGRES = """SET client_encoding = 'UTF8';
CREATE TABLE public.shops ("Id" integer NOT NULL, town text);
CREATE TABLE public.sales (shop integer, day serial);
ALTER TABLE ONLY public.shops ADD CONSTRAINT shops_pkey PRIMARY KEY ("Id");
ALTER TABLE ONLY public.sales ADD CONSTRAINT sales_pkey PRIMARY KEY (shop, day);
ALTER TABLE ONLY public.sales ADD CONSTRAINT fk FOREIGN KEY (shop) REFERENCES public.shops("Id") ON DELETE CASCADE;"""
MYSQL = """CREATE TABLE `shops` (`Id` int(11) NOT NULL, `town` text, PRIMARY KEY (`Id`)) ENGINE=InnoDB;
CREATE TABLE `sales` (`shop` int, `day` int, KEY `k` (`shop`),
  CONSTRAINT `fk` FOREIGN KEY (`shop`) REFERENCES `shops` (`id`), FOREIGN KEY (`day`) REFERENCES `gone` (`id`));
ALTER TABLE `sales` ADD PRIMARY KEY (`shop`,`day`), ADD KEY `d` (`day`);"""


def save_sqlite(path):
    with closing(sqlite3.connect(path)) as database:
        database.executescript(SCHEMA)


def save_duckdb(path):
    with duckdb.connect(path) as database:
        database.execute(SCHEMA)


@pytest.mark.parametrize("content", [save_sqlite, save_duckdb, SCHEMA, POSTGRES, MYSQL], ids=range(5))
def test_declared_keys_reach_the_tables(tmp_path, content):
    catalog = read(tmp_path, "firm.db", content)
    sales = catalog.table("sales")
    assert (catalog.table("shops").primary_key, sales.primary_key) == (["Id"], ["shop", "day"])
    assert sales.links == [Link(columns=["shop"], table="firm_shops", to=["Id"], declared=True)]


def test_a_postgres_archive_is_refused_with_the_command(tmp_path):
    with pytest.raises(ToolError, match="pg_restore -f"):
        read(tmp_path, "firm.dump", b"PGDMP\x01\x0f\x00\x04\x08\x01\x01" + bytes(50))
