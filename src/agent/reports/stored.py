"""A report from stored records and their artefacts. Runs in a worker."""

import datetime as dt
import re
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from analyst.agent.deliverables.conversion import as_decimal
from analyst.agent.deliverables.tables import csv_rows, inert
from analyst.agent.record import Preview, StepRecord, parse_record
from analyst.agent.reports.building import Material, build_report, write_report

_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d(?:T[\d:.+-]+)?")


def write_stored(job: dict[str, Any]) -> None:
    runs = [
        (parse_record((folder / "record.json").read_bytes()), partial(_material, folder / "artefacts"))
        for folder in map(Path, job["folders"])
    ]
    Path(job["target"]).write_bytes(write_report(build_report(runs), job["format"]))


def _material(folder: Path, step: StepRecord) -> Material:
    """Where an artefact was not kept, the record's own first rows stand in."""
    kept = {kind: folder / name for kind, name in step.artefacts.items() if (folder / name).is_file()}
    image = kept["image"].read_bytes() if "image" in kept else None
    if step.table is None:
        return Material(image=image)
    rows = _read_table(kept["table"], step.table) if "table" in kept else step.table.rows
    return Material(step.table.columns, rows, step.table.total_rows, image)


def _read_table(path: Path, preview: Preview) -> list[list[Any]]:
    _, *rows = csv_rows(path.read_bytes().decode())
    columns = [
        _typed(texts, [row[at] for row in preview.rows if row[at] is not None])
        for at, texts in enumerate(zip(*rows, strict=True))
    ]
    return list(map(list, zip(*columns, strict=True)))


def _typed(texts: Sequence[str], first: list[Any]) -> list[Any]:
    """A CSV has no types, but the record's first rows do: they tell the number 7 from the code "007"."""
    parse: Callable[[str], Any]
    if first and all(isinstance(cell, bool) for cell in first):
        parse = {"true": True, "false": False}.get
    elif all(isinstance(cell, int | float) for cell in first):
        parse = as_decimal
    else:
        parse = _date
    parsed = [parse(text) if text else None for text in texts]
    if all(cell is not None or not text for cell, text in zip(parsed, texts, strict=True)):
        return parsed
    return [text[1:] if text.startswith("'") and inert(text[1:]) == text else text or None for text in texts]


def _date(text: str) -> dt.date | None:
    try:
        return (dt.datetime if "T" in text else dt.date).fromisoformat(text) if _ISO_DATE.fullmatch(text) else None
    except ValueError:
        return None
