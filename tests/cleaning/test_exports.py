"""What banks, surveys, instruments and statistics offices write around their figures and rows."""

from datetime import date, datetime
from decimal import Decimal as D

import pytest

from tests.cleaning.test_cells import table_of
from tests.cleaning.test_layout import layout
from tests.support.reading import column, names, notes, query, read, read_table


@pytest.mark.parametrize(
    ("name", "cells", "values"),
    [
        ("x", ["12.50", "$3.00 Cr"], [D("12.5"), -3]),
        ("x", ["12", "3DR"], [12, -3]),
        ("x", ["12 DR", "3 CR"], [12, -3]),
        ("balance", ["12 DR", "3 CR"], [-12, 3]),
        ("x", ["12 CR", "3 CR"], [12, 3]),
        ("x", ["12 Cr", "3 Cr"], None),
        ("x", ["\x1b[32mOslo\x1b[0m", "Oslo\0"], ["Oslo", "Oslo"]),
        ("x", ["'-7.5", '="15.50"', "2"], [D("-7.5"), D("15.5"), 2]),
        ("x", ['="007"', '=""', '="120"'], ["007", None, "120"]),
        ("x", ["'90s", "'80s"], None),
        ("x", ["58 p", "40", "3 be", ":", ": c"], [58, 40, 3, None, None]),
        ("x", ["5 s", "6 s"], [5, 6]),
        ("x", ["Plan b", "Plan 9"], None),
        ("time", ["58:12", "1:02:40"], [3492, 3760]),
        ("time", ["1:58.25", "2:01.5"], [D("118.25"), D("121.5")]),
        ("hours", ["7:30", "8:00"], [27000, 28800]),
        ("time", ["9:30", "14:05"], ["09:30", "14:05"]),
        ("arrival", ["23:10:00", "25:10:00"], None),
        ("score", ["25:21", "18:25"], None),
        ("x", ["1,2", "2,3", "1", "3"], None),
        ("x", ["1,2", "3,4", "1,3,4"], None),
        ("x", ["1,5", "2,5", "5"], [D("1.5"), D("2.5"), 5]),
        ("depth", ["12", "-9999.0", "950"], [12, None, 950]),
        ("wind", ["1.5", "999.9", "4", "999.9"], [D("1.5"), None, 4, None]),
        ("n", ["12", "9999", "30"], [12, 9999, 30]),
        ("change", ["-700", "-999", "400"], [-700, -999, 400]),
        ("amount", ["12", "-999", "30"], [12, -999, 30]),
    ],
)
def test_cells(tmp_path, name, cells, values):
    assert column(table_of(tmp_path, cells, name), name) == (values or cells)


@pytest.mark.parametrize(
    ("name", "cells", "first"),
    [
        ("born", ["03/14/55", "11/30/01"], date(1955, 3, 14)),
        ("at", ["2025-03-31 21:45:00 -0700", "2025-01-01 09:00:00 -0800"], datetime(2025, 3, 31, 21, 45)),
        ("at", ["2020-01-02T03:00:00+02:00", "2020-01-02T03:00:00-05:00"], datetime(2020, 1, 2, 1)),
    ],
)
def test_a_date_with_two_fair_readings_has_a_warning(tmp_path, name, cells, first):
    table = table_of(tmp_path, cells, name)
    assert column(table, name)[0] == first
    assert [note.column for note in table.notes if note.level == "warning"] == [name]


@pytest.mark.parametrize("text", ["# No data: -1\n{}", "{}\nNote: -1 means not measured\n"])
def test_a_code_that_the_file_declares_is_null(tmp_path, text):
    table = read_table(tmp_path, text.format("site,depth\na,4\nb,-1.0\nc,-2\n"))
    assert column(table, "depth") == [4, None, -2] and "read as null" in notes(table)


