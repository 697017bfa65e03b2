"""Judge the files that a task asked for."""

import csv
import io
import json
from collections.abc import Mapping
from typing import Any

from analyst.agent.record import Record
from evals.scoring.answers import schema_faults
from evals.scoring.patterns import differences
from evals.task import Check, Reply


def read_file(record: Record, path: str) -> Any:
    """A CSV file as lists of text, header first; JSON parsed; else text. ValueError says why it cannot be read."""
    text = _files(record).get(path)
    if not isinstance(text, str):
        reason = next((answer.reason for answer in record.answers if answer.name == path), None)
        raise ValueError(f"not written: {reason or 'it is not among the outputs'}")
    if path.endswith(".csv"):
        return list(csv.reader(io.StringIO(text, newline="")))
    return json.loads(text) if path.endswith(".json") else text


def judge_files(expected: Mapping[str, Any], reply: Reply) -> list[Check]:
    """`expected` has a pattern for each path under out/."""
    checks = [judge_paths(list(expected), reply.record)]
    for path, pattern in expected.items():
        try:
            checks.append(Check.of(path, differences(pattern, read_file(reply.record, path))))
        except ValueError as error:
            checks.append(Check(path, str(error)))
    return checks


def judge_paths(paths: list[str], record: Record) -> Check:
    written = sorted(_files(record))
    if written != sorted(paths):
        return Check("shape", f"the files are {written}, not {sorted(paths)}")
    return Check.of("shape", schema_faults(record))


def _files(record: Record) -> dict[str, Any]:
    files = record.answer.get("files") if isinstance(record.answer, dict) else None
    return files if isinstance(files, dict) else {}
