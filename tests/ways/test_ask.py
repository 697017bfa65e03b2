import io
import json
import sys
import threading
import time
from pathlib import Path

import pytest

from analyst.agent.errors import BadRequest
from analyst.api.cli.show import show_run
from analyst.api.local.request import Request, Source
from analyst.api.local.runs import Runs
from tests.support.runs import TRIPS, plan_of, step
from tests.support.site import Site

TOTAL = "What is the total fare?"
BARS = step(
    "bars",
    "SELECT city, sum(fare) AS fare FROM trips GROUP BY 1",
    "chart",
    chart={"kind": "bar", "x": "city", "y": "fare"},
)
REPORT = plan_of(step("rows", "SELECT city FROM trips LIMIT 1"), shape="files", outputs={"a.csv": ("file", "rows")})


@pytest.fixture
def terminal(monkeypatch):
    monkeypatch.setattr("analyst.api.cli.ask.is_terminal", lambda: True)
    monkeypatch.setattr("analyst.api.cli.terminal.is_terminal", lambda: True)


async def test_the_answer_is_alone_on_stdout_and_its_plan_and_evidence_are_kept(ask, capsys):
    status, out, err = await ask(TOTAL, save_plan=Path("plans/total.json"))
    assert (status, out) == (0, "89.5\n")
    assert "read trips (5 rows)" in err and "total fare" in err and "\x1b" not in err
    run_id = err.splitlines()[-1].split()[1]

    show_run(run_id[:6], as_json=False)
    shown = capsys.readouterr().out
    assert "89.5" in shown and 'sum("fare")' in shown and "trips: 5 rows, 4 columns" in shown
    show_run("last", as_json=True)
    assert json.loads(capsys.readouterr().out)["id"] == run_id

    Path("trips.csv").write_text(TRIPS + "2025-03-06,York,10.50,3\n")
    assert (await ask(TOTAL, plan=Path("plans/total.json")))[:2] == (0, "100\n")


async def test_a_follow_up_adds_a_file_and_says_what_has_changed_or_was_not_kept(ask):
    await ask(TOTAL)
    Path("trips.csv").write_text(TRIPS + "2025-03-06,York,10.50,3\n")
    Path("zones.csv").write_text("city,zone\nLeeds,1\nYork,2\nHull,2\n")
    plan = plan_of(step("n", "SELECT sum(fare) FROM trips JOIN zones USING (city) WHERE zone = 2"), shape="value")
    status, out, err = await ask("And zone 2?", files=["zones.csv"], after="last", plan=plan, keep=False)
    assert (status, out) == (0, "69.75\n") and "trips.csv has changed" in err
    with pytest.raises(BadRequest, match="not kept"):
        await ask(TOTAL, files=(), after=err.splitlines()[-1].split()[1][:8])


async def test_looks_and_reviews_are_told_and_a_follow_up_sees_the_turn(ask, scripted):
    settings, plan = {"openai_base_url": scripted.url}, plan_of(step("n", "SELECT sum(km) FROM trips"), shape="value")
    look = {"shape": "value", "steps": [step("a", "SELECT DISTINCT city FROM trips", reading="Cities")], "outputs": []}
    scripted.script(look, plan, plan, plan)
    status, out, err = await ask("How far?", effort="thorough", settings=settings)
    assert (status, out) == (0, "38\n") and err.index("looked: Cities (3 rows)") < err.index("reviewing")
    assert (await ask("Again.", files=(), after="last", effort="quick", settings=settings))[:2] == (0, "38\n")
    assert len(scripted.requests) == 4 and "How far?" in scripted.requests[-1].text


async def test_the_project_is_the_given_one_else_the_settings_else_the_folders(ask):
    for name, hidden in {"analyst": "31.00", "set": "20.00", "given": "12.50"}.items():
        Path(f"{name}.toml").write_text(f'[files."trips*"]\nmissing = ["{hidden}"]')
    settings = {"project": "set.toml"}
    runs = [
        await ask(TOTAL),
        await ask(TOTAL, settings=settings),
        await ask(TOTAL, settings=settings, project=Path("given.toml")),
    ]
    assert [float(out) for _, out, _ in runs] == [58.5, 69.5, 77]


async def test_much_data_is_stored_after_the_reply_and_an_export_waits_for_that(here, make_services, monkeypatch):
    services, replied = make_services(), threading.Event()
    keep_data = services.store.keep_data
    monkeypatch.setattr(services.store, "keep_data", lambda *given: replied.wait(60) and keep_data(*given))
    monkeypatch.setattr("analyst.api.local.runs._STORED_AT_ONCE_BYTES", 0)
    async with Runs(services) as runs:
        run = (await runs.answer(Request(TOTAL, time.monotonic(), [Source("trips.csv")]))).record.id
        assert not services.store.load_data(run)
        replied.set()
        await runs.export("last", Path("Total.HTML"))
    assert "89.5" in Path("Total.HTML").read_text() and services.store.summary(run).kept


