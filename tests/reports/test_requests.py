"""Requests that ask for a report, or name such a file."""

import io

import lxml.html
import openpyxl
import pytest
from pypdfium2 import PdfDocument

from analyst.agent.artefacts import written_files
from analyst.agent.file_rules import UNWRITABLE
from tests.support.runs import finished_run, plan_of, step

CITIES = step(
    "cities",
    "SELECT city, sum(fare) AS fare, sum(fare) / sum(sum(fare)) OVER () AS share FROM trips GROUP BY 1 ORDER BY 2 DESC",
    reading="Fares by city",
)
TEXT = "# Fares <script>\n\n{{cities[0].city}} took the most, {{cities[0].fare:,.2f}}. ![x](http://x/x.png)"


@pytest.fixture
def ask(make_services, scripted, tmp_path):
    async def ask(request, *replies):
        scripted.script(*replies)
        return await finished_run(make_services(openai_base_url=scripted.url), tmp_path, request, effort="quick")

    return ask


async def test_the_model_gives_the_content_and_never_the_markup(ask, scripted):
    bars = step("bars", "FROM cities", "chart", chart={"kind": "bar", "x": "city", "y": "fare"})
    outputs = {f"report.{ending}": ("file", "text") for ending in ("html", "pdf", "xlsx", "ipynb")}
    plan = plan_of(CITIES, bars, step("text", "Where fares come from.", "write"), shape="files", outputs=outputs)
    run = await ask("A one-page report with charts for my manager, in every format.", plan, {"text": TEXT})
    files = written_files(run.state)
    assert (run.record.status, list(files)) == ("complete", list(outputs))
    page = lxml.html.fromstring(files["report.html"])
    assert (page.findtext(".//h1"), page.findall(".//script"), len(page.findall(".//img"))) == ("Fares <script>", [], 1)
    assert "sum(fare)" in page.get_element_by_id(page.xpath("//a[text()='38.75']/@href")[0][1:]).text_content()
    assert run.record.answer["files"]["report.pdf"].startswith("data:application/pdf;base64,JVBER")
    pdf = PdfDocument(files["report.pdf"])
    assert len(pdf) == 1 and b"sum(fare)" in bytes(pdf.get_attachment(0).get_data())
    assert "never write markup" in scripted.requests[0].system
    book = openpyxl.load_workbook(io.BytesIO(files["report.xlsx"]))
    assert (book.sheetnames, len(book["Fares by city"]._charts)) == (["Summary", "Fares by city", "Programs"], 1)
    assert b"38.75" in files["report.ipynb"]


@pytest.mark.slow
async def test_a_notebook_that_was_asked_for_gives_its_text_again_with_no_model(ask, tmp_path):
    import nbformat
    from nbclient import NotebookClient

    plan = plan_of(CITIES, step("text", "Fares.", "write"), shape="files", outputs={"a.ipynb": ("file", "text")})
    run = await ask("Write out/a.ipynb, on fares.", plan, {"text": TEXT})
    notebook = nbformat.reads(written_files(run.state)["a.ipynb"].decode(), 4)
    notebook.cells.append(nbformat.v4.new_code_cell("print(result.answer)"))
    await NotebookClient(notebook, resources={"metadata": {"path": tmp_path / "given"}}).async_execute()
    assert "took the most, 38.75" in notebook.cells[-1].outputs[0].text


async def test_a_program_that_writes_markup_is_sent_back(ask):
    marked_up = step("cities", "SELECT '<ul><li>' || string_agg(city, '<li>') FROM trips")
    run = await ask(
        "Write out/a.html.", plan_of(marked_up, shape="files", outputs={"a.html": ("file", "cities")}), CITIES
    )
    assert lxml.html.fromstring(written_files(run.state)["a.html"]).xpath("//tr/td[1]/text()") == [
        "York",
        "Hull",
        "Leeds",
    ]


async def test_formatting_is_done_or_warned_of(ask):
    request = "Write out/a.xlsx with fares in euros, share as a percentage, a bar chart, and conditional formatting."
    run = await ask(request, plan_of(CITIES, shape="files", outputs={"a.xlsx": ("file", "cities")}))
    sheet = openpyxl.load_workbook(io.BytesIO(written_files(run.state)["a.xlsx"])).active
    assert ([cell.number_format for cell in sheet[2]], len(sheet._charts)) == (
        ["General", '"€"#,##0.00', "#,##0.0%"],
        1,
    )
    assert ["colours by value" in text for text in run.record.all_warnings] == [True]


@pytest.mark.parametrize(
    "request_",
    [
        "Write out/fares.docx.",
        "Which city took most? Save it as fares.pptx.",
        "Make me a short PowerPoint of the fares.",
    ],
)
async def test_a_format_that_cannot_be_written_costs_no_call(ask, scripted, request_):
    record = (await ask(request_)).record
    assert (record.status, record.answers[0].reason, scripted.requests) == ("failed", UNWRITABLE, [])


async def test_the_other_files_are_still_written(ask, scripted):
    outputs = {"a.csv": ("file", "cities"), "a.parquet": ("file", "cities")}
    run = await ask("Write out/a.csv and out/a.parquet.", plan_of(CITIES, shape="files", outputs=outputs))
    assert (list(written_files(run.state)), run.record.answers[1].reason) == (["a.csv"], UNWRITABLE)
    assert len(scripted.requests) == 1
