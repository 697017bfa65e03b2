"""Each query reads no more than is listed, and gives what DuckDB gives on the whole lake."""

import pytest

from analyst.tools.lake.needs import need_of
from analyst.tools.lake.syntax import with_literals
from tests.support.lake import FolderLake

ALL = 30
C = "WITH c AS (SELECT * FROM lake1)"


@pytest.fixture(scope="module")
def lake(freight):
    return FolderLake(freight.root, freight.location)


def assert_same_answer(lake, freight, sql):
    assert sorted(lake.query(sql), key=repr) == sorted(freight.truth.execute(sql).fetchall(), key=repr)


@pytest.mark.parametrize(
    ("condition", "files"),
    [
        ("year BETWEEN 2019 AND 2020", 12),
        ("2021 <= YEAR AND lake1.depot = '33_10' AND weight > 3", 4),
        ("year IN (2018, 2022) OR depot IN ('7_2')", 18),
        ("NOT (year > 2018 OR outcome = 'LOST')", 6),
        ("year NOT BETWEEN 2019 AND 2022 AND depot NOT IN ('7_2', '3310') AND dock <> 'dock0'", 1),
        ("year = '2020'", 6),
        ("year = 1999", 0),
        ("year = 2018 OR weight > 3", ALL),
        ("NOT (year = 2018 AND weight > 3)", ALL),
        ("year < 2019.5", ALL),
        ("year + 1 = 2020", ALL),
        ("year NOT IN (2018, NULL)", ALL),
        ("depot = 3310", ALL),
        ("depot IN ('72', 1)", ALL),
        ("dock COLLATE NOCASE = 'DOCK0'", ALL),
        ("(year = 2018) IS NOT TRUE", ALL),
        ("year = (SELECT max(year) FROM lake1)", ALL),
    ],
)
def test_filters(lake, freight, condition, files):
    sql = f"SELECT count(*), sum(shipment) FROM lake1 WHERE {condition}"
    assert len(need_of(sql, lake.dataset).files) == files
    assert_same_answer(lake, freight, sql)


@pytest.mark.parametrize("dialect", ["duckdb", "spark"])
@pytest.mark.parametrize(("depot", "files"), [("7_2", 4), ("7_2' OR 'a' = 'a", 0), (3310, 12)])
def test_parameters_prune_as_values(lake, dialect, depot, files):
    sql = "SELECT count(*) FROM lake1 WHERE year >= $year AND depot = $depot"
    bound = with_literals(sql, {"year": 2021, "depot": depot}, dialect)
    assert len(need_of(bound, lake.dataset, dialect).files) == files


@pytest.mark.parametrize(
    ("sql", "files"),
    [
        (f"{C} SELECT count(*) FROM c WHERE year = 2020", 6),
        (f"{C} SELECT count(*) FROM c WHERE year = 2020 UNION ALL SELECT count(*) FROM c WHERE year = 2021", 12),
        (f"{C} SELECT count(*), (SELECT count(*) FROM c) FROM c WHERE year = 2020", ALL),
        ("SELECT sum(w) FROM (SELECT year, weight AS w FROM lake1 WHERE depot = '7_2') WHERE year = 2020", 2),
        ("SELECT count(*) FROM (SELECT year + 1 AS year FROM lake1) WHERE year = 2020", ALL),
        ("SELECT count(*) FROM (SELECT * REPLACE (year + 1 AS year) FROM lake1) WHERE year = 2020", ALL),
        ("SELECT count(*) FROM (FROM lake1 ORDER BY shipment LIMIT 500) WHERE year = 2020", ALL),
        ("SELECT max(n) FROM (SELECT year, count(*) OVER () AS n FROM lake1) WHERE year = 2020", ALL),
        ("SELECT count(*) FROM (SELECT shipment, year FROM lake1) t(year, other) WHERE year = 5", ALL),
        ("SELECT count(*) FROM (SELECT 2020 AS year, 5 AS k) a ANTI JOIN lake1 ON shipment = k WHERE year = 2020", ALL),
        ("SELECT count(*) FROM lake1 a JOIN lake1 b ON a.shipment = b.shipment + 1 WHERE a.year = 2020", ALL),
        ("SELECT count(*) FROM range(2017, 2021) r(y) LEFT JOIN lake1 l ON year = y WHERE l.year > 2019", 18),
        ("SELECT count(*) FROM range(2017, 2021) r(y) LEFT JOIN lake1 l ON year = y WHERE l.year IS NULL", ALL),
        ("WITH lake1 AS (FROM lake1 WHERE year = 2020) SELECT count(*) FROM lake1; -- done", 6),
        ("SELECT count(*) FROM lake1 WHERE year = 2020 AND weight > (SELECT avg(weight) FROM lake1)", ALL),
        ("SELECT count(*) FILTER (WHERE year = 2020), count(*) FROM lake1", ALL),
    ],
)
def test_filters_in_larger_queries(lake, freight, sql, files):
    need = need_of(sql, lake.dataset)
    assert len(need.files) == files
    assert not need.reads("label_html")
    assert_same_answer(lake, freight, sql)


