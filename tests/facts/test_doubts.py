"""Queries held against the facts of small tables. A case is `question | SQL`, or the SQL alone."""

import pytest

from analyst.tools.catalog import Catalog, Column, Metric, Table
from analyst.tools.facts import find_doubts, statements
from analyst.tools.facts.doubts import doubts_of
from tests.support.reading import read, share_one_database

TABLES = {
    "lines": "Order ID,customer_id,item,price,freight\n"
    "A1,7,jam,3,5\nA1,7,oil,4,5\nA2,8,jam,3,9\nA3,7,tea,6,2\nA3,7,oil,4,2\nA4,9,tea,6,1\n",
    "trains": "day,train,train_no,seats\n2024-01-01,410,11,80\n2024-01-02,410,11,95\n2024-01-02,77,12,60\n",
    "meters": "day,house,used,so_much\n"
    "2024-01-01,Elm,5,5\n2024-01-02,Elm,3,8\n2024-01-03,Elm,9,17\n2024-01-01,Fir,2,2\n2024-01-02,Fir,7,9\n",
    "pupils": "town,stage,year,pupils\nAsh,lower,2020,30\nAsh,upper,2020,12\nAsh,school,2020,42\n"
    "Bray,lower,2020,51\nBray,upper,2020,20\nBray,school,2020,71\n",
    "rates": "year,sex,rate\n2020,F,4.1\n2020,M,5.2\n2020,All,4.7\n2021,F,3.9\n2021,M,5.0\n2021,All,4.4\n",
    "forest": "country,iso,area\nFiji,FJI,11\nLow income,LIC,2900\nMali,MLI,133\nOman,OMN,1\n",
    "bills": "payee,currency,amount,amount_eur,rate\nInn,GBP,90,99,1.1\nInn,SEK,800,72,0.09\nCab,GBP,20,22,1.1\n",
    "lab": "site,value,unit\nWeir,3,mg/l\nWeir,900,ug/l\nDam,4,mg/l\n",
    "ledger": "kind,amount\nIncome,900\nExpense,40\nExpense,75\n",
    "account": "payee,amount\nWork,900\nShop,-40\nCafe,-7\n",
    "vans": "maker,fuel,trips\nNORDVAN,Diesel,5\nNORDVAN INDUSTRIES,diesel,4\nYak,Petrol,7\nYak,Diesel,1\n",
    "poll": 'who,pets,home\na,"cat, dog","Ayr, UK"\nb,cat,"Pau, FR"\nc,"dog, fish","Ayr, UK"\nd,dog,"Rye, UK"\n',
    "shelf": "item,price,units_in_stock,packed_by,pack_name\njam,3,40,1,Hill Deli\ntea,6,9,2,Bay Stores\n",
    "counts": "week,item,closing_stock\n2024-01-07,jam,9\n2024-01-07,tea,4\n2024-01-14,jam,2\n2024-01-14,tea,6\n",
    "lets": "house,beds,rent,guest\n"
    + "".join(f"{house},{at + 1},{90 + at},{guest}\n" for at, house in enumerate("VWXYZ") for guest in "ab"),
    "packers": "packer_id,name\n1,Swift\n2,Sure\n",
    "staff": "name,hired,sales_ytd,grade\nAl,2019-01-01,90,A+\nBo,2020-01-01,40,A-\nCy,2021-01-01,70,A\n",
}

