"""CSV as people save it, short and long."""

from datetime import date
from decimal import Decimal as D

import pytest

from tests.support.reading import column, names, notes, query, read, read_table, types

ROWS = [("Zoë, Jr.", D("1207.04"), date(2024, 2, 20)), ("Ann", D("53.20"), date(2024, 3, 1))]


@pytest.mark.parametrize(
    "text",
    [
        'name,paid,on\n"Zoë, Jr.",1207.04,2024-02-20\nAnn,53.2,2024-03-01',
        "name;paid;on\r\nZoë, Jr.;1.207,04;20.02.2024\r\nAnn;53,2;01.03.2024\r\n",
        "name\tpaid\ton\rZoë, Jr.\t1,207.04\t20/02/2024\rAnn\t53.2\t01/03/2024\r",
        "sep=|\nname|paid|on\nZoë, Jr.|1207.04|2024-02-20\nAnn|53.2|2024-03-01\n",
        'name, paid, on\n"Zoë, Jr.", "1,207.04", "Feb 20, 2024"\nAnn, 53.2, "Mar 1, 2024"\n',
        "'name','paid','on'\n'Zoë, Jr.',1207.04,'2024-02-20'\n'Ann',53.2,'2024-03-01'\n",
        'name,paid,on,\r\r\n"Zoë, Jr.",1207.04,2024-02-20,\r\r\nAnn,53.2,2024-03-01,\r\r\n\x1a',
    ],
)
def test_dialects(tmp_path, text):
    table = read_table(tmp_path, text)
    assert (names(table), query(table)) == (["name", "paid", "on"], ROWS)


@pytest.mark.parametrize(
    ("encoding", "header", "cells"),
    [
        ("utf-8-sig", "città", ["Köln", "北京"]),
        ("utf-16", "città", ["Köln", "北京"]),
        ("utf-16-be", "city", ["Köln", "Oslo"]),
        ("cp1252", "città", ["Köln", "5 € – “ok”"]),
        ("cp1252", "item", ["Tea £5"]),
        ("cp1252", "name", ["José", "Zoë", "Peña"]),
        ("mac_roman", "city", ["Köln", "Zürich", "Besançon"]),
        ("cp1250", "miasto", ["Łódź", "Gdańsk", "Poznań", "Wrocław", "Białystok"]),
        ("cp1251", "город", ["Москва", "Казань"]),
        ("gbk", "城市", ["北京", "上海"]),
        ("cp932", "都市", ["東京", "さいたま"]),
        ("cp949", "도시", ["서울특별시", "부산"]),
        ("big5", "城市", ["臺北", "高雄"]),
    ],
)
def test_encodings(tmp_path, encoding, header, cells):
    text = f"{header},n\n" + "".join(f"{cell},1\n" for cell in cells)
    assert column(read_table(tmp_path, text.encode(encoding)), header) == cells


@pytest.mark.parametrize(
    ("text", "cells"),
    [
        ('a,n\n"say ""hi""",1\n"two\nlines",2\n', ['say "hi"', "two\nlines"]),
        ('"a","n"\n"\\"Hi\\", you","1"\n"x\\\\y","2"\n', ['"Hi", you', "x\\y"]),
        ('"a","n"\n"C:\\","1"\n"D:\\new","2"\n', ["C:\\", "D:\\new"]),
        ('a,n\n5" pipe,1\n"Big" Al,2\n', ['5" pipe', '"Big" Al']),
        ('a,n\n"open,1\nnext,2\nlast,3\n', ['"open', "next", "last"]),
        ("a\nSmith\nLee, Ann\nWu\nOrtiz\n", ["Smith", "Lee, Ann", "Wu", "Ortiz"]),
        ("a\nLee, Ann\nWu, Bo\n", ["Lee, Ann", "Wu, Bo"]),
        ("a\nred;blue\ntan;grey\n", ["red;blue", "tan;grey"]),
        ("Staff\na,town\nAnn,Oslo\nBo,Rome\n", ["Ann", "Bo"]),
        ("a\n1,5\n2,25\n", [D("1.5"), D("2.25")]),
        ("```csv\na,n\nx,1\ny,2\n```\n", ["x", "y"]),
        ("a,tags\nx,p;q;r\ny,s;t;u\n", ["x", "y"]),
    ],
)
def test_quotes_and_lookalike_delimiters(tmp_path, text, cells):
    assert column(read_table(tmp_path, text), "a") == cells


def test_a_space_in_every_cell_is_no_delimiter(tmp_path):
    assert column(read_table(tmp_path, "net mass\n5 kg\n6 kg\n"), "net mass") == [5, 6]


def test_a_header_alone_is_an_empty_table(tmp_path):
    table = read_table(tmp_path, "a,b\n")
    assert (names(table), table.rows) == (["a", "b"], 0)


