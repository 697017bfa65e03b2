"""Quirks on disk. The samples are never edited: add one for each new version."""

import json
import shutil
from datetime import timedelta
from pathlib import Path

import pytest

from analyst.agent.model import memory
from analyst.agent.model.memory import QUIRKS_VERSION, QuirkMemory
from analyst.agent.model.quirks import Quirk

SCOPE = "https://models.example/v1  "
LEARNED = {Quirk.NO_TEMPERATURE, Quirk.OTHER_LIMIT_NAME}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "home" / "model-quirks.json"


@pytest.mark.parametrize("version", range(1, QUIRKS_VERSION + 1))
def test_a_stored_sample_opens_until_it_is_old(version, tmp_path, monkeypatch):
    path = Path(shutil.copy(Path(__file__).parent / f"model-quirks-{version}.json", tmp_path))
    assert QuirkMemory(path, SCOPE).of("first") == set()
    monkeypatch.setattr(memory, "KEPT_FOR", timedelta.max)
    assert QuirkMemory(path, SCOPE).of("first") == LEARNED


def test_processes_add_to_one_file_and_blindness_stays_out_of_it(path):
    one, other = QuirkMemory(path, SCOPE), QuirkMemory(path, "elsewhere")
    one.add("first", LEARNED | {Quirk.NO_IMAGES})
    other.add("first", {Quirk.NO_LIMIT})
    assert Quirk.NO_IMAGES in one.of("first")
    assert [QuirkMemory(path, SCOPE).of(model) for model in ("first", "second")] == [LEARNED, set()]
    assert "example" not in path.read_text()


@pytest.mark.parametrize(("text", "kept"), [("{", False), ("[]", False), ('{"version": 99}', True)])
def test_a_damaged_file_is_replaced_and_a_newer_one_is_left(path, text, kept):
    path.parent.mkdir()
    path.write_text(text)
    QuirkMemory(path, SCOPE).add("first", LEARNED)
    assert json.loads(path.read_text())["version"] == (99 if kept else QUIRKS_VERSION)


def test_an_unwritable_home_costs_nothing(path):
    path.parent.touch()
    known = QuirkMemory(path, SCOPE)
    known.add("first", LEARNED)
    assert known.of("first") == LEARNED