DOUBTFUL = {
    "How many orders are there? | SELECT count(*) FROM lines": "count each distinct Order ID",
    "Who placed the most orders? | SELECT customer_id, count(*) n FROM lines GROUP BY 1": "distinct Order ID",
    "Number of big customers | WITH a AS (FROM lines WHERE price > 3) SELECT count(1) FROM a": "distinct customer_id",
    "What is the average order value? | SELECT avg(price) FROM lines": "add up by Order ID first",
    "Mean spend per customer | SELECT round(mean(l.price), 2) FROM lines l": "add up by customer_id first",
    "SELECT sum(freight) FROM lines": "freight, which is copied",
    "SELECT sum(beds) FROM lets": "beds, which is copied",
    "SELECT house, sum(beds) FROM lets GROUP BY 1": "beds, which is copied",
    "SELECT sum(train) FROM trains": "train is a number that names something",
    "SELECT avg(n) FROM (SELECT train_no::DOUBLE FROM trains) t(n)": "train_no is a number",
    "SELECT house, sum(so_much) FROM meters WHERE day > '2024-01-01' GROUP BY ALL": "running total over day",
    "SELECT sum(pupils) FROM pupils WHERE stage IS NOT NULL AND town = 'Ash'": '"school"',
    "WITH s AS (SELECT stage, sum(pupils) AS n FROM pupils GROUP BY 1) SELECT sum(n) FROM s": "counts things twice",
    "SELECT item, sum(closing_stock) FROM counts GROUP BY 1": "a level or running total over week",
    "SELECT avg(rate) FROM rates": '"All"',
    "SELECT country FROM forest ORDER BY area DESC LIMIT 1": '"Low income"',
    "SELECT arg_max(country, area) FROM forest": "a ranking",
    "SELECT country FROM forest QUALIFY rank() OVER (ORDER BY area DESC) = 1": "a ranking",
    "Which country is largest? | SELECT country FROM forest WHERE area = (SELECT max(area) FROM forest)": "a ranking",
    "SELECT payee, sum(amount) FROM bills GROUP BY payee": "filter or group by currency",
    "FROM bills ORDER BY amount DESC LIMIT 1": "cannot be ranked",
    "SELECT avg(value) FROM lab": "as unit says",
    "SELECT sum(amount) FROM ledger": "both in and out",
    "How much did I spend? | SELECT sum(amount) FROM account": "keep one sign",
    "What was my largest expense? | SELECT max(amount) FROM account": "compare sizes",
    "What was the smallest purchase? | SELECT min(amount) FROM account WHERE amount < 0": "compare sizes",
    "Where did I spend most? | SELECT payee FROM account GROUP BY 1 ORDER BY sum(amount) DESC LIMIT 1": "compare sizes",
    "How many transactions are over 20? | SELECT count(*) FROM account WHERE amount > 20": "compare sizes",
    "SELECT maker, sum(trips) FROM vans GROUP BY 1": '"NORDVAN", "NORDVAN INDUSTRIES"',
    "SELECT count(DISTINCT lower(maker)) FROM vans": "merge the spellings",
    "SELECT count(*) FROM vans WHERE fuel = 'Diesel'": "misses the others",
    "SELECT mode(pets) FROM poll": "split them first",
    "SELECT count(*) FROM poll WHERE pets = 'cat'": "misses some",
    "What is the revenue? | SELECT sum(price * units_in_stock) FROM shelf": "not sold yet",
    "Which packer is busiest? | SELECT pack_name, count(*) FROM shelf GROUP BY 1": "the table packers",
    "What were the takings? | SELECT sum(price) FROM lines": "takings also depends on item",
}