@pytest.mark.parametrize(
    ("text", "is_table"),
    [
        ("item\tn\nnut\t4\nbolt\t6\n", True),
        ("1,2\n3,4\n5,7\n", True),
        ("1 2\n2 3\n3 1\n", True),
        ("# Gauge, raw\n# by us\nsite\tflow\nA\t5\nB\t6\n", True),
        ("Dear all.  We met on 3 May.\nWe sold 40 units.  Thanks.\nBest.  Kim and 2 others.\n", False),
        ("4\n8\n15\n", True),
        ("name,town\nAnn,Oslo\nBo,Rome\n", True),
        ("We met on Monday, as agreed.\nNobody came, so we left.\nIt rained, too.\n", False),
        ("Date: 2024-01-02\nSeats: 12\nRooms: 3\n", False),
        ("[2024-01-02] started\n[2024-01-03] stopped\n", False),
    ],
)
def test_a_text_file_is_a_table_only_if_it_is_one(tmp_path, text, is_table):
    catalog = read(tmp_path, "file.txt", text)
    assert (len(catalog.tables), len(catalog.documents)) == (is_table, not is_table)


def long_file(middle="", top="", end="", rows=6000):
    lines = [f"r{at},{at % 100}\n" for at in range(rows)]
    return top + "item,n\n" + "".join(lines[: rows // 2]) + middle + "".join(lines[rows // 2 :]) + end


@pytest.fixture
def all_long(monkeypatch):
    monkeypatch.setattr("analyst.tools.readers.delimited.LONG_BYTES", 1000)
    monkeypatch.setattr("analyst.tools.readers.delimited._TAIL_BYTES", 1000)


@pytest.mark.parametrize(
    "text",
    [
        long_file(top="Stock\n\n", end="Total,297000\n\nSource: the depot\n"),
        long_file(top='"Stock\nin May",\r\n\r\n').replace("\n", "\r\n"),
        long_file("item,n\n\n,\n"),
        long_file("late,2.125\nlater,$1\nnone,N/A\n"),
        long_file("late,007\n"),
        long_file("wide,1,2\nshort\n"),
        long_file('"two\nlines",1\n"open,2\n'),
        long_file(top="sep=,\n"),
        long_file("late,-9999\n"),
        long_file("late,12 CR\nlater,'-5\nflagged,7 p\n"),
        long_file().replace("item,n\n", "item,n\nWhich item?,How many?\n"),
        long_file(top='"Stock\nin May",\n\n').replace("\n", "\r\n"),
        long_file("windows,1\r\nmac,2\r", rows=40_000),
        long_file('5" pipe,1\n"Big" Al,2\n'),
        long_file("Köln,1\n").encode("cp1252"),
        long_file(end="Total,297000\n").encode("utf-16"),
        "item,n\n" + "a,1\nb,2\nSubtotal,3\n" * 1500,
        "item,n\n" + ("a,1\n" * 2500 + "Subtotal,2500\n") * 3,
    ],
    ids=range(18),
)
def test_a_long_file_reads_as_a_short_one_does(tmp_path, request, text):
    short = read_table(tmp_path, text)
    request.getfixturevalue("all_long")
    long = read_table(tmp_path, text)
    assert short.rows >= 3000
    assert (names(long), types(long), query(long)) == (names(short), types(short), query(short))


def test_text_after_a_hundred_thousand_numbers(tmp_path, all_long):
    table = read_table(tmp_path, long_file("late,see memo\n", rows=200_002))
    assert (table.rows, types(table)[1], table.columns[1].nulls) == (200_003, "BIGINT", 1)
    assert "see memo" in notes(table, "warning")
    assert query(table, "SELECT n FROM t WHERE item = 'late'", raw=True) == [("see memo",)]


def test_a_column_that_is_empty_in_the_sample(tmp_path, all_long):
    table = read_table(tmp_path, "a,b\n" + "1,\n" * 3000 + "1,2.5\n" + "1,\n" * 3000)
    assert query(table, "SELECT sum(b) FROM t") == [(D("2.5"),)]


@pytest.mark.parametrize(
    ("text", "header", "rows"),
    [
        (
            "# Pier 4\n#day hr  wind\n#d   h    m/s\n  1  10   5.5\n  2  11\n  3  12   7.0\n",
            ["day", "hr", "wind"],
            [(1, 10, D("5.5")), (2, 11, None), (3, 12, 7)],
        ),
        (
            "Sales by town\n\nTown       Units sold\n---------  ----------\n"
            "San Remo        1,200\nOslo               35\n\nSource: us\n",
            ["Town", "Units sold"],
            [("San Remo", 1200), ("Oslo", 35)],
        ),
        (
            "Stock list\nitem  ,   n\nnut   ,   4\nbolt  ,   6\npin   ,   7\n",
            ["item", "n"],
            [("nut", 4), ("bolt", 6), ("pin", 7)],
        ),
        ("# Tide\n# day   m\n    1  12\n    2  14\n", ["day", "m"], [(1, 12), (2, 14)]),
    ],
    ids=range(4),
)
def test_columns_lined_up_with_spaces(tmp_path, text, header, rows):
    table = read_table(tmp_path, text, "a.txt")
    assert (names(table), query(table)) == (header, rows)


def test_the_one_accent_far_into_a_file_tells_its_encoding(tmp_path):
    table = read_table(tmp_path, (long_file(rows=12_000) + "Köln,1\n").encode("cp1252"))
    assert column(table, "item")[-1] == "Köln" and "read as cp1252" in notes(table, "assumption")
