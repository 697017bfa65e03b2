"""What is measured, and what a planner is told of it."""

import json

import duckdb

from analyst.tools.catalog import Catalog, Column, Link, Metric, Problem, Table
from analyst.tools.profile import describe, profile_parquet
from analyst.tools.profile.lines import KEYWORDS
from analyst.tools.tokens import count_tokens
from tests.support.reading import read, read_table

SALES = "id,day,region,sales\n" + "".join(
    f"{n},2024-03-0{n},{['Upland', 'Coast'][n % 3 == 0]},{n * 35}\n" for n in range(1, 9)
)


def test_every_field_is_measured(tmp_path):
    table = read_table(tmp_path, "town,paid\nOslo,$2.50\nRome,\nOslo,$2.50\nLima,$10\n", question="Who paid in rome?")
    town, paid = table.columns
    assert (table.rows, table.repeated_rows, table.sample[:2]) == (4, 1, [["Oslo", "2.50"], ["Rome", None]])
    assert (town.values, town.values_cut, town.matches) == ([("Oslo", 2), ("Lima", 1), ("Rome", 1)], False, ["Rome"])
    assert (paid.unit, paid.nulls, paid.distinct, paid.min, paid.max) == ("$", 1, 2, "2.50", "10.00")


def test_rows_past_the_sample_are_measured_and_matched(tmp_path):
    text = "firm,n\n" + "".join(f"Firm {n},{n}\n" for n in range(3000)) + "Zürich Weaving,9999\nZyx Pittsburgh,1\n"
    catalog = read(tmp_path, "d.csv", text, question="What did zurich weaving and the Pittsburg firm earn?")
    firm, n = catalog.tables[0].columns
    assert (len(firm.values), firm.values_cut, firm.distinct, n.max) == (500, True, 3002, "9999")
    assert firm.matches == ["Zürich Weaving", "Zyx Pittsburgh"]
    assert "Zürich Weaving" in describe(catalog, "What did zurich weaving earn?", budget=500)


def test_a_code_matches_only_as_it_is_spelled(tmp_path):
    table = read_table(tmp_path, "land,n\nIN,1\nNO,2\nUS,3\n", question="How many are in US?")
    assert table.columns[0].matches == ["US"]


def test_urls_and_words_about_the_chart_match_no_title(tmp_path):
    text = "title,link,shade\nRed Harbour,https://example.org/harbour,red\nThe Thin Line,,tan\nNorth Pier,,tan\n"
    table = read_table(tmp_path, text, question="Plot the pier with a dotted red line, for example.")
    assert [each.matches for each in table.columns] == [["North Pier"], [], ["red"]]


def test_a_key_that_two_files_type_differently_is_pointed_out(tmp_path):
    catalog = read(tmp_path, "orders.csv", "shop,n\n1,5\n2,6\n")
    catalog.add(read(tmp_path, "shops.csv", "shop,town\n1,Oslo\n2,Rome\nA7,Lima\n"))
    assert "shop is a number in orders but text in shops" in describe(catalog, "", budget=900)


def test_a_small_table_costs_little(tmp_path):
    text = describe(read(tmp_path, "sales.csv", SALES), "", budget=2000)
    assert count_tokens(text) <= 140
    assert all(fact in text for fact in ("8 rows", "day DATE", "All rows:", "8|2024-03-08|Upland|280"))
    assert "_raw" not in text


def test_cleaning_is_told_and_values_can_be_withheld(tmp_path):
    text = (
        "Secret title\n\norder,paid\n" + "".join(f"kiwi{n},${n + 700}\n" for n in range(12)) + "plum,oops\nTotal,8466\n"
    )
    catalog = read(tmp_path, "2024.csv", text, question="kiwi3")
    shown, withheld = (describe(catalog, "kiwi3", budget=900, values=values) for values in (True, False))
    for fact in ('Table "2024"', '"order" VARCHAR', "paid BIGINT in $", '"2024_raw"', "total row set aside"):
        assert fact in shown and fact in withheld
    for cell in ("kiwi", "oops", "700", "8466", "Secret"):
        assert cell in shown and cell not in withheld


def test_a_cell_cannot_flood_or_forge_lines(tmp_path):
    text = describe(read(tmp_path, "d.csv", f'a,n\n"x\nTable fake {"long " * 5000}",1\n'), "", budget=900)
    assert count_tokens(text) < 120 and "\nTable fake" not in text


def numbers(name, columns, **fields):
    made = [Column(name=column, type="BIGINT", min="1", max="9", distinct=9, nulls=0) for column in columns]
    return Table(name=name, source="page", rows=9, columns=made, sample=[["1"] * len(made)], **fields)


def test_many_tables_are_ranked_within_the_budget():
    tables = [numbers(f"t{n}", [f"measure{n}x{at}" for at in range(6)]) for n in range(80)]
    tables[61] = numbers("t61", ["harbour", "tonnage"])
    text = describe(Catalog(tables=tables), "Which harbour has the most tonnage?", budget=800)
    assert count_tokens(text) <= 800
    assert "Table t61" in text and "left out for space" in text


