"""Files with the same columns, as one table."""

from datetime import date
from decimal import Decimal as D

import pytest

from analyst.tools.catalog import Column, Table
from analyst.tools.profile import describe
from analyst.tools.readers import load
from analyst.tools.readers.families import find_families
from analyst.tools.readers.naming import name_family
from tests.support.reading import column, names, notes, query, write


async def load_all(workers, folder, files):
    return await load(workers, [write(folder, *file) for file in files.items()], folder, question="", timeout=60)


async def test_a_family_is_typed_together(workers, tmp_path):
    files = {
        "week/north.csv": 'on,paid,code,memo\n03/04/2024,"1,250",7,\nTotal,"1,250",,\n',
        "week/south.csv": "Paid;on;code;memo\n2,5;25/04/2024;007;9\n",
        "week/other.csv": "a,b\n1,2\n",
    }
    catalog = await load_all(workers, tmp_path, files)
    week = catalog.table("week")
    assert (week.members, names(week)) == (["north", "south"], ["on", "paid", "code", "memo", "source_file"])
    assert query(week) == [
        (date(2024, 4, 3), D("1.25"), "7", None, "week/north.csv"),
        (date(2024, 4, 25), D("2.5"), "007", 9, "week/south.csv"),
    ]
    assert column(catalog.table("north"), "on") == [date(2024, 4, 3)]
    assert query(week, "SELECT paid FROM t", raw=True) == [("1,250",), ("1,250",), ("2,5",)]
    assert (week.read_with.dates, week.incomplete) == ("day-first", "")


async def test_a_family_keeps_currencies_apart_and_tells_of_its_gaps(workers, tmp_path):
    files = {"pay_1.csv": "on,paid\n01/02/2024,$5\n", "pay_2.csv": "on,paid\n20240105,€6\n", "pay_3.csv": ""}
    pay = (await load_all(workers, tmp_path, files)).table("pay")
    assert column(pay, "paid") == ["5 $", "6 €"]
    assert "(in pay_1.csv)" in notes(pay, "assumption") and pay.incomplete == "pay_3.csv: the file is empty"


def table(source, columns="a b", label=""):
    return Table(name=label, source=source, rows=1, columns=[Column(name=c, type="BIGINT") for c in columns.split()])


@pytest.mark.parametrize(
    ("files", "found"),
    [
        ([[table("all/2023/a.csv")], [table("all/2024/b.csv")]], ["all"]),
        ([[table("Sales 2024-01.csv")], [table("Sales 2024-02.csv", "B A")]], ["sales"]),
        ([[table("jan.csv")], [table("feb.csv")]], ["combined"]),
        ([[table("jan.csv")], [table("feb.csv", "a b c")]], []),
        ([[table("x.txt", "column1 column2")], [table("y.txt", "column1 column2")]], []),
        ([[table("a.xlsx", label="Jan"), table("a.xlsx", label="Feb")]], []),
        ([[table(f"d/{kind}{n}.csv", kind)] for kind in ("in", "out") for n in (1, 2)], ["in", "out"]),
        ([[table(f"q{n}.xlsx", kind, kind) for kind in ("in", "out")] for n in (1, 2)], ["q_in", "q_out"]),
    ],
)
def test_family_names(files, found):
    assert [family.name for family in find_families(files)] == found


def test_a_family_takes_no_other_table_s_name():
    family, other = table(""), table("sales.csv", label="stock")
    other.aliases = ["sales"]
    name_family(family, "sales", [other], ())
    assert family.name == "sales_all"


async def test_the_profile_tells_a_family_s_members_apart(workers, tmp_path):
    office = "downloads/statistics office 2024"
    files = {f"{office}/{topic}/{town}.csv": "area,n\nx,1\n" for topic in ("births", "deaths") for town in "ab"}
    files |= {
        f"{office}/r{n}.csv": f"{title},\n,\nage,cases\nold,1\nyoung,2\n" for n, title in enumerate(["Flu", "Mumps"])
    }
    attachments = [write(tmp_path, name, content) for name, content in files.items()]
    catalog = await load(workers, attachments, tmp_path, question="", timeout=60)
    text = describe(catalog, "", budget=2000)
    assert "a, b (in …births/); a_2, b_2 (in …deaths/)" in text and "|…deaths/a.csv" in text
    assert "r0 (titled Flu); r1 (titled Mumps)" in text
    assert "Mumps" not in describe(catalog, "", budget=2000, values=False)
