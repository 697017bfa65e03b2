import gc
import json
import sys
import time
from pathlib import Path

import pytest

from analyst.api.cli.commands import run_command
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
def saved(here):
    def save(plan):
        (here / "plan.json").write_text(json.dumps(plan))
        return Path("plan.json")

    return save


@pytest.fixture
def program():
    return [sys.executable, "-c", "from analyst.api.cli import main; main()"]