async def test_questions_come_from_standard_input(ask, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(TOTAL.encode("utf-16"))))
    assert (await ask("-"))[:2] == (0, "89.5\n")


async def test_a_text_too_long_to_be_a_path_is_a_question(ask, saved):
    plan = saved(plan_of(step("n", "SELECT count(*) FROM trips")))
    assert (await ask("Count the trips, please. " * 400, plan=plan))[:2] == (0, '{"n": 5}\n')


async def test_the_deadline_counts_from_the_start_and_a_shared_reason_is_said_once(ask):
    Path("old.json").write_text("kept")
    question = "Return a JSON object with keys:\n- `total_fare`: number\n- `top_city`: string"
    late = {"deadline": 5, "started": time.monotonic() - 6}
    status, out, err = await ask(question, missing="typed", save_plan=Path("old.json"), **late)
    assert (status, json.loads(out)) == (3, {"total_fare": 0, "top_city": ""})
    assert err.count("deadline of 5 s") == 1 and "no answer (total_fare, top_city)" in err
    assert "No plan was saved" in err and Path("old.json").read_text() == "kept"


async def test_offline_fetches_nothing(ask):
    with Site() as site:
        site.add("/a.csv", TRIPS, type="text/csv")
        question, settings = f"{TOTAL} See {site.url('/a.csv')}", {"allow_hosts": [site.host]}
        status, _, err = await ask(question, files=(), offline=True, settings=settings)
        assert status == 3 and "this run is offline" in err and not site.hits


async def test_deliverables_go_to_the_workspace_or_to_out(ask, saved):
    Path("task/in").mkdir(parents=True)
    Path("task/in/trips.csv").write_text(TRIPS)
    assert (await ask("Report.", files=(), workspace=Path("task"), plan=saved(REPORT)))[0] == 0
    assert Path("task/out/a.csv").read_text().split() == ["city", "Leeds"] and not Path("out").exists()
    assert "wrote out/a.csv" in (await ask("Report.", plan=saved(REPORT)))[2]


async def test_reports_reach_the_disk_as_their_own_bytes(ask, saved):
    starts = {"a.html": b"<!doctype html", "a.pdf": b"%pdf", "a.xlsx": b"pk"}
    plan = plan_of(step("rows", "FROM trips"), shape="files", outputs=dict.fromkeys(starts, ("file", "rows")))
    assert (await ask("Report.", plan=saved(plan)))[0] == 0
    assert all(Path("out", name).read_bytes().lower().startswith(start) for name, start in starts.items())


async def test_failing_to_write_does_not_lose_the_answer(ask, saved):
    Path("out").write_text("in the way")
    status, out, err = await ask(
        "Report.", plan=saved(REPORT), save_plan=Path("out/plan.json"), settings={"home": Path("out/home")}
    )
    assert status == 2 and "Leeds" in json.loads(out)["files"]["a.csv"]
    assert "Cannot write to out:" in err and "Cannot write to out/plan.json:" in err
    assert "record could not be kept" in err


async def test_a_plan_is_never_saved_over_an_input(ask):
    status, out, err = await ask(TOTAL, save_plan=Path("trips.csv"))
    assert (status, out) == (2, "89.5\n") and "is an input" in err and Path("trips.csv").read_text() == TRIPS


async def test_a_terminal_gets_prose_as_lines(ask, saved, terminal):
    lines = step("text", "SELECT min(city) || chr(10) || max(city) FROM trips")
    assert (await ask("Tell.", plan=saved(plan_of(lines, shape="value", outputs={"text": "string"}))))[
        1
    ] == "Hull\nYork\n"


async def test_a_terminal_gets_an_images_name_and_no_commands(ask, saved, terminal):
    text = step("text", "SELECT chr(27) || '[2J' || chr(155) || min(city) FROM trips", reading="\x1b]0;x\x07[red]a")
    plan = saved(plan_of(BARS, text, outputs={"../up": ("png_base64", "bars"), "text": "string"}))
    status, out, err = await ask("Draw.", plan=plan)
    answer = json.loads(out)
    assert status == 0 and answer["text"] == "\x1b[2J\x9bHull"
    assert Path(answer["../up"]).parent == Path("out") and Path(answer["../up"]).read_bytes().startswith(b"\x89PNG")
    assert not {"\x1b", "\x9b", "\x07"} & set(out + err) and "[red]a" in err