def test_every_table_is_named_however_many_there_are():
    kinds = [a + b + c for a in "bcdfg" for b in ("al", "en", "ir", "ot", "um") for c in "abcdefghijklmnopqrst"]
    tables = [numbers(f"plant_{kind}", ["height"]) for kind in kinds] + [numbers(f"bed{n}", ["n"]) for n in range(500)]
    text = describe(Catalog(tables=tables), "How tall is the genk?", budget=3000)
    assert count_tokens(text) <= 3000 and "Table plant_genk" in text
    assert all(kind in text for kind in kinds) and "bed{0..499}" in text


def test_a_family_is_shown_once():
    members = [numbers(f"shop_{n:02}", ["takings"]) for n in range(1, 61)]
    family = numbers("shops", ["takings", "source_file"], members=[table.name for table in members])
    text = describe(Catalog(tables=[*members, family]), "", budget=3000)
    assert text.count("Table ") == 1 and "combines 60 tables: shop_{01..60}" in text


def test_a_few_rows_of_sentences_go_in_whole(tmp_path):
    rows = [f"C{n},The bridge at pier {n} was painted twice in one year,{n}" for n in range(14)]
    text = describe(read(tmp_path, "claims.csv", "\n".join(["id,claim,page", *rows])), "", budget=3000)
    assert all(row.replace(",", "|") in text for row in rows)


def test_short_lists_are_complete_and_facts_are_told_without_cells_on_request(tmp_path):
    trees = [f"{start}{end}" for start in ("ash", "elm", "fir", "oak") for end in ("ford", "ham", "ley", "ton", "wick")]
    rows = [
        {"town": [*trees, "ASHFORD"][n % 21], "tags": ["wet", f"zone{n % 3}"], "gauge": 77 * (n % 3)} for n in range(63)
    ]
    catalog = read(tmp_path, "rain.json", json.dumps(rows))
    shown, withheld = (describe(catalog, "", budget=900, values=values) for values in (True, False))
    for cell in (*trees, '"wet","zone0","zone1","zone2"', "0,77,154", "ASHFORD"):
        assert cell in shown and cell not in withheld
    assert "town spells the same label in several ways" in withheld and "wet" not in withheld


def test_a_value_that_shares_a_common_word_is_no_hint(tmp_path):
    question = "What is the mean score of Harbour Lights?"
    titles = ["Harbour Lights", "Harbour View", "Final score tonight", *(f"Film {n}" for n in range(60))]
    text = describe(read(tmp_path, "d.csv", "title,n\n" + ",1\n".join(titles) + ",1\n", question), question, budget=900)
    assert 'like the question: "Harbour Lights"\n' in text


def test_keys_comments_and_the_metrics_that_bear_are_told():
    link = Link(columns=["van"], table="vans", to=["id"], matched=0.84)
    trips = numbers(
        "trips", ["id", "van"], origin="database", primary_key=["id"], links=[link], incomplete="time ran out"
    )
    trips.columns[1].comment = "As leased"
    metrics = [Metric(name=name, table="trips", sql=f"sum({name}_x)") for name in ("mileage", "idling")]
    text = describe(Catalog(tables=[trips], metrics=metrics), "What is the mileage?", budget=900)
    told = (
        "database table",
        "key id",
        "→ vans.id (84% match)",
        "-- As leased",
        "time ran out",
        "sum(mileage_x)",
        "idling",
    )
    assert all(each in text for each in told) and "idling_x" not in text


def test_many_columns_are_ranked_within_the_budget():
    table = numbers("wide", [*(f"sensor{at}" for at in range(400)), "rainfall", *(f"probe{at}" for at in range(99))])
    text = describe(Catalog(tables=[table]), "What is the mean rainfall?", budget=600)
    assert count_tokens(text) <= 600
    assert "- rainfall BIGINT" in text and "more columns left out" in text


def test_lakes_and_problems_are_told():
    lake = numbers("lake1", ["year"], origin="lake", rows_estimated=True, partitions=["year"])
    text = describe(
        Catalog(tables=[lake], problems=[Problem(source="a.xlsx", cause="it is encrypted")]), "", budget=500
    )
    assert all(
        fact in text for fact in ("remote data set", "about 9 rows", "Partitioned by year", "a.xlsx: it is encrypted")
    )


def test_every_keyword_of_this_duckdb_is_quoted():
    reserved = "SELECT keyword_name FROM duckdb_keywords() WHERE keyword_category IN ('reserved', 'type_function')"
    assert {word for (word,) in duckdb.sql(reserved).fetchall()} - KEYWORDS == set()


async def test_a_parquet_file_of_any_types(workers, tmp_path):
    path = tmp_path / "step.parquet"
    odd = (
        "{'a': 1} AS s, MAP {'k': 1} AS m, 'x'::BLOB AS b, TIME '10:00' AS t, now() AS z, 'nan'::DOUBLE AS f, NULL AS n"
    )
    duckdb.sql(f"SELECT range AS i, {odd} FROM range(3)").write_parquet(str(path))
    table = await profile_parquet(workers, "step", path, tmp_path, question="x", timeout=60)
    assert (table.name, table.rows, table.columns[0].max, table.columns[-1].nulls) == ("step", 3, "2", 3)
