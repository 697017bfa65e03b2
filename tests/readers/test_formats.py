"""Workbooks, JSON, XML, databases and dumps."""

import json
import sqlite3
from contextlib import closing
from datetime import date, datetime
from decimal import Decimal as D

import duckdb
import pytest

from tests.support.reading import column, names, notes, query, read, read_table, types


def contents(catalog):
    assert not catalog.problems
    return {table.name: (names(table), query(table)) for table in catalog.tables}


def workbook(path):
    import xlsxwriter

    with xlsxwriter.Workbook(path) as book:
        percent, day, padded = (book.add_format({"num_format": code}) for code in ("0.0%", "dd/mm/yyyy", "00000"))
        book.add_worksheet("Cover").write("A1", "Made for the spring meeting")
        sheet = book.add_worksheet("Q1 Sales")
        sheet.merge_range("B2:F2", "Sales by shop")
        sheet.merge_range("B4:B5", "zip")
        sheet.merge_range("C4:C5", "day")
        sheet.merge_range("D4:E4", "Takings")
        sheet.merge_range("F4:F5", "share")
        sheet.write_row("D5", ["cash", "card"])
        for row, (zip_, cash, share) in enumerate([(501, 0.1 + 0.2, 0.875), (10001, 1.234, 0.07)], 5):
            sheet.write(row, 1, zip_, padded)
            sheet.write(row, 2, datetime(2024, 2, row), day)
            sheet.write_row(row, 3, [cash, row])
            sheet.write(row, 5, share, percent)
        book.add_worksheet("Blank")
        staff = book.add_worksheet("Staff")
        staff.write_row("A1", ["name", "active"])
        staff.write_row("A2", ["Ann", True])


@pytest.mark.parametrize("name", ["book.xlsx", "book.csv"])
def test_a_workbook_under_any_name(tmp_path, name):
    catalog = read(tmp_path, name, workbook)
    assert contents(catalog) == {
        "book_q1_sales": (
            ["zip", "day", "Takings cash", "Takings card", "share"],
            [("00501", date(2024, 2, 5), D("0.3"), 5, D("87.5")), ("10001", date(2024, 2, 6), D("1.234"), 6, 7)],
        ),
        "book_staff": (["name", "active"], [("Ann", True)]),
    }
    assert (catalog.tables[0].caption, catalog.tables[0].columns[-1].unit) == ("Sales by shop", "%")
    assert catalog.table("book") is catalog.table("q1_sales") is catalog.tables[0]
    assert "spring meeting" in catalog.documents[0].path.read_text()


def test_formulas_that_were_never_computed_are_reported(tmp_path):
    import openpyxl

    book = openpyxl.Workbook()
    for row in (["a", "b"], [1, "=A2*2"]):
        book.active.append(row)
    assert "1 formula" in notes(read_table(tmp_path, book.save, "sums.xlsx"), "warning")


def test_a_merged_figure_counts_once_and_a_column_of_sentences_is_a_table(tmp_path):
    import xlsxwriter

    def save(path):
        with xlsxwriter.Workbook(path) as book:
            costs = book.add_worksheet("costs")
            costs.write_row("A1", ["item", "spring", "autumn"])
            costs.write_row("A2", ["nut", 1, 2])
            costs.write("A3", "bolt")
            costs.merge_range("B3:C3", 50)
            book.add_worksheet("reviews").write_column("A1", ["review", *["It came late but it works well"] * 30])

    costs, reviews = read(tmp_path, "d.xlsx", save).tables
    assert (query(costs), reviews.rows) == ([("nut", 1, 2), ("bolt", 50, None)], 30)


def test_currencies_that_only_formats_show_and_a_hidden_sheet(tmp_path):
    import xlsxwriter

    def save(path):
        with xlsxwriter.Workbook(path) as book:
            dollar, euro = (book.add_format({"num_format": code}) for code in ('"$"#,##0', "#,##0 [$€-407]"))
            bills = book.add_worksheet("bills")
            bills.write_row("A1", ["fee", "paid"])
            bills.write_row("A2", [5, 6], dollar)
            bills.write("A3", 7, dollar)
            bills.write("B3", 8, euro)
            lists = book.add_worksheet("lists")
            lists.write_column("A1", ["n", *range(30)])
            lists.hide()

    assert query(read(tmp_path, "d.xlsx", save).table("d")) == [(5, "6 $"), (7, "8 €")]


def test_a_figure_that_spans_rows_of_a_page_is_reported(tmp_path):
    page = "<table><tr><th>item<th>fee<tr><td>nut<td rowspan=2>50<tr><td>bolt<tr><td>pin<td>3</table>"
    assert "spans several rows" in notes(read_table(tmp_path, page, "d.html"), "assumption")


