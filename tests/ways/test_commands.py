import os
import pty
import re
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from analyst.agent.errors import BadRequest
from analyst.agent.project import Project, parse_project
from analyst.api.cli import doctor
from analyst.api.cli.init import run_init
from analyst.api.cli.setup import attempt
from analyst.api.local.profile import profile_sources
from tests.support.model_server import FAULTS
from tests.support.runs import TRIPS, finished_run, plan_of, step
from tests.support.site import Site


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["ask", "Rows?", "absent.csv"], "absent.csv: No such file"),
        (["ask", "Rows?", "x" * 5000], "too long"),
        (["ask", "Rows?", "https://example.org/a.csv"], "Name it in the question"),
        (["ask", "Rows?", "empty"], "holds no files"),
        (["ask", "qestions.txt", "trips.csv"], "questions qestions.txt: No such file"),
        (["ask", "trips.csv", "Rows?"], "is data, not questions"),
        (["ask", "binary.txt"], "not text"),
        (["ask", " "], "empty"),
        (["ask", "Rows? " * 40_000], "the limit is"),
        (["ask", "Rows?", "--plan", "absent.json"], "the plan absent.json"),
        (["ask", "Rows?", "--plan", "trips.csv"], "plan is not valid JSON"),
        (["ask", "Rows?", "--schema", "empty"], "the schema empty"),
        (["ask", "Rows?", "--schema", "binary.txt"], "schema is not valid JSON"),
        (["ask", "Rows?", "--deadline", "0"], "deadline must be"),
        (["ask", "Rows?", "--deadline", "soon"], "--deadline"),
        (["ask", "Rows?", "--missing", "zero"], "--missing"),
        (["ask", "Rows?", "--workspace", "empty"], "no input folder"),
        (["ask", "Rows?", "--effort", "high"], "--effort"),
        (["ask", "Rows?", "--after", "last"], "There is no run 'last'"),
        (["ask", "Rows?", "--after", ""], "There is no run ''"),
        (["ask", "Rows?", "--set", "month"], "as in month=2025-04"),
        (["ask", "Rows?", "--set", "month=2025-04"], "no parameter 'month'"),
        (["ask", "Rows?", "--project", "trips.csv"], "not valid TOML"),
        (["ask", "postgresql://ann:s3cret@127.0.0.1/shop", "Rows?"], "is data, not questions"),
        (["ask", "Rows?", "mssql://ann:s3cret@127.0.0.1/shop"], "postgresql:// or mysql://"),
        (["ask", "Rows?", "--plan", "mysql://ann:s3cret@127.0.0.1/shop"], "Cannot read the plan"),
        (["show", "last", "mysql://ann:s3cret@127.0.0.1/shop"], "extra argument"),
        (["export", "last", "--to", "a.docx"], ".html, .pdf, .xlsx, .ipynb"),
        (["export", "last", "--to", "a.html"], "There is no run"),
        (["init", "trips.csv", "--project", "binary.txt"], "Give --force"),
        (["ask"], "Missing argument"),
        (["profile", "ftp://example.org/a.csv"], "cannot be fetched"),
        (["profile", "absent\x1b[2J.csv"], "absent\\u001b[2J.csv"),
        (["show", "last"], "There is no run"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_bad_input_gets_one_line(command, arguments, said):
    Path("empty").mkdir()
    Path("binary.txt").write_bytes(b"\0\xff\x01")
    status, out, err = command(*arguments)
    assert (status, out, err.count("\n")) == (2, "", 1) and said in err and len(err) < 400 and "s3cret" not in err


@pytest.mark.parametrize("arguments", [["ask", "Rows?"], ["serve"], ["doctor"]])
def test_a_bad_setting_is_named(command, monkeypatch, arguments):
    monkeypatch.setenv("ANALYST_MEMORY_MB", "plenty")
    status, _, err = command(*arguments)
    assert status == 2 and err.startswith("analyst: ANALYST_MEMORY_MB is not valid") and err.count("\n") == 1


def test_show_refuses_an_ambiguous_id_and_a_damaged_record(command):
    for run_id in ("a" * 32, "a" * 31 + "b"):
        Path("home/runs", run_id).mkdir(parents=True)
        Path("home/runs", run_id, "record.json").write_text("{")
    assert "2 runs start with" in command("show", "aaa")[2]
    assert "damaged" in command("show", "a" * 32)[2]


def test_version(command):
    status, out, _ = command("--version")
    assert status == 0 and out.split()[0] == "analyst" and out.split()[1][0].isdigit()


def test_help_imports_nothing_heavy(program):
    done = subprocess.run([sys.executable, "-X", "importtime", *program[1:], "--help"], capture_output=True, text=True)
    imported = {line.rpartition("|")[2].strip().partition(".")[0] for line in done.stderr.splitlines()}
    assert done.returncode == 0 and "doctor" in done.stdout and "typer" in imported
    assert not imported & {"langgraph", "duckdb", "pandas", "fastapi"}


@pytest.mark.slow
def test_ctrl_c_on_a_terminal_leaves_nothing_behind(here, program, saved):
    endless = step("n", "SELECT sum(a.range * b.range) FROM range(9999999) a, range(9999999) b", reading="[red]Slow")
    (here / "tmp").mkdir()
    screen, side = pty.openpty()
    arguments = [*program, "ask", "Sum?", "trips.csv", "--plan", saved(plan_of(endless))]
    environment = os.environ | {"TMPDIR": str(here / "tmp"), "TERM": "xterm"}

    def as_in_the_foreground():
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    with subprocess.Popen(arguments, stdout=side, stderr=side, env=environment, preexec_fn=as_in_the_foreground) as run:
        os.close(side)
        shown = b""
        while b"[red]Slow" not in shown:
            shown += os.read(screen, 4096)
        children = psutil.Process(run.pid).children(recursive=True)
        run.send_signal(signal.SIGINT)
        with suppress(OSError):
            while more := os.read(screen, 4096):
                shown += more
    os.close(screen)
    assert (
        run.returncode == 130 and b"Traceback" not in shown and shown.rindex(b"\x1b[?25h") > shown.rindex(b"\x1b[?25l")
    )
    assert children and not psutil.wait_procs(children, timeout=20)[1] and not list((here / "tmp").iterdir())


def test_a_closed_pipe_is_quiet(program):
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([*program, "--version"], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (141, b"")


async def test_the_profile_is_what_the_planner_is_sent(here, make_services, scripted):
    scripted.fault = FAULTS["bad_key"]
    services, question = make_services(openai_base_url=scripted.url), "What did Leeds take?"
    (here / "memo.md").write_text("Fares are net.")
    assert "Fares are net." in (await profile_sources(services, ["memo.md"])).text
    found = await profile_sources(services, ["trips.csv"], question)
    assert found.complete and "Leeds" in found.text and not scripted.requests
    await finished_run(services, here, question)
    assert found.text in scripted.requests[0].user


async def test_a_profile_takes_urls_and_names_what_it_could_not_read(here, make_services):
    with Site() as site:
        site.add("/a.csv", TRIPS, type="text/csv")
        services = make_services(allow_hosts=[site.host])
        found = await profile_sources(services, [site.url("/a.csv"), site.url("/gone")])
    assert not found.complete and "page1_table1" in found.text and "404" in found.text
    with pytest.raises(BadRequest):
        await profile_sources(services, ["absent.csv"])


async def test_the_doctor_calls_the_model_and_never_shows_its_key(make_services, scripted, capsys, monkeypatch):
    key = "sk-" + "s3cret" * 5
    monkeypatch.delitem(doctor.CHECKS, "sandbox")
    services = make_services(openai_base_url=scripted.url, openai_api_key=key)
    scripted.script({"word": "ready"})
    assert await doctor.run_doctor(services) == 0
    assert "ok     model" in (out := capsys.readouterr().out) and "Run `analyst setup`" in out
    scripted.fault = FAULTS["bad_key"]
    assert await doctor.run_doctor(services) == 1
    assert "FAILED model" in (out := capsys.readouterr().out) and "OPENAI_API_KEY" in out and "s3cret" not in out


async def test_the_doctor_tries_the_sandbox_the_browser_and_the_data_folder(here, make_services):
    services = make_services(home=here / "trips.csv", chromium="false")
    assert (await doctor.check_sandbox(services)).state == ("absent" if services.workers.sandbox_problem() else "ok")
    for check, remedy in ((doctor.check_home, "ANALYST_HOME"), (doctor.check_browser, "--headless")):
        finding = await check(services)
        assert finding.state == "FAILED" and remedy in finding.remedy


async def test_the_doctor_reads_the_project_and_looks_for_the_trained_reader(here, make_services):
    services = make_services()
    assert "make setup-reader" in (await doctor.check_reader(services)).remedy
    assert (await doctor.check_project(services)).state == "absent"
    Path("analyst.toml").write_text('[databases.shop]\nurl_env = "NO_SUCH_URL"')
    assert "NO_SUCH_URL is not set" in (finding := await doctor.check_project(services)).text
    assert finding.state == "FAILED"


async def test_init_writes_a_project_whose_every_guess_can_be_switched_on(here, make_services):
    Path('o"dd\n[x].csv').write_text('when,"net ""£""\x1b",who\n13/01/2025,1.5,Zebedee\n02/03/2025,2.5,Zebedee\n')
    Path("analyst.toml").write_text("broken")
    assert await run_init(make_services(), ["trips.csv", 'o"dd\n[x].csv'], Path("analyst.toml"), force=True) == 0
    text = Path("analyst.toml").read_text()
    assert parse_project(text.encode()) == Project() and "Zebedee" not in text
    project = parse_project(re.sub(r"(?m)^# (?=\[|\w+ = )", "", text).encode())
    assert project.metrics["trips_total_fare"].sql == 'sum("fare")'
    assert project.files['o"dd\n[x].csv'].dates == "day-first"


def test_setup_survives_a_failed_download(command, monkeypatch):
    def unreachable():
        raise OSError("no route")

    monkeypatch.setattr("analyst.api.cli.setup.download_encoding", unreachable)
    status, out, _ = command("setup", "--no-embeddings")
    assert status == 0 and "no route" in out and "Token counts are estimated" in out
    monkeypatch.setenv("ANALYST_SETUP_TOKENIZER", "false")
    assert command("setup", "--no-embeddings") == (0, "", "")


def test_a_download_is_bounded_in_time():
    assert attempt(lambda: time.sleep(600), 0.1) == "no end after 0.1 s"
    assert attempt(lambda: None, 60) is None
