"""What opening a database tells, and how its types come out."""

import datetime as dt
from decimal import Decimal

import pyarrow.parquet as pq
import pytest

from analyst.tools.catalog import Link
from analyst.tools.errors import ToolError
from tests.support.databases import PASSWORD, fill_shop, new_database

pytestmark = pytest.mark.slow


async def test_the_profile_has_views_comments_and_keys(database, databases, tmp_path):
    fill_shop(database, tmp_path)
    database.run("CREATE VIEW paid AS SELECT id FROM orders WHERE status = 'paid'", "CREATE TABLE empty (a int)")
    if database.postgres:
        database.run("COMMENT ON TABLE orders IS 'One per sale'", "COMMENT ON COLUMN orders.price IS 'Before tax'")
    else:
        database.run("ALTER TABLE orders COMMENT 'One per sale', MODIFY price decimal(10, 2) COMMENT 'Before tax'")
    catalog = await databases.open(database.url, "shop", question="Orders by status", timeout=120, taken=["Customers"])
    assert {table.name for table in catalog.tables} == {"orders", "shop_customers", "paid", "empty"}
    assert [note.text for note in catalog.table("paid").notes] == ["A view."]
    orders = catalog.table("orders")
    columns = {column.name: column for column in orders.columns}
    assert (orders.origin, orders.path, orders.rows, orders.rows_estimated) == ("database", None, 3000, False)
    assert (orders.caption, columns["price"].comment, columns["price"].type) == (
        "One per sale",
        "Before tax",
        "DECIMAL(10,2)",
    )
    assert orders.primary_key == ["id"]
    assert orders.links == [Link(columns=["customer_id"], table="shop_customers", to=["id"], declared=True)]
    assert (len(columns["status"].values), columns["status"].values_cut) == (4, False)
    assert PASSWORD not in catalog.model_dump_json()
    assert pq.read_table(await databases.fetch("shop_customers", timeout=60)).num_rows == 60
    assert (await databases.query("SELECT count(*), max(a) FROM empty", {}, timeout=60)).frame.head == [[0, None]]


async def test_a_large_table_among_many_is_sampled_but_queried_whole(database, databases, monkeypatch):
    numbers = "generate_series(1, 60000) AS seq" if database.postgres else "seq_1_to_60000"
    database.run(
        *(f"CREATE TABLE a{at} (n int)" for at in range(40)),
        "CREATE TABLE visits (kind varchar(9), day date, n int)",
        f"INSERT INTO visits SELECT concat('k', seq % 3), '2024-05-06', nullif(seq, 59999) FROM {numbers}",
        "ANALYZE visits" if database.postgres else "ANALYZE TABLE visits",
    )
    catalog = await databases.open(database.url, "shop", question="How many visits?", timeout=120)
    kind, day, n = catalog.table("visits").columns
    assert (len(catalog.tables), len(kind.values), kind.values_cut) == (41, 3, True)
    assert (day.max, n.max, n.nulls, catalog.table("visits").facts) == ("2024-05-06", None, None, None)
    assert (await databases.query("SELECT count(n) FROM visits", {}, timeout=60)).plain() == 59999
    monkeypatch.setattr("analyst.tools.database.session.MAX_WHOLE_ROWS", 1000)
    with pytest.raises(ToolError, match="too many to load whole"):
        await databases.fetch("visits", timeout=60)
    monkeypatch.setattr("analyst.tools.database.session.MAX_EXTRACT_BYTES", 1000)
    with pytest.raises(ToolError, match="would have to be copied out"):
        await databases.query("SELECT median(n) FROM visits", {}, timeout=60)


async def test_postgres_schemas_and_types(databases):
    key = "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"
    with new_database("postgres") as database:
        database.run(f'''
            CREATE SCHEMA old; CREATE TYPE mood AS ENUM ('low', 'high'); CREATE DOMAIN cents AS numeric(6, 2);
            CREATE TABLE old."Odd ""Things""" (a int) PARTITION BY RANGE (a);
            CREATE TABLE old.part PARTITION OF old."Odd ""Things""" DEFAULT;
            INSERT INTO old.part VALUES (NULL), (1), (NULL);
            CREATE TABLE "Odd ""Things""" ("K{{0}}%s" uuid, m mood, c char(4), d cents, n numeric, t time, i interval,
                j jsonb, l int[], w text[], b bytea, e date, f float8, y money);
            INSERT INTO "Odd ""Things""" VALUES ('{key}', 'low', 'ab', 1.5, 0.12345, '10:30', '-1 day 02:00',
                '{{"a": 1}}', '{{1,NULL}}', '{{"a,b"}}', 'a', 'infinity', 'NaN', 3.5)''')
        catalog = await databases.open(database.url, "shop", question="", timeout=120)
        assert [(table.name, table.rows) for table in catalog.tables] == [("odd__things_", 1), ("old_odd__things_", 3)]
        assert [[note.text for note in table.notes] for table in catalog.tables] == [[], ["A table in the schema old."]]
        own_name = (
            """WITH old_odd__things_ AS (SELECT 1) SELECT count(*) FROM old."Odd ""Things""\", old_odd__things_"""
        )
        assert (await databases.query(own_name, {}, timeout=60)).plain() == 3
        sql = f"""SELECT m, c, d, n, t, i, j->>'a', l, w, b, year(e), isnan(f), y
            FROM odd__things_ WHERE "K{{0}}%s" = '{key}'"""
        numbers = Decimal("1.5"), Decimal("0.12345")
        times = dt.time(10, 30), dt.timedelta(hours=-22)
        row = ["low", "ab", *numbers, *times, "1", [1, None], ["a,b"], r"\x61", None, True, Decimal("3.5")]
        assert (await databases.query(sql, {}, timeout=60)).frame.head == [row]
        database.run('INSERT INTO "Odd ""Things""" (n) VALUES (0.000000001)')
        total = await databases.query("SELECT sum(n), count(year(e)) FROM odd__things_", {}, timeout=60)
        assert total.frame.head == [[Decimal("0.123450001"), 0]]


async def test_mariadb_types(databases):
    with new_database("mariadb") as database:
        database.run(
            "SET sql_mode = ''",
            """CREATE TABLE `Odd``s` (d date NOT NULL, e enum('low', 'high'), u bigint unsigned, b bit(3), y year,
                j json, x blob, t time, w decimal(60, 25))""",
            """INSERT INTO `Odd``s` VALUES ('0000-00-00', 'low', 18446744073709551615, 5, 2024, '{"a": 1}', X'ff00',
                '10:30', 1.125)""",
        )
        await databases.open(database.url, "shop", question="", timeout=120)
        row = [None, "low", 2**64 - 1, 5, 2024, '{"a": 1}', "FF00", dt.time(10, 30), Decimal("1.125")]
        assert (await databases.query("FROM odd_s", {}, timeout=60)).frame.head == [row]
        assert (await databases.query("SELECT count(*) FROM odd_s WHERE d < '2020-01-01'", {}, timeout=60)).plain() == 0


async def test_a_query_joins_two_databases(databases):
    with new_database("postgres") as one, new_database("mariadb") as other:
        for at, database in enumerate((one, other)):
            database.run("CREATE TABLE t (k int, n int)", f"INSERT INTO t VALUES (1, {at + 2}), (1, 5), ({at + 2}, 1)")
            await databases.open(database.url, f"db{at}", question="", timeout=120)
        result = await databases.query("SELECT sum(t.n), count(*) FROM t JOIN db1_t USING (k)", {}, timeout=60)
        assert result.frame.head == [[14, 4]]