@pytest.mark.parametrize(
    ("sql", "columns"),
    [
        ("SELECT count(*) FROM lake1", ""),
        ('SELECT max("WEIGHT") AS label_html FROM Lake1', "weight"),
        (f"{C}, d AS (SELECT c.*, weight * 2 AS w FROM c) SELECT max(w) FROM d", "weight"),
        ("WITH load AS (SELECT *, weight * 2 AS load FROM lake1) SELECT max(load) FROM load", "weight"),
        ("SELECT * FROM (SELECT outcome, count(*) FROM lake1 GROUP BY ALL)", "outcome"),
        ("SELECT count(*) FROM (SELECT * EXCLUDE (label_html) FROM lake1)", ""),
        ("SELECT count(*) FROM lake1 JOIN (SELECT 5 AS k, 5 AS shipment) USING (shipment)", "shipment"),
        ("SELECT 1 WHERE EXISTS (SELECT * FROM lake1 WHERE weight > 44)", "weight"),
        ("SELECT max(booked_on.upper()) FROM lake1", "booked_on"),
        ("SELECT max(shipment) FROM (FROM lake1 QUALIFY rank() OVER (ORDER BY weight) = 1)", "shipment weight"),
        ("SELECT * EXCLUDE (label_html, insured) FROM lake1", "shipment booked_on delivered_on weight outcome"),
    ],
)
def test_columns(lake, freight, sql, columns):
    need = need_of(sql, lake.dataset)
    assert [name for name in lake.dataset.shares if need.reads(name) and name != "insured"] == columns.split()
    assert_same_answer(lake, freight, sql)


@pytest.mark.parametrize(
    "sql",
    [
        "FROM lake1",
        f"{C} FROM c",
        "SELECT count(*) FROM (SELECT DISTINCT * FROM lake1)",
        "SELECT count(*) FROM (FROM lake1 UNION FROM lake1)",
        "SELECT count(*) FROM (FROM lake1 GROUP BY ALL)",
        "SELECT weight FROM (FROM lake1 ORDER BY 1 LIMIT 1)",
        "SELECT weight FROM (FROM lake1 ORDER BY ALL LIMIT 1)",
        "SELECT count(DISTINCT t) FROM lake1 t",
        f"{C} SELECT count(DISTINCT c) FROM c",
        "SELECT max(COLUMNS('.*_on')) FROM lake1",
        "SELECT max(#1) FROM lake1",
        "SELECT max(a) FROM lake1 t(a)",
        "WITH c(a) AS (FROM lake1) SELECT max(a) FROM c",
        "SELECT count(*) FROM lake1 a NATURAL JOIN lake1 b",
        "SELECT count(*) FROM (PIVOT lake1 ON outcome USING count(*))",
        "SELECT count(*) FROM query_table('lake1')",
        "SELECT a.* EXCLUDE (label_html), b.* FROM lake1 a JOIN lake1 b USING (shipment)",
        "SUMMARIZE lake1",
        "SELECT ((( FROM lake1",
    ],
)
def test_in_doubt_every_column_is_read(lake, sql):
    assert need_of(sql, lake.dataset).reads("label_html")


@pytest.mark.parametrize("sql", ["FROM lake12", "SELECT 'lake1'", "WITH lake1 AS (SELECT 1) FROM lake1"])
def test_a_query_that_does_not_read_the_table_needs_nothing(lake, sql):
    assert need_of(sql, lake.dataset) is None
