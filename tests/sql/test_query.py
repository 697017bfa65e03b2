import datetime as dt
import shutil
from decimal import Decimal

import duckdb
import pytest

from analyst.tools.errors import ToolError
from analyst.tools.sql import run_query
from analyst.tools.workers import Workers


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        ("SELECT sum(amount) FROM ORDERS", Decimal("60.67")),
        ("-- é; first\nFROM orders SELECT count(*); -- done", 4),
        ("SELECT 'é;' || ';' /* ; */;;", "é;;"),
        ("PIVOT (SELECT tag FROM tags) ON tag USING count(*);", [{"keen": 1, "new": 2}]),
        ("SELECT 1 AS a, 2 AS a, 3 AS A", [{"a": 1, "a_1": 2, "A_2": 3}]),
        ("SELECT id FROM orders WHERE false", []),
        (
            "SELECT round(2.675, 2), round(-0.125, 2)",
            [{"round(2.675, 2)": Decimal("2.68"), "round(-0.125, 2)": Decimal("-0.13")}],
        ),
        ("SELECT max(amount * amount * amount * amount * amount * amount) FROM orders", Decimal("30.3") ** 6),
        ("SELECT count(*) FROM query('FROM orders')", 4),
    ],
)
async def test_queries(query, sql, expected):
    assert (await query(sql)).plain() == expected


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("median(x)", 1.25),
        ("MEDIAN (/* é */ DISTINCT coalesce(x, 0)) FILTER (WHERE x > 0)", 1.25),
        ("quantile_cont(x, [0.25, 0.5])", [1.225, 1.25]),
        ("percentile_cont(0.25) WITHIN GROUP (ORDER BY x DESC)", 1.275),
        ("round(mad(x), 9)", 0.05),
        ("median(d)", dt.datetime(2024, 1, 2)),
        ("'median(x)' || count(*)", "median(x)2"),
    ],
)
async def test_a_quantile_of_decimals_is_not_cut_to_their_places(query, expression, expected):
    rows = "(VALUES (1.2, DATE '2024-01-01'), (1.3, DATE '2024-01-03'))"
    assert (
        await query(f"WITH a AS (FROM {rows}), median(x, d) AS (FROM a) SELECT {expression} FROM median")
    ).plain() == expected


async def test_an_unnamed_quantile_keeps_its_name(query):
    assert (await query("SELECT median(amount), 1 AS one FROM orders")).frame.columns == ["median(amount)", "one"]


async def test_types_survive_into_the_next_step(query):
    cells = {
        "sum(9007199254740993)": 9007199254740993,
        "[sum(9007199254740993)]": [9007199254740993],
        "123456789012345678901234567890::HUGEINT": 123456789012345678901234567890,
        "1.50": Decimal("1.50"),
        "DATE '2024-02-29'": dt.date(2024, 2, 29),
        "TIMESTAMPTZ '2024-01-01 02:00+02'": dt.datetime(2024, 1, 1, tzinfo=dt.UTC),
        "INTERVAL 3 DAY": dt.timedelta(days=3),
        "-INTERVAL 49 HOUR": dt.timedelta(hours=-49),
        "INTERVAL 1500 MICROSECOND": dt.timedelta(microseconds=1500),
        "{'a': [1.5]}": {"a": [Decimal("1.5")]},
        "MAP {'k': true}": {"k": True},
        """'{"a": [1]}'::JSON""": {"a": [1]},
        "NULL": None,
    }
    first = await query("SELECT " + ", ".join(cells))
    second = await query("FROM first", first=first.frame.path)
    assert first.frame.head == second.frame.head == [list(cells.values())]
    assert type(second.frame.head[0][0]) is int


async def test_rows_past_the_head_have_the_heads_forms(query):
    cells = """INTERVAL '1 month 2 days 3 seconds', -INTERVAL 3 HOUR, NULL::INTERVAL, [INTERVAL 1 DAY], MAP {1: 'a'},
        '{"a": [1]}'::JSON, ['1'::JSON, NULL], {'j': '1'::JSON, 'm': MAP {'k': INTERVAL 1 HOUR}}, 'ab'::BLOB,
        '00000000-0000-4000-8000-000000000000'::UUID, TIMESTAMP_NS '2020-01-01 00:00:00.123456789'"""
    frame = (await query(f"SELECT {cells} FROM range(1001)")).frame
    assert frame.head[0][:2] == [dt.timedelta(days=32, seconds=3), dt.timedelta(hours=-3)]
    assert repr(frame.all_rows()[-1]) == repr(frame.head[0])


