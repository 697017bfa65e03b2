"""Stored runs, exported through a worker."""

import datetime as dt
import io
import json
import shutil
from pathlib import Path

import lxml.html
import nbformat
import openpyxl
import pytest

from analyst.agent.errors import BadRequest
from analyst.agent.reports import FORMATS, export
from tests.support.runs import finished_run, plan_of, step

CITIES = """SELECT city, '00' || count(*) AS code, '=1' AS note, min(day) AS first_day, sum(fare) AS fare
FROM trips GROUP BY 1 ORDER BY 1"""
PLAN = plan_of(
    step("cities", CITIES, reading="Fares by city"),
    step("top", "SELECT city FROM cities ORDER BY fare DESC LIMIT 1"),
    outputs={"top": "string", "cities": "json"},
)


async def test_a_workbook_has_the_types_that_the_query_gave(make_services, tmp_path):
    services = make_services()
    run = await finished_run(services, tmp_path, "Fares in euros.", plan=PLAN)
    book = openpyxl.load_workbook(io.BytesIO(await export(services, run.id, "xlsx", timeout=30)))
    assert book.sheetnames == ["Summary", "Fares by city", "Programs"]
    assert [cell.value for cell in book["Summary"][3]] == ["Top", "York", "Program 2"]
    sheet = book["Fares by city"]
    assert [cell.value for cell in sheet[3]] == ["Leeds", "002", "=1", dt.datetime(2025, 3, 1), 19.75]
    assert (sheet["E3"].number_format, sheet.freeze_panes) == ('"€"#,##0.00', "A2")


async def test_a_released_record_is_exported_even_without_its_artefacts(make_services):
    services, sample = make_services(), Path(__file__).parents[1] / "formats" / "record-1.json"
    run_id = json.loads(sample.read_text())["id"]
    (services.store.folder / run_id).mkdir(parents=True)
    shutil.copy(sample, services.store.folder / run_id / "record.json")
    text = lxml.html.fromstring(await export(services, run_id, "html", timeout=30)).find("body").text_content()
    parts = ["York", "No tips are recorded.", "38.75", "A fare is what the rider paid.", "trips.csv: 5 rows", "np.ptp"]
    assert sorted(parts, key=text.index) == parts
    assert (await export(services, run_id, "pdf", timeout=30)).startswith(b"%PDF")
    with pytest.raises(BadRequest, match="timed out"):
        await export(services, run_id, "pdf", timeout=0.001)


async def test_objects_of_one_form_are_a_table(make_services, tmp_path):
    query = "SELECT {'Hull': {'trips': count(*), 'km': 15}, 'York': {'trips': 2, 'km': 17}} FROM trips"
    services = make_services()
    run = await finished_run(
        services, tmp_path, "Towns.", plan=plan_of(step("towns", query), outputs={"towns": "json"})
    )
    page = lxml.html.fromstring(await export(services, run.id, "html", timeout=30))
    assert page.xpath("//td/text()") == ["Hull", "5", "15", "York", "2", "17"]


async def test_a_conversation_is_exported_whole(make_services, tmp_path):
    services, files = make_services(), {"t.csv": "city,fare\nHull,£3.50\nYork,£4.25\n"}
    plan = plan_of(step("fares", "SELECT sum(fare) FROM t"))
    first = await finished_run(services, tmp_path, "What is the total fare?", files, plan, keep=True)
    plan = plan_of(step("top_fare", "SELECT max(fare) FROM t"))
    second = await finished_run(services, tmp_path, "And the highest?", {}, plan, after=first.id)
    page = lxml.html.fromstring(await export(services, second.id, "html", timeout=30))
    shown = [each.text_content() for each in page.xpath("//main//h2 | //dd")]
    assert shown == ["What is the total fare?", "£7.75", "And the highest?", "£4.25"]


@pytest.mark.parametrize(("format", "cause"), [("docx", ", ".join(FORMATS)), ("pdf", "no run")])
async def test_what_is_unknown_is_named(make_services, format, cause):
    with pytest.raises(BadRequest, match=cause):
        await export(make_services(), "0" * 32, format, timeout=30)


@pytest.mark.slow
async def test_the_notebook_gives_the_same_answers(make_services, tmp_path):
    from nbclient import NotebookClient

    spread = step("spread", "km = table('trips')['km']\nresult = float(km.max() - km.min())", "stats")
    bars = step("bars", "FROM cities", "chart", chart={"kind": "bar", "x": "city", "y": "fare"})
    outputs = {"top": "string", "cities": "json", "spread": "number", "bars": "data_uri"}
    services = make_services()
    run = await finished_run(services, tmp_path, "Fares.", plan=plan_of(bars, *PLAN["steps"], spread, outputs=outputs))
    notebook = nbformat.reads((await export(services, run.id, "ipynb", timeout=30)).decode(), 4)
    notebook.cells.append(nbformat.v4.new_code_cell("import json; print(json.dumps(result.answer))"))
    await NotebookClient(notebook, resources={"metadata": {"path": tmp_path / "given"}}).async_execute()
    again = json.loads(notebook.cells[-1].outputs[0].text)
    assert again.pop("bars").startswith("data:image/png")
    assert again == {name: run.record.answer[name] for name in ("top", "cities", "spread")}
    shown = [cell.outputs[0].data["text/plain"] for cell in notebook.cells if cell.source.startswith("steps[")]
    assert [word in text for word, text in zip(["Leeds", "York", "13", "(image)"], shown, strict=True)] == [True] * 4