def test_ods(tmp_path):
    from odf import opendocument, table, text

    book, sheet = opendocument.OpenDocumentSpreadsheet(), table.Table(name="One")
    for cells in (
        [{"valuetype": "string"}] * 2,
        [{"valuetype": kind, "value": 0.5} for kind in ("float", "percentage")],
    ):
        sheet.addElement(row := table.TableRow())
        for name, attributes in zip("ab", cells, strict=True):
            row.addElement(cell := table.TableCell(**attributes))
            cell.addElement(text.P(text=name))
    book.spreadsheet.addElement(sheet)
    assert query(read_table(tmp_path, lambda path: book.save(str(path)), "book.ods")) == [(D("0.5"), 50)]


SHOPS = (["shop", "n"], [("a", D("1.5")), ("b", 2)])


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("d.json", '[{"shop": "a", "n": 1.5}, {"n": 2, "shop": "b"}]'),
        ("d.json", '{"result": {"items": [{"shop": "a", "n": 1.5}, {"shop": "b", "n": 2}]}}'),
        ("d.json", '{"shop": ["a", "b"], "n": [1.5, 2]}'),
        ("d.json", '{"shop": {"0": "a", "1": "b"}, "n": {"0": 1.5, "1": 2}}'),
        ("d.json", '{"columns": ["shop", "n"], "index": [0, 1], "data": [["a", 1.5], ["b", 2]]}'),
        ("d.json", '[["shop", "n"], ["a", 1.5], ["b", 2]]'),
        ("d.json", '```json\n[{"shop": "a", "n": "1.5"}, // one\n{"shop": "b", "n": 2},]\n```'),
        ("d.txt", '{"shop": "a", "n": 1.5}\n\n{"shop": "b", "n": 2}\n'),
        ("d.xml", '<all><row shop="a"><n>1.5</n></row><row shop="b"><n>2</n></row></all>'),
        ("d", '<?xml version="1.0"?><r xmlns="urn:x"><s><shop>a</shop><n>1.5</n></s><s><shop>b</shop><n>2</n></s></r>'),
        ("d.xls", "<table><tr><th>shop<th>n<tr><td>a<td>1,5<tr><td>b<td>2</table>"),
    ],
)
def test_one_table_in_many_shapes(tmp_path, name, text):
    assert contents(read(tmp_path, name, text)) == {"d": SHOPS}


@pytest.mark.parametrize(
    ("value", "header", "rows"),
    [
        ({"a": {"101": 5, "102": 6}, "b": {"101": 7, "102": 8}}, ["index", "a", "b"], [(101, 5, 7), (102, 6, 8)]),
        ({"columns": ["a"], "index": ["x", "y"], "data": [[1], [2]]}, ["index", "a"], [("x", 1), ("y", 2)]),
        ({"title": "t", "item": ["x", "y"], "n": [1, 2]}, ["item", "n"], [("x", 1), ("y", 2)]),
        ({"x": [1, 2], "y": [3], "z": []}, ["key", "value"], [("x", 1), ("x", 2), ("y", 3), ("z", None)]),
        ({"x": ["x", "y"], "y": ["y", "x"]}, ["key", "value"], [("x", "x"), ("x", "y"), ("y", "y"), ("y", "x")]),
        ({"x": 1, "y": None}, ["key", "value"], [("x", 1), ("y", None)]),
        ([[{"a": 1}, {"a": 2}], [{"a": 3}]], ["a"], [(1,), (2,), (3,)]),
    ],
)
def test_json_keeps_its_keys(tmp_path, value, header, rows):
    assert contents(read(tmp_path, "d.json", json.dumps(value)))["d"] == (header, rows)


def test_nested_json_loses_nothing(tmp_path):
    orders = [
        {
            "id": 1,
            "to": {"city": "Oslo"},
            "tags": ["x", "y"],
            "lines": [{"sku": "n", "qty": 2}, {"sku": "b", "qty": 1}],
        },
        {"id": 2, "to": None, "tags": [], "lines": []},
    ]
    rates = {"EUR": {"rate": 1.1}, "GBP": {"rate": 1.25}}
    assert contents(read(tmp_path, "d.json", json.dumps({"year": 2024, "orders": orders, "rates": rates}))) == {
        "d_orders": (["id", "to_city", "tags"], [(1, "Oslo", ["x", "y"]), (2, None, [])]),
        "d_orders_lines": (["orders_id", "sku", "qty"], [(1, "n", 2), (1, "b", 1)]),
        "d_rates": (["key", "rate"], [("EUR", D("1.1")), ("GBP", D("1.25"))]),
        "d_info": (["year"], [(2024,)]),
    }


def test_an_id_stored_as_text_stays_text(tmp_path):
    assert query(read_table(tmp_path, '[{"id": "1", "n": "2"}]', "d.json")) == [("1", 2)]
    assert query(read_table(tmp_path, '<r><s id="1"/><s id="2"/></r>', "d.xml")) == [(1,), (2,)]


