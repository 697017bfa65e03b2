"""The four writers, in this process, each read back."""

import datetime as dt
import io
import zipfile
from decimal import Decimal

import lxml.html
import nbformat
import openpyxl
import pypdfium2
import pytest
from markdown_it import MarkdownIt

from analyst.agent.reports.building import make_table, write_report
from analyst.tools.charts.spec import ChartSpec
from analyst.tools.reports.model import Answer, Exhibit, Program, Replay, Report, Turn
from analyst.tools.reports.prose import read_prose
from analyst.tools.reports.styles import style_of

TEXTS = [
    "<script>alert(1)</script>",
    '#read("report.json") $x$ *b*',
    "=SUM(A1)",
    "<r><t>x</t></r>",
    "[a](b) ![c](d) {{ 7*7 }}",
    "Sheet1!A1",
    'a """ b \\',
]


def report_with(text):
    table = make_table([text, "n"], [[text, 1], ["b", 2]], 2, "", "")
    chart = ChartSpec(kind="bar", x=text, y="n", title=text)
    step = {"id": "a", "specialist": "sql", "program": f"{text}\n{text}"}
    turn = Turn(
        text,
        read_prose(f"Top is {text} here.", [(text, 1)]),
        [Answer("Top", text, text, program=1)],
        [Exhibit(text, table, chart=chart, program=1)],
        Replay(text, [text], {"steps": [step]}, {}),
    )
    return Report(text, "Today", [turn], {"Warnings": [text]}, [Program("a", "About", "sql", text)])


@pytest.mark.parametrize("text", TEXTS)
def test_text_stays_text_in_html(text):
    page = lxml.html.fromstring(write_report(report_with(text), "html"))
    assert [page.findtext(f".//{tag}") for tag in ("h1", "td", "li", "a")] == [text] * 4
    assert not page.xpath("//script | //img | //a[not(starts-with(@href, '#'))]")
    assert text in page.get_element_by_id(page.find(".//a").get("href")[1:]).text_content()


def test_text_stays_text_in_a_pdf():
    report = report_with(" ".join(TEXTS))
    report.notes = {"Warnings": [*TEXTS, "Ελλάδα Київ"]}
    printed = pypdfium2.PdfDocument(write_report(report, "pdf"))[0].get_textpage().get_text_range()
    assert [text for text in report.notes["Warnings"] if text not in printed] == []


@pytest.mark.parametrize("text", TEXTS)
def test_text_stays_text_in_a_workbook(text):
    data = write_report(report_with(text), "xlsx")
    summary, table, programs = openpyxl.load_workbook(io.BytesIO(data))
    cells = [summary["A1"], table["A2"], programs["B1"]]
    assert [(cell.value, cell.data_type) for cell in cells] == [(text, "s")] * 3
    assert zipfile.ZipFile(io.BytesIO(data)).read("xl/charts/chart1.xml").count(b"<c:f>") == 2


@pytest.mark.parametrize("text", TEXTS)
def test_text_stays_text_in_a_notebook(text):
    notebook = nbformat.reads(write_report(report_with(text), "ipynb").decode(), 4)
    nbformat.validate(notebook)
    markdown = "\n\n".join(cell.source for cell in notebook.cells if cell.cell_type == "markdown")
    page = lxml.html.fromstring(MarkdownIt().enable("table").render(markdown))
    assert [page.find(f".//{tag}").text_content() for tag in ("h1", "td", "li")] == [text] * 3
    names = {"steps": {}}
    exec(notebook.cells[-2].source, names)
    assert names["steps"]["a"]["program"] == f"{text}\n{text}"


def test_a_figure_is_found_where_it_stands_alone():
    blocks = read_prose("# In 2025\n\nOf 1.5, **5** are\nlate.\n\n1. One\n   - <i>5</i>", [("5", 1), ("5", 2)])
    assert [(block.kind, block.level, block.marker, block.text) for block in blocks] == [
        ("heading", 1, "", "In 2025"),
        ("paragraph", 1, "", "Of 1.5, 5 are late."),
        ("item", 1, "1.", "One"),
        ("item", 2, "•", "<i>5</i>"),
    ]
    assert [(span.program, span.bold) for block in blocks for span in block.spans if span.program] == [
        (1, True),
        (2, False),
    ]


@pytest.mark.parametrize(
    ("name", "cells", "request_", "shown", "number_format"),
    [
        ("revenue_usd", [1234.5], "", "$1,234.50", '"$"#,##0.00'),
        ("sales_count", [1234], "in euros", "1,234", "#,##0"),
        ("tips", [Decimal("3.5")], "Show tips and tolls as currency, in euros.", "€3.50", '"€"#,##0.00'),
        ("km", [3.5], "Show km as a number and tips as currency, in euros.", "3.5", "#,##0.0"),
        ("share", [0.25, 0.75], "", "25.0%", "#,##0.0%"),
        ("late_pct", [12.345678, 3], "", "12.3%", '#,##0.0"%"'),
        ("late_pct", [0.4, 0.2], "", "0.4", "#,##0.0"),
        ("exchange_rate", [0.85], "", "0.85", "#,##0.00"),
        ("return_rate", [0.125], "with percentage formats", "12.5%", "#,##0.0%"),
        ("order_id", [10001], "", "10001", "0"),
        ("mean", [1 / 300], "", "0.00333", "#,##0.00000"),
        ("month", [dt.datetime(2025, 3, 1)], "", "Mar 2025", "mmm yyyy"),
        ("day", [dt.date(2025, 3, 2)], "Dates as DD/MM/YYYY.", "2025-03-02", "dd/mm/yyyy"),
    ],
)
def test_styles(name, cells, request_, shown, number_format):
    style = make_table([name], [[cell] for cell in cells], len(cells), request_, "").styles[0]
    assert (style.show(cells[0]), style.number_format) == (shown, number_format)


def test_a_column_of_text_has_no_format():
    assert style_of("price", ["n/a", "unknown", 3]).number_format == "General"