SOUND = [
    "SELECT week, sum(closing_stock) FROM counts GROUP BY 1",
    "SELECT sum(units_in_stock) FROM shelf",
    "SELECT sum(beds) FROM lets WHERE guest = 'a'",
    "How many lets are there? | SELECT count(*), sum(rent) FROM lets",
    'How many orders are there? | SELECT count(DISTINCT "Order ID") FROM lines',
    'How many orders are there? | SELECT count(*) FROM (SELECT DISTINCT "Order ID" FROM lines)',
    "How many order lines are there? | SELECT count(*) FROM lines",
    "How many items did customers buy? | SELECT count(*) FROM lines",
    'Which orders have the most items? | SELECT "Order ID", count(*) FROM lines GROUP BY 1',
    'Average order value | SELECT avg(v) FROM (SELECT sum(price) v FROM lines GROUP BY "Order ID")',
    "Average price per customer | SELECT customer_id, avg(price) FROM lines GROUP BY 1",
    "How many trains ran? | SELECT count(*), sum(seats), max(train) FROM trains",
    "What is the mean of train_no? | SELECT avg(train_no) FROM trains",
    "SELECT sum(used), max(so_much) FROM meters",
    "SELECT sum(n) FROM (SELECT max(so_much) n FROM meters GROUP BY house)",
    "SELECT day, sum(so_much) FROM meters GROUP BY day",
    "SELECT sum(so_much) FROM meters WHERE day = (SELECT max(day) FROM meters)",
    "SELECT sum(so_much) FROM (SELECT *, row_number() OVER (PARTITION BY house ORDER BY day DESC) n FROM meters) "
    "WHERE n = 1",
    "WITH parts AS (FROM pupils WHERE stage <> 'school') SELECT sum(pupils) FROM parts",
    "SELECT stage, sum(pupils) FROM pupils GROUP BY 1",
    "SELECT sum(pupils) FILTER (stage = 'lower') / sum(CASE WHEN stage = 'school' THEN pupils END) FROM pupils",
    "SELECT country FROM forest WHERE iso NOT IN ('LIC') ORDER BY area DESC LIMIT 1",
    "SELECT country FROM forest ORDER BY area LIMIT 1",
    "SELECT currency, sum(amount) FROM bills GROUP BY 1",
    "SELECT sum(amount * rate), sum(amount_eur), count(*) FROM bills",
    "SELECT sum(amount) FROM bills WHERE currency = $currency",
    "SELECT sum(CASE kind WHEN 'Income' THEN amount ELSE -amount END) FROM ledger",
    "How much did I spend? | SELECT sum(amount) FROM account WHERE amount < 0",
    "What is the total? | SELECT sum(amount) FROM account",
    "What was my largest expense? | SELECT -min(amount) FROM account",
    "What was the largest transaction? | FROM account ORDER BY abs(amount) DESC LIMIT 1",
    "Where did I spend most? | SELECT payee FROM account GROUP BY 1 ORDER BY sum(amount) LIMIT 1",
    "What was the largest payment received? | SELECT max(amount) FROM account",
    "How many purchases are over 20? | SELECT count(*) FROM account WHERE amount < -20",
    "SELECT lower(fuel), count(*) FROM vans GROUP BY 1",
    "SELECT replace(maker, ' INDUSTRIES', '') AS m, count(*) FROM vans GROUP BY m",
    "SELECT count(*) FROM vans WHERE fuel IN ('Diesel', 'diesel') OR maker = 'Yak'",
    "SELECT pet, count(*) FROM (SELECT unnest(string_split(pets, ', ')) AS pet FROM poll) GROUP BY 1",
    "SELECT home, count(*) FROM poll GROUP BY 1",
    "What is the stock worth? | SELECT sum(price * units_in_stock) FROM shelf",
    "What were the takings? | SELECT sum(price) FROM lines WHERE item <> 'oil'",
    "SELECT grade, sum(sales_ytd) FROM staff GROUP BY 1",
    "WITH ledger AS (SELECT 1 AS amount) SELECT sum(amount) FROM ledger",
    "PIVOT bills ON currency USING sum(amount)",
    "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 3) SELECT sum(i) FROM n, range(2)",
]


@pytest.fixture(scope="module")
def catalog(tmp_path_factory):
    found = Catalog(metrics=[Metric(name="takings", table="lines", sql="sum(price) FILTER (item <> 'oil')")])
    with pytest.MonkeyPatch.context() as patch:
        share_one_database(patch)
        for name, text in TABLES.items():
            found.add(read(tmp_path_factory.mktemp(name), f"{name}.csv", text))
    return found


def doubts(case, catalog):
    """Not through `find_doubts`, which would hide a crash."""
    question, _, sql = case.rpartition(" | ")
    return doubts_of(sql, catalog, {}, question)


@pytest.mark.parametrize(("case", "words"), DOUBTFUL.items())
def test_a_query_that_overlooks_a_fact_is_in_doubt(catalog, case, words):
    [doubt] = doubts(case, catalog)
    assert words in str(doubt) and '"' not in doubt.text


@pytest.mark.parametrize("case", SOUND)
def test_a_query_that_allows_for_it_is_not(catalog, case):
    assert doubts(case, catalog) == []


def test_a_query_is_traced_through_steps_without_repeating_their_doubts(catalog):
    steps = {
        "Rows": "SELECT amount AS paid FROM bills",
        "sums": "SELECT sum(paid) AS paid FROM rows",
        "loop": "FROM loop",
    }
    assert len(find_doubts("SELECT sum(paid) FROM rows", catalog, steps=steps)) == 1
    assert find_doubts("SELECT sum(paid) FROM sums, loop", catalog, steps=steps) == []


@pytest.mark.parametrize("sql", ["", "SELECT (", "result = 1", "SELECT " + "(" * 2000])
def test_what_is_no_query_has_no_doubts(catalog, sql):
    assert find_doubts(sql, catalog) == []


def test_a_remote_table_has_the_facts_that_its_catalog_shows():
    table = Table(name="t", source="t", origin="database", rows=9, columns=[Column(name="zip", type="INTEGER")])
    assert len(find_doubts("SELECT sum(zip) FROM t", Catalog(tables=[table]))) == 1


def test_facts_are_told_in_sentences(catalog):
    assert statements(catalog.table("pupils")) == [
        "There is one row for each town and stage.",
        'stage holds totals or groups as well as their parts ("school").',
    ]
    assert "school" not in " ".join(statements(catalog.table("pupils"), values=False))