def test_long_json_is_read_by_duckdb(tmp_path, monkeypatch):
    monkeypatch.setattr("analyst.tools.readers.json_files.LONG_BYTES", 10)
    table = read_table(tmp_path, '{"a": "$5", "b": 1}\n{"a": "$6", "b": 2}\n', "d.jsonl")
    assert query(table) == [(5, 1), (6, 2)]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("rules.json", '{"limit": 500, "owner": "audit", "skip": ["x"]}'),
        ("rules.xml", "<rules><limit>500</limit><owner>audit</owner></rules>"),
        ("rules.sql", "SELECT * FROM audit WHERE n > 500;"),
    ],
)
def test_what_is_no_table_is_a_document(tmp_path, name, text):
    catalog = read(tmp_path, name, text)
    assert (catalog.tables, catalog.problems, catalog.documents[0].path.read_text()) == ([], [], text)


def test_an_xml_entity_is_not_expanded(tmp_path):
    (other := tmp_path / "other.txt").write_text("private")
    text = f'<!DOCTYPE r [<!ENTITY e SYSTEM "{other.as_uri()}">]><r><s><a>x &e;</a></s><s><a>y</a></s></r>'
    assert column(read_table(tmp_path, text, "d.xml"), "a") == ["x &e;", "y"]


def test_parquet_keeps_its_types(tmp_path):
    sql = "SELECT 19.99::FLOAT AS x, [1, 2] AS l, '2024-02-01' AS day, 'Total' AS firm"
    table = read_table(tmp_path, lambda path: duckdb.sql(sql).write_parquet(str(path)), "d.bin")
    assert types(table) == ["DOUBLE", "INTEGER[]", "DATE", "VARCHAR"] and query(table)[0][0] == 19.99


@pytest.mark.parametrize("connect", [sqlite3.connect, duckdb.connect])
def test_databases(tmp_path, connect):
    def make(path):
        with closing(connect(str(path))) as database:
            database.execute("CREATE TABLE items (name TEXT, price DECIMAL(9,2), sold BOOLEAN)")
            database.execute("INSERT INTO items VALUES ('nut', 0.1, true), ('Total', 0.1, false)")
            database.execute('CREATE VIEW "order" AS SELECT count(*) AS n FROM items')
            database.commit()

    catalog = read(tmp_path, "shop.db", make)
    assert contents(catalog) == {
        "shop_items": (["name", "price", "sold"], [("nut", D("0.1"), True), ("Total", D("0.1"), False)]),
        "shop_order": (["n"], [(2,)]),
    }
    assert catalog.table("items") is catalog.tables[0]


DUMPS = {
    "sqlite": """PRAGMA foreign_keys=OFF; BEGIN TRANSACTION;
        CREATE TABLE IF NOT EXISTS "people" (id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT, paid REAL);
        CREATE TRIGGER t AFTER INSERT ON people BEGIN SELECT 1; DELETE FROM people; END;
        INSERT INTO people VALUES(1,'O''Neil; -- x',-1.25e1),(2,NULL,1),(3,'gone',99);
        UPDATE people SET paid = paid + 2 WHERE id >= 2; DELETE FROM people WHERE id = 3;
        INSERT INTO sqlite_sequence VALUES('people',3); COMMIT;""",
    "mysql": r"""-- MySQL dump
        /*!40101 SET NAMES utf8 */;
        CREATE TABLE `shop`.`people` (`id` int(11) unsigned NOT NULL AUTO_INCREMENT, `name` varchar(20) COMMENT 'a, b',
          `paid` decimal(9,2) DEFAULT '3.00', PRIMARY KEY (`id`), KEY `by_name` (`name`)) ENGINE=InnoDB;
        LOCK TABLES `people` WRITE;
        INSERT INTO `people` VALUES (1,'O\'Neil; -- x',-12.50);
        INSERT IGNORE INTO `people` (`name`) VALUES (NULL); UNLOCK TABLES;""",
    "postgres": """-- PostgreSQL database dump
SET client_encoding = 'UTF8';
CREATE FUNCTION f() RETURNS void AS $$ DELETE FROM people; $$ LANGUAGE sql;
CREATE TABLE public.people (id integer NOT NULL, name character varying(20), paid numeric(9,2));
ALTER TABLE public.people OWNER TO someone;
INSERT INTO public.people VALUES (1, E'O\\'Neil; -- x'::character varying, -12.50);
COPY public.people (id, name, paid) FROM stdin;
2\t\\N\t3.00
\\.
""",
}


@pytest.mark.parametrize("dialect", DUMPS)
def test_dumps(tmp_path, dialect):
    catalog = read(tmp_path, "shop.sql", DUMPS[dialect])
    assert contents(catalog) == {"shop": (["id", "name", "paid"], [(1, "O'Neil; -- x", D("-12.5")), (2, None, 3)])}
    assert catalog.table("people") is catalog.table("shop_people") is catalog.tables[0]


def test_a_dump_writes_no_file_and_reports_what_failed(tmp_path):
    other = tmp_path / "other.db"
    text = f"CREATE TABLE t (a);\nATTACH '{other}' AS o; VACUUM INTO '{other}';\n"
    catalog = read(tmp_path, "d.sql", text + "INSERT INTO t VALUES (1);\nINSERT INTO t VALUES (1, 2);")
    assert (query(catalog.tables[0]), other.exists()) == ([(1,)], False)
    assert "line 4" in catalog.problems[0].cause
