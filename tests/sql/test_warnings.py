import datetime as dt

import duckdb
import pytest

from analyst.tools.errors import ToolError
from analyst.tools.sql import run_query
from analyst.tools.sql.views import create_views
from analyst.tools.sql.warnings import find_warnings

DOUBTFUL = {
    "FROM orders WHERE city = 'lyon'": "city = 'lyon' matches nothing in orders. Near values: 'Lyon'.",
    "FROM orders o WHERE o.city IN ('Lyon', 'Portoo')": "Near values: 'Porto'",
    "FROM orders WHERE city LIKE 'tur%'": "Near values: 'Turku'",
    "FROM orders WHERE city <> 'LYON'": "Near values: 'Lyon'",
    "FROM orders WHERE year(day) = 2031": "2031 matches nothing",
    "FROM orders WHERE day = DATE '2031-01-01'": "matches nothing",
    "WITH a AS (FROM orders) SELECT count(*) FILTER (city = 'Oslo') FROM a": "'Oslo' matches nothing",
    "FROM orders JOIN buyers USING (buyer) WHERE name = 'ash'": "in buyers. Near values: 'Ash'",
    "SELECT sum(CASE WHEN city = 'Oslo' THEN amount END) FROM orders": "'Oslo' matches nothing",
    "SELECT count(*) FROM orders JOIN tags USING (buyer)": "many-to-many join multiplies rows: 5 rows from 3 of orders",
    "SELECT sum(amount) FROM orders o, tags t WHERE o.buyer = t.buyer": "many-to-many",
    "SELECT sum(credit) FROM buyers b LEFT JOIN orders o ON o.buyer = b.buyer": "rows of buyers (3 become 4)",
    "WITH o AS (FROM orders) SELECT city, avg(credit) FROM o JOIN buyers USING (buyer) GROUP BY 1": "rows of buyers",
    "SELECT make, sum(km) FROM trips JOIN vans USING (van) GROUP BY 1": "drops 2 of 4 rows of trips (50%)",
    "SELECT count(*) FROM vans v, trips t WHERE t.van = v.van AND km < 4": "drops 1 of 3 rows of trips",
    "FROM trips t JOIN vans v ON lower(trim(t.van)) = v.van": "(25%), whose van is not in vans. One is 'z'",
    "FROM trips LEFT JOIN vans USING (van)": "1 would match in the same case and spacing",
    "SELECT name FROM buyers ORDER BY credit DESC LIMIT 1": "tie for first place by credit DESC",
    "SELECT name FROM buyers ORDER BY credit DESC, name LIMIT 1": "'Birch', 'Cedar'",
    "SELECT city, sum(amount) AS amount FROM orders GROUP BY 1 ORDER BY amount DESC, 1 LIMIT 1": "('Porto', 30.30)",
    "WITH c AS (FROM buyers) SELECT (SELECT buyer FROM c ORDER BY credit DESC LIMIT 1)": "tie",
    "SELECT arg_max(name, credit) FROM buyers": "'Birch', 'Cedar'",
    "SELECT buyer, min_by(id, length(city)) FROM orders GROUP BY ALL": ": 1, 2.",
    "SELECT mode(city) FROM orders WHERE id > 1": "'Lyon', 'Porto', 'Turku'",
    "SELECT max(TRY_CAST(typed AS DATE)) FROM orders": "2 cells of typed would not parse and became NULL. One is",
    "SELECT try_strptime(typed, '%d/%m/%Y') AS d FROM orders WHERE d IS NOT NULL AND id > 2": "1 cell of typed",
    "SELECT coalesce(try_strptime(typed, '%d/%m/%Y'), TRY_CAST(typed AS DATE)) FROM orders": "1 cell of typed",
    "SELECT try_strptime(typed, ['%d/%m/%Y', '%Y-%m-%d']) FROM orders": "1 cell of typed",
}

SOUND = [
    "FROM orders WHERE lower(city) = 'lyon' AND city ILIKE 'LY%' AND id IN (1, 2)",
    "FROM orders WHERE city = 'Lyon' AND id = 3",
    "FROM orders WHERE city NOT IN ('Unknown') AND city <> 'n/a' AND city NOT LIKE 'test%' AND amount = 0",
    "SELECT CASE WHEN city = 'Oslo' THEN 'north' ELSE city END FROM orders",
    "SELECT upper(city) AS town FROM orders WHERE town = 'LYON'",
    "WITH big AS (FROM orders WHERE amount > 1) FROM big WHERE city = 'Turku'",
    "SELECT name, sum(amount), count(*), max(credit) FROM orders JOIN buyers USING (buyer) GROUP BY 1",
    "SELECT sum(amount * credit), sum(CASE WHEN name = 'Ash' THEN 1 ELSE 0 END) FROM orders JOIN buyers USING (buyer)",
    "SELECT tag, sum(credit) FROM buyers JOIN tags USING (buyer) GROUP BY tag",
    "SELECT tag, sum(amount) FROM orders JOIN tags USING (buyer) GROUP BY tag",
    "FROM vans LEFT JOIN trips USING (van)",
    "FROM trips t LEFT JOIN vans v ON lower(trim(t.van)) = v.van",
    "FROM trips JOIN vans USING (van) WHERE km < 3",
    "FROM orders JOIN (FROM buyers WHERE credit > 100) b USING (buyer)",
    "FROM buyers JOIN (SELECT buyer, count(*) FROM tags GROUP BY 1) t USING (buyer)",
    "SELECT count(DISTINCT id) FROM orders JOIN tags USING (buyer)",
    "SELECT count(*) FROM orders a JOIN orders b USING (buyer)",
    "SELECT sum(amount) FROM orders CROSS JOIN tags",
    "SELECT sum(amount) FROM orders SEMI JOIN tags USING (buyer)",
    "SELECT name FROM buyers ORDER BY credit LIMIT 1",
    "SELECT credit FROM buyers ORDER BY credit DESC LIMIT 1",
    "SELECT id FROM orders ORDER BY year(day) DESC, amount DESC LIMIT 1",
    "SELECT arg_min(name, credit), mode(credit) FROM buyers",
    "SELECT TRY_CAST(typed AS DATE) FROM orders WHERE id = 2",
    "SELECT count(*) FROM orders WHERE TRY_CAST(typed AS DATE) IS NULL",
    "SELECT CASE WHEN id = 2 THEN TRY_CAST(typed AS DATE) END FROM orders",
    "FROM buyers b WHERE EXISTS (FROM orders o WHERE o.buyer = b.buyer ORDER BY amount LIMIT 1)",
    "PIVOT orders ON city USING sum(amount)",
]


