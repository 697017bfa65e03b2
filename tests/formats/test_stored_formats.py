"""What users have stored opens, whole, in every later release. The samples here are never edited: add new ones."""

import json
import shutil
from pathlib import Path

import pytest

from analyst.agent.errors import BadRequest
from analyst.agent.plan import PLAN_VERSION, parse_plan
from analyst.agent.record import RECORD_VERSION, parse_record
from analyst.agent.store import Store
from tests.support.runs import finished_run

HERE = Path(__file__).parent


def holds(opened, stored):
    """A later release may add fields. It may lose or change none."""
    if isinstance(stored, dict):
        return all(key in opened and holds(opened[key], value) for key, value in stored.items())
    if isinstance(stored, list):
        return len(opened) == len(stored) and all(map(holds, opened, stored))
    return opened == stored


@pytest.mark.parametrize("version", range(1, PLAN_VERSION + 1))
async def test_a_saved_plan_opens_whole_and_runs(version, make_services, tmp_path):
    text = (HERE / f"plan-{version}.json").read_text()
    plan = parse_plan(text, 100)
    assert holds(json.loads(plan.to_json()), json.loads(text))
    answer = (await finished_run(make_services(), tmp_path, "Report.", plan=plan, offline=True)).record.answer
    assert (answer["top"], answer["spread"], answer["tips"]) == ("York", 13, None)
    assert answer["bars"].startswith("data:image/png;base64,")


@pytest.mark.parametrize("version", range(1, RECORD_VERSION + 1))
def test_a_stored_record_opens_whole(version, tmp_path):
    sample = HERE / f"record-{version}.json"
    stored = json.loads(sample.read_text())
    (tmp_path / stored["id"]).mkdir()
    shutil.copy(sample, tmp_path / stored["id"] / "record.json")
    assert holds(Store(tmp_path, 1, 1).load(stored["id"]).model_dump(mode="json"), stored)


def test_a_newer_record_is_refused_by_name():
    with pytest.raises(BadRequest, match="format version 99"):
        parse_record('{"version": 99}')
