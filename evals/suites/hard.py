"""Questions on real, messy files: tasks.jsonl, whose lines have an id, a question, files, an answer and its type.

A table is right when each of its columns equals some column of the reply. Beside tasks.jsonl, a folder of tasks with
prompt.txt and in/ but no ground truth is judged on whether every file was written.
"""

import json
import re
from functools import partial
from pathlib import Path
from typing import Any

from evals.scoring.files import judge_paths
from evals.scoring.labels import same, same_items
from evals.scoring.patterns import brief, is_number
from evals.suites.workspace import Truth
from evals.task import Check, Reply, Suite, Task, files_under


def fits(folder: Path) -> bool:
    unjudged = any(folder.glob("*/prompt.txt")) and not any(folder.glob("*/ground_truth.json"))
    return (folder / "tasks.jsonl").is_file() or unjudged


def load(folder: Path) -> Suite:
    if not (folder / "tasks.jsonl").is_file():
        return Suite([_file_task(path) for path in sorted(folder.glob("*/prompt.txt"))])
    lines = (folder / "tasks.jsonl").read_bytes().splitlines()
    return Suite([_task(json.loads(line), folder) for line in lines if line.strip()], bar=0.9)


def _file_task(path: Path) -> Task:
    prompt = path.read_text(encoding="utf-8")
    paths = Truth(prompt, {}).paths
    files = files_under(path.parent / "in", "in/")
    return Task(path.parent.name, prompt, files, lambda reply: [judge_paths(paths, reply.record)])


def _task(line: dict[str, Any], folder: Path) -> Task:
    files: dict[str, Path] = {}
    for path in map(folder.joinpath, line["files"]):
        files |= files_under(path, f"{path.name}/") if path.is_dir() else {path.name: path}
    return Task(line["id"], line["question"], files, partial(judge, line))


def judge(line: dict[str, Any], reply: Reply) -> list[Check]:
    record = reply.record
    if record.status == "failed":
        return []
    if any(
        is_right(truth, record.answer, line["answer_type"])
        for truth in [line["answer"], *line.get("answer_alternatives", [])]
    ):
        return [Check("answer")]
    warned = "with" if record.all_warnings else "with no"
    return [Check("answer", f"{brief(record.answer)}, not {brief(line['answer'])}, {warned} warning")]


def is_right(truth: Any, got: Any, kind: str) -> bool:
    """A number may differ by half a unit of the truth's last place, and a name by its punctuation."""
    if kind == "table":
        return _has_columns(truth, got)
    if kind == "mentions":
        return all(re.search(pattern, json.dumps(got, ensure_ascii=False), re.I) for pattern in truth)
    labels = truth if isinstance(truth, list) else str(truth).split(",") if kind == "list" else [truth]
    got = got.split(",") if kind == "list" and isinstance(got, str) else got
    places = max((len(str(label).partition(".")[2]) for label in labels), default=0)
    if same_items([str(label) for label in labels], got, within=0.5 * 10**-places if places else 0):
        return True
    return not any(map(is_number, labels)) and _words(labels) == _words(got if isinstance(got, list) else [got])


def _words(items: list[Any]) -> list[list[str]]:
    values = [next(iter(item.values())) if isinstance(item, dict) and len(item) == 1 else item for item in items]
    return sorted(re.findall(r"[^\W_]+(?:\.\d+)?|-(?=\d)", str(value).lower()) for value in values)


def _has_columns(truth: dict[str, Any], got: Any) -> bool:
    rows = got.get("rows", [got]) if isinstance(got, dict) else got if isinstance(got, list) else [got]
    cells = [list(row.values()) if isinstance(row, dict) else row if isinstance(row, list) else [row] for row in rows]
    ours = [sorted(column, key=_order) for column in zip(*cells, strict=False)]
    wanted = [sorted(column, key=_order) for column in zip(*truth["rows"], strict=True)]
    return all(
        any(
            len(own) == len(column) and all(same(str(a), b, 0.01) for a, b in zip(column, own, strict=True))
            for own in ours
        )
        for at, column in enumerate(wanted)
        if at in (truth.get("condition_cols") or range(len(wanted)))
    )


def _order(cell: Any) -> tuple[float, str]:
    return (cell, "") if is_number(cell) else (0, str(cell))
