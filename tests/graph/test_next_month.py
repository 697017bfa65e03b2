"""The project file, and plans that run again on next month's files."""

import json
import tomllib
from pathlib import Path

import pytest

from analyst.agent.errors import BadRequest
from analyst.agent.job import Job
from analyst.agent.project import parse_project
from tests.formats.test_stored_formats import holds
from tests.support.runs import TRIPS, finished_run, plan_of, step

SAMPLE = Path(__file__).parents[1] / "formats/project-1.toml"
BOTH = "1. What is the total fare?\n2. What is the total km?"


@pytest.fixture
def ask(make_services, tmp_path):
    async def ask(question, files=None, after_record=None, settings=None, **options):
        plan = json.loads(after_record.plan.to_json()) if after_record else None
        return (await finished_run(make_services(**settings or {}), tmp_path, question, files, plan, **options)).record

    return ask


def test_a_stored_project_opens_whole_and_its_password_comes_from_the_environment(monkeypatch):
    project = parse_project(SAMPLE.read_bytes())
    assert holds(project.model_dump(), tomllib.loads(SAMPLE.read_text()))
    with pytest.raises(BadRequest, match=r"databases\.depot\.url_env.*DEPOT_DATABASE_URL"):
        project.applied_to(Job("?"))
    monkeypatch.setenv("DEPOT_DATABASE_URL", "postgresql://ann:secret@127.0.0.1/depot")
    job = project.applied_to(Job("?"))
    assert "secret" in job.databases["depot"] and "secret" not in repr(job)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[metrics.a]\ntable = 't'", "metrics.a.sql"),
        ("[metrics.a]\ntable = 't'\nsql = 'sum(x); DROP TABLE t'", "metrics.a.sql: it must be one SQL expression"),
        ("[files.'a.csv']\ndates = 'british'", "files.a.csv.dates"),
        ("note = 'x'", "note: there is no such key"),
        ("notes = ", "line 1|end of document"),
        ("[databases.a]\nurl_env = 'HOME'", "only the server's operator"),
        ("[files.'/srv/a.csv']", "not a path of the server"),
    ],
)
def test_a_mistake_is_reported_with_its_key(text, cause):
    with pytest.raises(BadRequest, match=cause):
        parse_project(text.encode(), posted=True)


async def test_the_model_gets_the_notes_and_the_evidence_names_the_definition(ask, scripted, monkeypatch):
    monkeypatch.setenv("DEPOT_DATABASE_URL", "unused")
    job = parse_project(SAMPLE.read_bytes()).applied_to(Job("?"))
    scripted.script(plan_of(step("long", "SELECT SUM(t.fare) FILTER (WHERE t.km > 5) FROM trips t")))
    settings = {"openai_base_url": scripted.url}
    record = await ask("What are the long fares?", settings=settings, notes=job.notes, metrics=job.metrics)
    assert record.answer == {"long": 69.75} and "long_fares is as the project defines it" in record.assumptions[0]
    assert "in pounds" in scripted.requests[0].user and "FILTER (km > 5)" in scripted.requests[0].user


async def test_under_another_question_a_plan_says_what_it_does_answer(ask):
    first = await ask(BOTH)
    assert (await ask(BOTH.lower(), after_record=first)).warnings == []
    other = await ask("1. What is the average fare?\n2. How many trips are there?", after_record=first)
    assert other.answers[0].question == "What is the total fare?" and "What is the total km?" in other.warnings[0]


async def test_a_plan_remembers_the_order_of_its_dates(ask):
    first = await ask("What is the latest day?", {"week1.csv": "day,n\n24/03/2025,1\n28/03/2025,2\n"})
    later = await ask(first.question, {"week2.csv": "day,n\n01/04/2025,1\n05/04/2025,2\n"}, first)
    assert (first.answer, later.answer) == ("2025-03-28", "2025-04-05")


@pytest.mark.parametrize("months", [["jan"], ["jan", "feb"]])
async def test_on_a_folder_a_plan_takes_in_the_new_file(ask, months):
    def folder(names):
        return {f"trips/{name}.csv": TRIPS.replace("2025", str(2020 + at)) for at, name in enumerate(names)}

    first = await ask("What is the total km?", folder(months))
    assert (await ask(first.question, folder([*months, "mar"]), first)).answer == first.answer + 38
    later = await ask(first.question, folder(months) | {"trips/mar.csv": TRIPS.replace("km", "miles")}, first)
    assert later.answer == first.answer and "trips/mar.csv is left out" in later.warnings[0]


async def test_a_renamed_column_of_a_renamed_file_is_named_and_the_rest_is_answered(ask):
    later = await ask(BOTH, {"rides_feb.csv": TRIPS.replace("fare", "price")}, await ask(BOTH))
    assert later.answer == [None, 38] and "fare" in later.answers[0].reason
    assert "the column fare is gone" in " ".join(later.warnings)
