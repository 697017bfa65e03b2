"""What users have stored opens, whole, in every later release. The samples here are never edited: add new ones."""

import json
import os
import shutil
from pathlib import Path

import pytest

from analyst.agent.errors import BadRequest
from analyst.agent.plan import PLAN_VERSION, parse_plan
from analyst.agent.record import RECORD_VERSION, parse_record
from analyst.agent.store import Store
from tests.support.runs import finished_run
from tests.support.service import serving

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


@pytest.mark.parametrize("sample", sorted(HERE.glob("run-*")), ids=lambda path: path.name)
async def test_a_stored_run_is_served_exported_and_run_again_on_what_it_kept(sample, make_services):
    stored, services = json.loads((sample / "record.json").read_text()), make_services()
    shutil.copytree(sample, services.store.folder / stored["id"], copy_function=shutil.copy)
    os.utime(services.store.folder / stored["id"])
    url = f"/runs/{stored['id']}"
    async with serving(services) as service:
        get = service.client.get
        assert holds((await get(url)).json(), stored)
        for path in (sample / "artefacts").iterdir():
            assert (await get(f"{url}/artefacts/{path.name}")).content.endswith(path.read_bytes())
        assert "89.5" in (await get(f"{url}/export/html")).text
        assert (await get(f"{url}/conversation")).json()["runs"][0]["can_rerun"]
        again = await service.client.post(f"{url}/rerun", content=(await get(f"{url}/plan")).content)
        assert (await service.finished(again.json()["url"]))["answer"] == stored["answer"]
        if (sample / "data.json").exists():
            assert (await service.ask("What is the total km?", after=stored["id"])).json() == 38


def test_a_newer_record_is_refused_by_name():
    with pytest.raises(BadRequest, match="format version 99"):
        parse_record('{"version": 99}')
