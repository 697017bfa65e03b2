"""The project's own tasks: a folder each, with questions.txt, expected.json, and any of in/, pages/ and plan.json.

expected.json holds `{"answer": ...}` or `{"files": {path: ...}}`. In it, `{"$chart": {...}}` stands for a chart,
`{"$mentions": [...]}` for a text with those terms, and `{"$file": path}` for the rows of a CSV file beside it.
"""

import csv
import json
from functools import partial
from pathlib import Path
from typing import Any

from evals.scoring.answers import judge_answer
from evals.scoring.charts import Chart
from evals.scoring.files import judge_files
from evals.scoring.patterns import Having, Mentions, Near
from evals.task import Suite, Task, files_under

FOLDER = Path(__file__).parent.parent / "tasks"


def fits(folder: Path) -> bool:
    return any((path.parent / "in").is_dir() for path in folder.glob("*/questions.txt"))


def load(folder: Path) -> Suite:
    return Suite([load_task(path.parent) for path in sorted(folder.glob("*/questions.txt"))])


def read_expected(folder: Path) -> dict[str, Any]:
    """expected.json as patterns. The order of keys counts in an answer, and not in a file."""
    return {
        part: _pattern(value, folder, ordered=part == "answer")
        for part, value in json.loads((folder / "expected.json").read_bytes()).items()
    }


def load_task(folder: Path) -> Task:
    expected = read_expected(folder)
    if "files" in expected:
        judge = partial(judge_files, expected["files"].entries)
    else:
        judge = partial(judge_answer, expected["answer"])
    question, plan = (folder / "questions.txt").read_text(encoding="utf-8"), folder / "plan.json"
    files = files_under(folder / "in")
    return Task(folder.name, question, files, judge, folder / "pages", plan if plan.is_file() else None)


def _pattern(value: Any, folder: Path, *, ordered: bool) -> Any:
    match value:
        case {"$chart": fields}:
            return Chart(**fields)
        case {"$mentions": terms}:
            return Mentions(terms)
        case {"$file": path}:
            return list(csv.reader((folder / path).read_text(encoding="utf-8").splitlines()))
        case dict():
            entries = {key: _pattern(item, folder, ordered=ordered) for key, item in value.items()}
            return entries if ordered else Having(entries, only=True)
        case list():
            return [_pattern(item, folder, ordered=ordered) for item in value]
        case float():
            return Near(value, 1e-9 * abs(value))
    return value