@pytest.mark.parametrize(
    ("text", "header", "body"),
    [
        ("# Pier gauge, hourly/# Raw/day,n/1,4/2,6", "day,n", "1,4/2,6"),
        ("# Staff, by town/name,town/Ann,Oslo", "name,town", "Ann,Oslo"),
        ("# Pier gauge, hourly/#day,n/1,4/# paused, resumed/2,6", "#day,n", "1,4/2,6"),
        ("#,name/1,Ann/2,Bo", "#,name", "1,Ann/2,Bo"),
        ("# of items,price/1,4/2,6", "# of items,price", "1,4/2,6"),
        (
            "Title,Jobs/Code,X1/Base,2019/Notes,/2020 JAN,4/2020 FEB,5/2020 MAR,7",
            "Title,Jobs",
            "2020 JAN,4/2020 FEB,5/2020 MAR,7",
        ),
        ('Q1,Q2/Who are you?,Why?/{"id":1},{"id":2}/Ann,fun/Bo,work', "Q1,Q2", "Ann,fun/Bo,work"),
        ("k,n/a,1/b,2/*,3/c,4/*,4/**,7/--------/d,5/e,1/*,6/**,6/***,13", "k,n", "a,1/b,2/c,4/d,5/e,1"),
        (
            "k,n/Food,9/  Fruit,7/    Figs,3/    Plums,4/  Tea,2/Rent,5/Total,14",
            "k,n",
            "    Figs,3/    Plums,4/  Tea,2/Rent,5",
        ),
        ("p,k,n/1,a,5/1,b,6/1,*,11/2,c,7/2,d,1/2,*,8/**,,19", "p,k,n", "1,a,5/1,b,6/2,c,7/2,d,1"),
        ("k,Q1,Q2/Who,Your age,Our grade/Ann,30,4/Bo,41,5", "k,Q1,Q2", "Ann,30,4/Bo,41,5"),
        ("y,low,high/,degC,degC/2001,1,2/2002,3,4", "y,low,high", "2001,1,2/2002,3,4"),
        ("k,n/a,1/b,2//,,,7", "k,n,column3,column4", "a,1/b,2"),
        ("id,n/1,5,0/2,6,0", "id,n,column3", "1,5,0/2,6,0"),
        ("see,,the,memo/by,Kim,,today/k,a,b,c/x,1,2,3/y,4,5,6/Bye,,,/,for,,now", "k,a,b,c", "x,1,2,3/y,4,5,6"),
        ("Shop,Sales,,Cost,/k,a,b,c,d/x,1,2,3,4", "Shop k,Sales a,Sales b,Cost c,Cost d", "x,1,2,3,4"),
    ],
)
def test_rows(text, header, body):
    assert layout(text) == (header, body)


@pytest.mark.parametrize(
    "text",
    [
        "k,a,b/Ann,absent,late/Bo,1,2/Cy,3,4",
        "id,note/X,ok/1,fine/2,good",
        "k,n/a,1/*,5/b,2",
        "k,n,m/a,*,1/b,*,1/c,2,3",
        "k,n/a,3/ b,3/c,4",
        "tag,n/#fun,1/#work,2/plain,3",
        "k,a,b,c/x,1,2,3/y,4,5,6/z,absent,,/w,absent,,",
        "k,a,,b,c/x,1,,2,3/y,4,,5,6",
    ],
)
def test_rows_that_only_look_odd_are_kept(text):
    assert layout(text)[1] == text.partition("/")[2]


def test_a_survey_s_questions_describe_its_columns(tmp_path):
    table = read_table(tmp_path, "StartDate,Q1\nStart Date,How old are you?\n2025-01-02,30\n2025-01-03,41\n")
    assert (table.rows, [each.comment for each in table.columns]) == (2, ["", "How old are you?"])


def test_tables_side_by_side(tmp_path):
    catalog = read(tmp_path, "two.csv", "Stock,,,Staff,\nitem,n,,name,age\nnut,4,,Ann,31\nbolt,6,,,\n")
    assert [(table.caption, names(table), query(table)) for table in catalog.tables] == [
        ("Stock", ["item", "n"], [("nut", 4), ("bolt", 6)]),
        ("Staff", ["name", "age"], [("Ann", 31)]),
    ]


def test_a_framed_report(tmp_path):
    rule = "-" * 12
    table = read_table(
        tmp_path, f"{rule}\n|Part|   n|\n|{rule}|\n|a   | 1,5|\n|b   | 2,0|\n|*   | 3,5|\n{rule}\n", "a.txt"
    )
    assert query(table) == [("a", D("1.5")), ("b", 2)]


@pytest.mark.parametrize(
    ("name", "text", "values"),
    [
        ("a.csv", "k,v\na,34\nb,999\n\nNote: 999 = not stated\n", [34, None]),
        ("a.csv", "NODATA_value,-32768\n\nk,v\n1,200\n2,-32768\n3,210\n", [200, None, 210]),
        ("a.csv", "k,v\na,44(e)\nb,7\nc,3 [p]\n", [44, 7, 3]),
        ("a.csv", "k,v\na,1:23.5\nb,59.5\nc,DNF\nd,1:01.0\n", [83.5, 59.5, None, 61]),
        ("a.tsv", "k\tn\tv\nAB\t10\t1\tok\nCD\t20\t2\tlate\n", [1, 2]),
        (
            "a.html",
            "<style>p, .old {display: none} @media print {.wide {display: none}}</style><table><tr><th>k<th>v"
            "<tr class=wide><td>a<td>1<tr class='x old'><td>b<td>2<tr style='visibility:collapse'><td>c<td>3"
            "<tr><td>d<td>4</table>",
            [1, 4],
        ),
    ],
)
def test_codes_flags_and_hidden_rows_do_not_become_figures(tmp_path, name, text, values):
    assert column(read_table(tmp_path, text, name), "v") == values


def test_a_long_column_s_late_cells_are_not_rounded_or_stripped_of_zeros(tmp_path):
    rows = "".join(f"{n},{n}.25\n" for n in range(1, 4001))
    table = read_table(tmp_path, f"n,v\n{rows}007,0.125\n")
    assert query(table, "SELECT min(v), count(*) FILTER (n::VARCHAR = '7') FROM t") == [(D("0.125"), 1)]