async def test_a_long_result_keeps_its_order(query):
    first = await query("SELECT range AS n FROM range(300000) ORDER BY n DESC")
    assert (first.frame.rows, len(first.frame.head)) == (300_000, 1000)
    second = await query("FROM first", first=first.frame.path)
    assert [n for (n,) in second.frame.all_rows()] == list(range(299_999, -1, -1))


async def test_any_name_and_any_path(query, shop_tables, tmp_path):
    folder = tmp_path / "year=1999" / "it's [1]"
    folder.mkdir(parents=True)
    shutil.copy(shop_tables["tags"], folder / "t.parquet")
    result = await query('FROM "2 ""odd"" É"', **{'2 "Odd" É': folder / "t.parquet"})
    assert (result.frame.columns, result.frame.rows) == (["buyer", "tag"], 3)


async def test_each_query_has_its_own_random_numbers(query):
    sql = "SELECT random(), uuid()"
    first, second = (await query(sql)).frame.head[0], (await query(sql)).frame.head[0]
    assert first[0] != second[0]
    assert first[1] != second[1]


async def test_a_recursive_query_on_a_small_table_ends(query, tmp_path):
    staff = tmp_path / "staff.parquet"
    duckdb.sql("SELECT i AS id, i - 1 AS boss FROM range(1, 10) t(i)").write_parquet(str(staff))
    sql = "WITH RECURSIVE under(n) AS (SELECT 5 UNION ALL SELECT id FROM under JOIN staff ON boss = n)"
    assert (await query(f"{sql} SELECT sum(n) FROM under", staff=staff)).plain() == 35


async def test_only_a_query_on_a_large_table_starts_threads(query, tmp_path):
    large, threads = tmp_path / "large.parquet", "SELECT current_setting('threads')"
    duckdb.sql("SELECT hash(i) AS n FROM range(50000) t(i)").write_parquet(str(large))
    assert (await query(f"{threads} FROM orders LIMIT 1")).plain() == 1
    assert (await query(f"{threads} FROM large LIMIT 1", large=large)).plain() == duckdb.sql(threads).fetchall()[0][0]


@pytest.mark.parametrize(
    ("sql", "cause"),
    [
        ("DELETE FROM orders", "read-only"),
        ("DROP VIEW orders", "read-only"),
        ("WITH gone AS (DELETE FROM orders RETURNING *) FROM gone", "read-only"),
        ("FROM query('DELETE FROM orders')", "single SELECT"),
        ("COPY (SELECT 1) TO '{orders}'", "read-only"),
        ("COPY (PIVOT orders ON city) TO '{outside}'", "syntax error"),
        ("ATTACH '{outside}' AS other", "read-only"),
        ("SET enable_external_access = true", "read-only"),
        ("PRAGMA version", "read-only"),
        ("INSTALL httpfs", "read-only"),
        ("SELECT 1; SELECT 2", "2 statements"),
        ("-- nothing", "0 statements"),
        ("SELECT getenv('HOME')", "getenv"),
        ("FROM read_text('{outside}')", "cannot open files"),
        ("FROM glob('{outside}*')", "cannot open files"),
        ("FROM ordres", "no table ordres. The tables are: orders, buyers, tags"),
        ("SELECT town FROM orders", r'"town".*orders\(id, buyer, city'),
        ("SELECT o.town FROM orders o", r'"town".*orders\(id, buyer, city'),
        ("SELEC 1", "syntax error"),
        ("SELECT sum(city) FROM orders", r"sum\(VARCHAR\)"),
    ],
)
async def test_refusals_name_their_cause_and_change_nothing(query, shop_tables, tmp_path, sql, cause):
    outside = tmp_path / "outside.txt"
    outside.write_text("private")
    before = shop_tables["orders"].read_bytes()
    with pytest.raises(ToolError, match=cause) as failure:
        await query(sql.format(outside=outside, orders=shop_tables["orders"]))
    assert len(str(failure.value)) < 400
    assert (outside.read_text(), shop_tables["orders"].read_bytes()) == ("private", before)


async def test_an_endless_query_is_stopped(query):
    with pytest.raises(ToolError, match="timed out"):
        await query("SELECT sum(hash(range)) FROM range(1000000000000)", timeout=0.3)


async def test_memory_that_duckdb_does_not_count_is_limited(tmp_path):
    workers = Workers(memory_mb=128)
    try:
        with pytest.raises(ToolError, match="memory"):
            await run_query(workers, "SELECT md5(repeat('xxxxxxxx', 100000000))", {}, tmp_path, timeout=30)
    finally:
        await workers.aclose()
