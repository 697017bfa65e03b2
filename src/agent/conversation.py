"""What a run leaves for a follow-up: its data as it was read, and the turns so far. This is a stored format."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel

from analyst.agent.errors import BadRequest
from analyst.agent.plan import Parameters, Plan, Step
from analyst.tools.catalog import Attachment, Catalog

KEPT_VERSION = 1
MOST_TURNS = 20


class KeptStep(BaseModel):
    step: Step
    shown: str = ""
    """The start of its result, as a model is shown it."""
    table: Path | None = None
    """Its whole result, where that is a table and the data has not changed since."""
    sources: list[str] = []
    warnings: list[str] = []


class Turn(BaseModel):
    run: str
    question: str
    steps: list[KeptStep] = []
    parameters: Parameters = {}


class Kept(BaseModel):
    version: int = KEPT_VERSION
    catalog: Catalog
    attachments: list[Attachment]
    stamps: dict[str, tuple[int, int]] = {}
    """For each file of this machine, by name: its size and time of change when it was read."""
    dropped: list[str] = []
    """Uploads that were too large to keep beside their tables."""
    notes: str = ""
    turns: list[Turn]

    @classmethod
    def parse(cls, text: bytes) -> Self:
        fields = json.loads(text)
        if fields.get("version") != KEPT_VERSION:
            raise BadRequest(f"That run's data has format version {fields.get('version')!r}. Upgrade this release.")
        return cls.model_validate(fields)

    def moved(self, move: Callable[[Path], Path]) -> Self:
        """A copy with `move` applied to every path but those of the user's own files."""
        kept = self.model_copy(deep=True)
        catalog = kept.catalog
        holders: list[Any] = [*catalog.tables, *catalog.documents, *catalog.pictures]
        holders += [file for file in kept.attachments if file.name not in {*kept.stamps, *kept.dropped}]
        holders += [step for turn in kept.turns for step in turn.steps]
        for holder in holders:
            for name, value in list(holder):
                if isinstance(value, Path):
                    setattr(holder, name, move(value))
        return kept

    def tables_only(self) -> Self:
        """Without the uploads themselves, and the results that a step can give again."""
        uploads = [file.name for file in self.attachments if file.name not in self.stamps]
        return self.model_copy(update={"dropped": uploads, "turns": without_results(self.turns)})

    def changed_files(self) -> list[str]:
        """Blocks on the disk."""
        local = [file for file in self.attachments if file.name in self.stamps]
        return [file.name for file in local if stamp(file.path) != self.stamps[file.name]]


def stamp(path: Path) -> tuple[int, int]:
    try:
        status = path.stat()
    except OSError:
        return 0, 0
    return status.st_size, status.st_mtime_ns


def without_results(turns: list[Turn]) -> list[Turn]:
    """So that their steps run again, on the data as it then is."""
    return [
        turn.model_copy(update={"steps": [kept.model_copy(update={"table": None}) for kept in turn.steps]})
        for turn in turns
    ]


def earlier_steps(turns: list[Turn]) -> dict[str, KeptStep]:
    """The steps that a follow-up can build on. Once an id is used anew, all that stood on the old one is out."""
    known: dict[str, KeptStep] = {}
    for turn in turns:
        new = {kept.step.id: kept for kept in turn.steps}
        replaced = {name for name, kept in new.items() if name in known and known[name].step != kept.step}
        before = Plan(shape="value", steps=[kept.step for kept in known.values()], outputs=[])
        known = {name: kept for name, kept in known.items() if replaced.isdisjoint(before.lineage(name))} | new
    return known
