import os
import subprocess
import sys
import time

import pytest

from analyst.agent.errors import UnknownRun
from analyst.agent.store import Store
from tests.support.runs import finished_run, plan_of, step

PLAN = plan_of(step("cities", "SELECT DISTINCT city FROM trips ORDER BY 1"), outputs={"cities": "json"})


async def test_a_run_leaves_its_record_and_no_scratch_folder(make_services, tmp_path):
    services = make_services()
    run = await finished_run(services, tmp_path, "Which cities?", plan=PLAN)
    assert services.store.load(run.id) == run.record
    assert services.store.artefact(run.id, "cities.csv").read_text() == "city\nHull\nLeeds\nYork\n"
    assert services.store.artefact(run.id, "../record.json") is None
    assert not run.state.folder.exists()


async def test_a_store_that_cannot_be_written_costs_only_the_record(make_services, tmp_path):
    (tmp_path / "taken").write_text("a file where the folder should be")
    services = make_services(home=tmp_path / "taken")
    run = await finished_run(services, tmp_path, "Which cities?", plan=PLAN)
    assert run.record.status == "complete" and services.store.load(run.id) is None


BEGIN_AND_WAIT = """
import datetime, pathlib, sys
from analyst.agent.record import Record
from analyst.agent.store import Store
record = Record(id="a" * 32, created=datetime.datetime.now(), question="?", deadline=1)
Store(pathlib.Path(sys.argv[1]), 1, 1).begin(record)
print(flush=True)
sys.stdin.read()
"""


def test_a_killed_run_says_that_it_was_interrupted(tmp_path):
    store = Store(tmp_path, 1, 1)
    command = [sys.executable, "-c", BEGIN_AND_WAIT, tmp_path]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        assert store.load("a" * 32).status == "running"
        process.kill()
    assert store.load("a" * 32).status == "interrupted"


def test_records_expire_by_age_and_by_total_size(tmp_path):
    for letter, hours in {"a": 0, "b": 1, "c": 2, "d": 30}.items():
        folder = tmp_path / (letter * 32)
        folder.mkdir()
        (folder / "record.json").write_bytes(b"x" * 400_000)
        os.utime(folder, (time.time() - hours * 3600,) * 2)
    with pytest.raises(UnknownRun, match="expired"):
        Store(tmp_path, keep_days=1, keep_mb=100).earlier("d" * 32)
    assert [name[0] for name in Store(tmp_path, 1, 1).ids()] == ["a", "b", "c"]
    Store(tmp_path, keep_days=1, keep_mb=1).expire()
    assert [name[0] for name in Store(tmp_path, 1, 1).ids()] == ["a", "b"]