@pytest.fixture(scope="module")
def warnings_of(shop_tables):
    with duckdb.connect() as connection:
        create_views(connection, shop_tables)
        connection.execute("""
            CREATE TABLE trips AS FROM (VALUES ('a', 1), ('a', 2), ('B ', 3), ('z', 4), (NULL, 5)) t(van, km);
            CREATE TABLE vans AS FROM (VALUES ('a', 'Elk'), ('b', 'Yak'), ('c', 'Yak')) t(van, make)""")

        def find(sql, seconds=30):
            connection.execute(sql)
            return list(map(str, find_warnings(connection, sql, seconds=seconds)))

        yield find


@pytest.mark.parametrize(("sql", "words"), DOUBTFUL.items())
def test_a_doubtful_query_gets_one_warning(warnings_of, sql, words):
    (warning,) = warnings_of(sql)
    assert words in warning


@pytest.mark.parametrize("sql", SOUND)
def test_a_sound_query_gets_none(warnings_of, sql):
    assert warnings_of(sql) == []


def test_a_slow_probe_is_abandoned(warnings_of):
    assert warnings_of("FROM range(1000000000000) WHERE range = 1 OR hash(range) = 5 LIMIT 0", seconds=0.1) == []


async def test_warnings_arrive_with_the_result(query):
    result = await query("SELECT count(*) FROM orders WHERE city = 'lyon'")
    assert result.plain() == 0
    assert "'Lyon'" in result.doubts[0].cells and not result.warnings


async def test_a_tie_is_a_warning_and_no_doubt(query):
    result = await query("SELECT arg_max(name, credit) FROM buyers")
    assert "tie" in result.warnings[0] and not result.doubts


@pytest.mark.parametrize(
    ("sql", "doubt"),
    [
        ("SELECT sum(amount) / 0 AS share FROM orders", "share is infinite"),
        ("SELECT sum(amount) AS paid FROM orders WHERE id > 9", "paid is NULL"),
        ("SELECT id, paid, NULL AS note FROM orders WHERE id = 4", None),
    ],
)
async def test_an_impossible_result_is_a_doubt(query, sql, doubt):
    assert [doubt in each.text for each in (await query(sql)).doubts] == [True] * bool(doubt)


async def test_parameters_are_bound_in_the_query_and_its_probes(query):
    sql = "SELECT count(*) FROM orders WHERE day >= $since AND city = $City"
    given = {"since": "2024-02-01", "city": "Lyon", "unused": 1}
    assert (await query(sql, parameters=given)).plain() == 1
    result = await query(sql, parameters=given | {"city": "lyon' OR '1"})
    assert result.plain() == 0 and "matches nothing" in result.doubts[0].text
    with pytest.raises(ToolError, match=r"uses \$since, which has no value"):
        await query(sql, parameters={"city": "Lyon"})


@pytest.mark.parametrize(
    "sql", ["SHOW TABLES", "SELECT DISTINCT table_name FROM information_schema.columns ORDER BY 1"]
)
async def test_every_table_can_be_listed(query, sql):
    assert (await query(sql)).frame.head == [["buyers"], ["orders"], ["tags"]]


@pytest.mark.parametrize(
    ("sql", "warning"),
    [
        ("FROM orders WHERE city <> 'Lyons'", None),
        ("SELECT count(*) FILTER (o.city = 'Oslo') FROM orders o", None),
        ("WITH a AS (FROM orders) FROM a WHERE year(day) = 2031", None),
        ("FROM orders WHERE city IN ('Lyon', 'Portoo')", "Near values: 'Porto'"),
        ("FROM orders WHERE id = 99", "matches nothing in the partitions of orders that were read."),
        ("FROM orders JOIN buyers USING (buyer) WHERE name = 'Fir'", "matches nothing in buyers."),
    ],
)
async def test_partitions_that_were_not_read_are_allowed_for(workers, shop_tables, tmp_path, sql, warning):
    pruned = {"orders": {"city": ["Lyon", "Lyons", "Oslo", "l'Aquila"], "day": [dt.date(2031, 1, 1)]}}
    result = await run_query(workers, sql, shop_tables, tmp_path, timeout=30, pruned=pruned)
    assert [warning in str(doubt) for doubt in result.doubts] == [True] if warning else not result.doubts
