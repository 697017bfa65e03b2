"""Reading options, what a table remembers of them, and a look at a file's first lines."""

import gzip
from datetime import date, datetime
from decimal import Decimal as D

import duckdb
import pytest

from analyst.tools.errors import ToolError
from analyst.tools.readers import load, peek, peeking
from tests.support.reading import names, notes, query, read, read_table, workbook, write

BOOK = workbook(
    Cover=[["a", "b"], [1, 2]], Stock=[["x", "y", "z"], [0, "item", "n", "x"], [0, "nut", 4, 9], [0, "pin", 6]]
)


@pytest.mark.parametrize(
    ("text", "options", "header", "rows"),
    [
        ("a,b\nitem,n\nnut,4\n", {"header_row": 2}, "item n", [("nut", 4)]),
        ("sep=;\na;b\nitem;n\nnut;4\n", {"header_row": 3}, "item n", [("nut", 4)]),
        ("a,b\nc,d\n", {"header_row": 0}, "column1 column2", [("a", "b"), ("c", "d")]),
        ("x,y,z\n0,item,n\n0,nut,4\n0,pin,6\n", {"range": "b2:$C$3"}, "item n", [("nut", 4)]),
        ("x,y,z\n0,item,n\n0,nut,4\n", {"range": "B:C", "header_row": 2}, "item n", [("nut", 4)]),
        ("a,b!n\nx,y!4\n", {"delimiter": "!"}, "a,b n", [("x,y", 4)]),
        ("a\tn\nx\t4\n", {"delimiter": "tab"}, "a n", [("x", 4)]),
        ("a,n\nKöln,4\n".encode("cp850"), {"encoding": "cp850"}, "a n", [("Köln", 4)]),
        ("a;n\nx;1.250\n", {"decimal": ","}, "a n", [("x", 1250)]),
        ("a;n\nx;1,250\n", {"decimal": "."}, "a n", [("x", 1250)]),
        ("a,on\nx,01/04/2024\n", {"dates": "day-first"}, "a on", [("x", date(2024, 4, 1))]),
        ("a,on\nx,01.04.2024\n", {"dates": "month-first"}, "a on", [("x", date(2024, 1, 4))]),
        ("a,at\nx,2024-07-01T00:00Z\n", {"timezone": "America/Lima"}, "a at", [("x", datetime(2024, 6, 30, 19))]),
        ("a,at\nx,2024-07-01 09:00\n", {"timezone": "Asia/Tokyo"}, "a at", [("x", datetime(2024, 7, 1, 9))]),
        ("a,n\nx,2.5\nnn,-1.0\n", {"missing": ["-1", "nn"]}, "a n", [("x", D("2.5")), (None, None)]),
    ],
)
def test_an_option_is_obeyed_and_remembered(tmp_path, text, options, header, rows):
    table = read_table(tmp_path, text, **options)
    assert (names(table), query(table)) == (header.split(), rows)
    assert options.items() <= table.read_with.model_dump().items()
    assert not notes(table, "assumption") and not notes(table, "warning")


def test_options_on_a_long_file(tmp_path, monkeypatch):
    monkeypatch.setattr("analyst.tools.readers.delimited.LONG_BYTES", 1000)
    text = "a,b\n1,2\nitem,n\n" + "nut,2\n" * 3000 + "pin,-1\n" + "nut,2\n" * 30_000
    table = read_table(tmp_path, text, header_row=3, missing=["-1"])
    assert query(table, "SELECT count(item), sum(n) FROM t") == [(33_001, 66_000)]


def test_a_sheet_and_its_range(tmp_path):
    table = read_table(tmp_path, BOOK, "shop.xlsx", sheet="stock", range="B2:C4")
    assert (table.name, "shop_stock" in table.aliases, query(table)) == ("shop", True, [("nut", 4), ("pin", 6)])


