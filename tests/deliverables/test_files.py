"""Report files, from the contract to the bytes."""

import io
import json
from decimal import Decimal

import openpyxl
import pytest

from analyst.agent.artefacts import written_files
from analyst.agent.deliverables.tables import Sheet, csv_bytes
from analyst.agent.deliverables.workbooks import Wishes, make_workbook
from analyst.agent.deliverables.workspace import attachments_of, write_files
from analyst.agent.errors import BadRequest
from tests.support.runs import TRIPS, finished_run, plan_of, step

TASK = """Create out/cities.csv and out/top.json.

cities.csv columns, in this order:
city,fare_amount,band
- Sort rows by city ascending.
- Give amount fields exactly two decimals.
- band must be one of: high, low.

top.json requirements:
- A JSON object with keys: city, fare.
"""
CITIES = (
    "SELECT if(sum(fare) > 30, 'high', 'low') AS band, city, avg(fare) AS fare_amount "
    "FROM trips GROUP BY city ORDER BY city"
)
TOP = "SELECT city, fare FROM trips ORDER BY fare DESC LIMIT 1"
WRITTEN = "city,fare_amount,band\nHull,31.00,high\nLeeds,9.88,low\nYork,19.38,high\n"


def report(cities=CITIES, top=TOP, **fields):
    outputs = {"cities.csv": ("file", "cities"), "top.json": ("file", "top")}
    return plan_of(step("cities", cities), step("top", top), shape="files", outputs=outputs, **fields)


@pytest.fixture
def ask(make_services, tmp_path):
    async def ask(plan, task=TASK, settings=None, **options):
        return await finished_run(make_services(**settings or {}), tmp_path, task, plan=plan, **options)

    return ask


async def test_the_writer_orders_the_columns_and_rounds_half_up(ask):
    run = await ask(report())
    files = run.record.answer["files"]
    assert (files["cities.csv"], json.loads(files["top.json"])) == (WRITTEN, {"city": "Hull", "fare": 31})
    assert written_files(run.state)["cities.csv"] == WRITTEN.encode()


@pytest.mark.parametrize(
    ("change", "name", "cause"),
    [
        ({"cities": CITIES.replace("AS band", "AS tier")}, "cities.csv", "header"),
        ({"cities": CITIES.replace("'low'", "'small'")}, "cities.csv", "'small'"),
        ({"top": TOP.replace("city, fare", "city, km")}, "top.json", "lacks fare"),
    ],
)
async def test_a_file_that_breaks_the_contract_is_not_delivered(ask, change, name, cause):
    run = await ask(report(**change))
    assert run.record.answer["files"][name] is None and name not in written_files(run.state)
    assert len(written_files(run.state)) == 1
    assert cause in next(answer.reason for answer in run.record.answers if answer.name == name)


async def test_a_wrong_order_goes_back_to_its_step(ask, scripted):
    unsorted = report(CITIES + " DESC")
    rule = {"columns": ["city", "fare_amount", "band"], "sort": ["city asc"], "decimals": ["fare_amount=2"]}
    unsorted["outputs"][0]["rule"] = rule
    scripted.script(unsorted, step("cities", CITIES))
    run = await ask(None, settings={"openai_base_url": scripted.url})
    assert run.record.answer["files"]["cities.csv"] == WRITTEN
    assert "not sorted by city" in scripted.requests[1].user


NO_CITY_LOST = {
    "step": "cities",
    "rule": "no city is lost",
    "program": "SELECT city FROM trips EXCEPT SELECT city FROM cities",
}
LOSING = CITIES.replace("GROUP BY", "WHERE km < 10 GROUP BY")


async def test_a_failed_check_withholds_the_file(ask):
    record = (await ask(report(LOSING, checks=[NO_CITY_LOST]))).record
    assert record.missing == [0] and "Hull" in record.answers[0].reason


async def test_a_failed_check_is_repaired_and_what_stands_on_the_step_runs_again(ask, scripted):
    top = "SELECT city, fare_amount AS fare FROM cities ORDER BY 2 DESC LIMIT 1"
    scripted.script(report(LOSING, top, checks=[NO_CITY_LOST]), report(CITIES, top))
    files = (await ask(None, settings={"openai_base_url": scripted.url})).record.answer["files"]
    assert (files["cities.csv"], json.loads(files["top.json"])["city"]) == (WRITTEN, "Hull")


async def test_a_saved_plan_says_how_the_data_has_drifted(ask, scripted):
    scripted.script(report())
    plan = json.loads((await ask(None, settings={"openai_base_url": scripted.url})).record.plan.to_json())

    drifted = TRIPS + "2025-03-06,leeds,1.00,1\n" * 2
    record = (await ask(plan, files={"trips-april.csv": drifted})).record
    warnings = " ".join(record.warnings)
    assert record.status == "complete"
    assert "trips-april.csv" in warnings and "a spelling of 'Leeds'" in warnings and "repeat" in warnings

    record = (await ask(plan, files={"trips.csv": TRIPS.replace("fare", "price")})).record
    assert record.status == "failed" and "the column fare is gone" in record.warnings[0]


async def test_binary_files_come_as_data_uris(ask):
    chart = step("bars", "FROM trips", "chart", chart={"kind": "bar", "x": "day", "y": "fare"})
    outputs = {"all.xlsx": ("file", "all"), "img/bars.png": ("file", "bars"), "all.md": ("file", "all")}
    run = await ask(plan_of(step("all", "FROM trips"), chart, shape="files", outputs=outputs), "Make the report.")
    files = run.record.answer["files"]
    assert files["img/bars.png"].startswith("data:image/png;base64,")
    assert "| 2025-03-01 | Leeds | 12.50 | 4 |" in files["all.md"]
    cell = openpyxl.load_workbook(io.BytesIO(written_files(run.state)["all.xlsx"])).active["C2"]
    assert (cell.value, cell.number_format) == (12.5, "#,##0.00")


def test_text_stays_text_in_a_spreadsheet():
    row = ["=SUM(A1)", "@x", "+cmd", "-200.00", Decimal("-200.00"), "a\r=1"]
    assert csv_bytes(list("abcdef"), [row[:5]]).decode().split("\n")[1] == "'=SUM(A1),'@x,'+cmd,-200.00,-200.00"
    assert b'"a\r=1"' in csv_bytes(["f"], [row[5:]])
    data, _ = make_workbook({"a/b": Sheet(list("abcdef"), [row])}, {}, [], Wishes())
    sheet = openpyxl.load_workbook(io.BytesIO(data)).active
    assert [(cell.value, cell.data_type) for cell in (sheet["A2"], sheet["E2"])] == [("=SUM(A1)", "s"), (-200, "n")]


def test_files_are_written_only_under_out(tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "in" / "a.csv").write_text("input")
    out = tmp_path / "out"
    out.mkdir()
    (out / "back").symlink_to(tmp_path / "in")
    (out / "a.csv").symlink_to(tmp_path / "in" / "a.csv")
    with pytest.raises(BadRequest, match="outside"):
        write_files({"back/a.csv": b"x"}, out)
    write_files({"a.csv": b"report"}, out, attachments_of([], tmp_path))
    assert ((tmp_path / "in" / "a.csv").read_text(), (out / "a.csv").read_text()) == ("input", "report")
