import gc
import json
import sys
import time
from pathlib import Path

import pytest

from analyst.api.cli.ask import run_ask
from analyst.api.cli.commands import run_command
from analyst.api.local.request import Request, Source
from tests.support.runs import TRIPS


@pytest.fixture
def here(tmp_path, monkeypatch):
    """A working folder that holds trips.csv, and whose `home` takes the records."""
    (tmp_path / "trips.csv").write_text(TRIPS)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("ANALYST_HOME", str(tmp_path / "home"))
    return tmp_path


@pytest.fixture
def command(here, capsys):
    """Runs the command in this process, and gives its status, its output and its remarks."""

    def run(*arguments):
        status = run_command(list(arguments), time.monotonic())
        return status, *capsys.readouterr()

    thresholds = gc.get_threshold()
    yield run
    gc.set_threshold(*thresholds)


@pytest.fixture
def ask(here, make_services, capsys):
    """`analyst ask` on the shared workers."""

    async def run(question, files=("trips.csv",), *, save_plan=None, settings=None, started=None, **options):
        request = Request(question, started or time.monotonic(), [Source(path) for path in files], **options)
        status = await run_ask(make_services(**settings or {}), request, save_plan)
        return status, *capsys.readouterr()

    return run


@pytest.fixture
def saved(here):
    def save(plan):
        (here / "plan.json").write_text(json.dumps(plan))
        return Path("plan.json")

    return save


@pytest.fixture
def program():
    return [sys.executable, "-c", "from analyst.api.cli import main; main()"]
