"""The overview with no model. Every expected figure is worked out here from the same rows."""

import datetime as dt
import io

import lxml.html
import openpyxl
import pytest

from analyst.agent.artefacts import written_files
from analyst.agent.planners.overview import tables_asked_about
from analyst.agent.reports import export
from analyst.tools.catalog import Catalog, Table
from tests.support.runs import finished_run

SHOPS = {"*Mill* <b>": 30, "Quay's": 10, "All persons": 40}
DAYS = [dt.date(2025, 1, 1) + dt.timedelta(day) for day in range(123)]  # to 3 May
ROWS = [(day, shop, size * day.month, "" if day.day == 1 else "ok") for day in DAYS for shop, size in SHOPS.items()]
SALES = "day,shop,revenue,note\n" + "".join(",".join(map(str, row)) + "\n" for row in [*ROWS, ROWS[-2]])


async def test_each_statement_is_computed_and_leads_to_its_program(make_services, tmp_path):
    services = make_services()
    record = (await finished_run(services, tmp_path, "What is in this file?", {"sales.csv": SALES})).record
    assert (record.status, list(record.answer)) == ("complete", ["overview", "by_time", "by_group"])
    mill = sum(row[2] for row in ROWS if row[1].startswith("*"))
    quay = mill // 3 + ROWS[-2][2]
    said = [
        "370 rows and 4 columns. It covers 1 January 2025 to 3 May 2025.",
        f"Total revenue: {mill + quay:,}.",
        f"highest in April 2025 ({40 * 4 * 30:,}), lowest in January 2025 ({40 * 31:,}).",
        f"highest for *Mill* <b> ({mill:,}), lowest for Quay's ({quay:,}).",
        "Values are missing in note (15 rows, 4.1%).",
        "1 row repeats an earlier row exactly.",
    ]
    page = lxml.html.fromstring(await export(services, record.id, "html", timeout=30))
    for text in (record.answer["overview"], page.find(".//main").text_content()):
        assert [sentence for sentence in said if sentence not in text] == []
    assert (len(page.findall(".//img")), page.findall(".//table")) == (2, [])
    link = page.xpath(f"//a[text()='{mill + quay:,}']/@href")[0]
    assert 'sum("revenue")' in page.get_element_by_id(link[1:]).text_content()


async def test_an_outcome_is_compared_between_groups_in_the_file_asked_for(make_services, tmp_path):
    rows = [f"{'ab'[n % 2]},{int(n % 10 in (0, 2, 4, 6))},£{n % 7}.50" for n in range(40)]
    files = {"t.csv": "\n".join(["plan,renewed,fee", *rows])}
    run = await finished_run(make_services(), tmp_path, "What is in this file? Give me an Excel workbook.", files)
    book = openpyxl.load_workbook(io.BytesIO(written_files(run.state)["report.xlsx"]))
    said = "• Renewed, as a share of rows: 80.0% where plan is a, against 0.0% where it is b."
    assert said in [cell.value for cell in book["Summary"]["A"]]
    assert book["Average fee by plan"]["B2"].number_format.startswith('"£"')


@pytest.mark.parametrize(
    ("question", "tables"),
    [
        ("Describe the data", ["orders", "shops"]),
        ("What is interesting here?", ["orders", "shops"]),
        ("Give me an overview of shops.csv.", ["shops"]),
        ("Write a one-page report with charts for my manager.", ["orders", "shops"]),
        ("Describe the orders that were late.", []),
        ("Summarise revenue by shop.", []),
        ("Show me the data", []),
    ],
)
def test_only_a_general_request_gets_it(question, tables):
    column = {"name": "a", "type": "BIGINT"}
    listed = [
        Table(name=name, source=name, rows=rows, columns=[column]) for name, rows in (("shops", 2), ("orders", 9))
    ]
    assert [table.name for table in tables_asked_about(question, Catalog(tables=listed))] == tables