def test_options_reach_typed_columns(tmp_path):
    select = "SELECT TIMESTAMPTZ '2024-07-01 00:00:00+00' AS seen, -1.0::DOUBLE AS n"
    save = lambda path: duckdb.execute(f"COPY ({select}) TO '{path}'")  # noqa: E731
    table = read_table(tmp_path, save, "a.parquet", timezone="Asia/Tokyo", missing=["-1"])
    assert query(table) == [(datetime(2024, 7, 1, 9), None)]


@pytest.mark.parametrize(
    ("content", "options", "said"),
    [
        (BOOK, {"sheet": "Sales"}, 'no sheet "Sales"; its sheets are: Cover, Stock'),
        ("a\n1\n", {"encoding": "klingon"}, 'no encoding "klingon"'),
        ("a\n1\n", {"encoding": "zlib"}, 'no encoding "zlib"'),
        (b"a\n\xff\n", {"encoding": "utf-8"}, "not in the encoding"),
        ("a\n1\n", {"timezone": "Mars/Base"}, 'no time zone "Mars/Base"'),
        ("a\n1\n", {"range": "C9:A1"}, "not a range"),
        ("a\n1\n", {"range": "D1:E9"}, "is empty"),
        ("a\n1\n", {"header_row": 9}, "past the end"),
        ("a\n1\n", {"delimiter": "::"}, "cannot be a delimiter"),
    ],
)
def test_a_bad_option_is_named(tmp_path, content, options, said):
    try:
        catalog = read(tmp_path, "a.csv", content, **options)
    except ToolError as error:
        assert said in str(error)
    else:
        assert not catalog.tables and said in catalog.problems[0].cause


def test_only_what_the_cells_settle_is_remembered(tmp_path):
    settled = read_table(tmp_path, "on;n\n25/03/2024;1,5\n").read_with
    assert settled.model_dump(exclude_none=True) == {"dates": "day-first", "decimal": ","}
    assert not read_table(tmp_path, "on;n\n01/03/2024;1,500\n").read_with.model_dump(exclude_none=True)


def test_an_impossible_option_gives_way_with_a_warning(tmp_path):
    table = read_table(tmp_path, "on,n\n03/25/2024,1.5\n04/01/2024,2\n", dates="day-first", decimal=",")
    assert query(table) == [(date(2024, 3, 25), D("1.5")), (date(2024, 4, 1), 2)]
    assert [note.column for note in table.notes if note.level == "warning"] == ["on", "n"]


async def test_options_and_a_peek_reach_into_an_archive(workers, tmp_path):
    file = write(tmp_path, "a.csv.gz", gzip.compress(b"x,y\nitem,n\nnut,4\n"), header_row=2)
    [table] = (await load(workers, [file], tmp_path, question="", timeout=60)).tables
    assert names(table) == ["item", "n"]
    assert await peek(workers, file, tmp_path, timeout=60) == "[a.csv]\n1: x,y\n2: item,n\n3: nut,4"


@pytest.mark.parametrize(
    ("name", "content", "shown"),
    [
        ("a.csv", '"Stock\nin May"\n\nitem,n\nnut,4', '1: "Stock\\nin May"\n2: \n3: item,n\n4: nut,4'),
        (
            "a.xlsx",
            BOOK,
            "[Cover]\n1: a | b\n2: 1 | 2\n[Stock]\n1: x | y | z\n"
            "2: 0 | item | n | x\n3: 0 | nut | 4 | 9\n4: 0 | pin | 6",
        ),
        ("a.json", '{"a": "' + "x" * 500 + '"}', '1: {"a": "' + "x" * 230 + "…"),
        ("a.csv", "n\n" * 99, "\n".join(f"{number}: n" for number in range(1, 26))),
    ],
    ids=range(4),
)
def test_a_peek_numbers_rows_as_header_row_does(tmp_path, name, content, shown):
    assert peeking.peek({"file": write(tmp_path, name, content), "folder": tmp_path, "question": ""}) == shown


def test_a_json_file_s_shape_is_noted_without_its_values(tmp_path):
    table = read_table(tmp_path, '{"m1": {"title": "Up", "year": 2009}, "m2": {"title": "Io", "year": 2019}}', "a.json")
    assert notes(table) == "the file is an object keyed by name or id, each {title, year}"
