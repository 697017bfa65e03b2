"""InfiAgent-DABench: questions.jsonl, whose lines have constraints, a format and named answers, and tables/."""

import json
import re
from functools import partial
from pathlib import Path
from typing import Any

from evals.scoring.labels import same, same_items
from evals.scoring.patterns import brief
from evals.task import Check, Reply, Suite, Task

_COUNTS = {"one": 1, "two": 2, "three": 3, "four": 4, "five": 5, "six": 6}


def fits(folder: Path) -> bool:
    path = folder / "questions.jsonl"
    return path.is_file() and "constraints" in json.loads(path.read_bytes().splitlines()[0])


def load(folder: Path) -> Suite:
    lines = (folder / "questions.jsonl").read_bytes().splitlines()
    return Suite([_task(json.loads(line), folder) for line in lines if line.strip()], bar=1)


def _task(line: dict[str, Any], folder: Path) -> Task:
    labels = dict(line["answers"])
    names = dict.fromkeys([*re.findall(r"@(\w+)\[", line["format"]), *labels])
    keys = "\n".join(f"- `{name}`" for name in names)
    question = f"{line['question']}\n{line['constraints']}\n{line['format']}\n\nReturn a JSON object with keys:\n{keys}"
    files = {line["file_name"]: folder / "tables" / line["file_name"]}
    return Task(str(line["id"]), question, files, partial(judge, labels, line["format"]))


def judge(labels: dict[str, str], form: str, reply: Reply) -> list[Check]:
    """One wrong value makes a question wrong. One that is partly answered, and right so far, is an abstention."""
    answer = reply.record.answer
    if not isinstance(answer, dict):
        return [Check("shape", f"{brief(answer)} is not an object")]
    checks = [
        Check(name, None if _is_right(label, answer[name], form) else f"{brief(answer[name])}, not {label!r}")
        for name, label in labels.items()
        if answer.get(name) is not None
    ]
    return checks if len(checks) == len(labels) or any(check.fault for check in checks) else []


def _is_right(label: str, got: Any, form: str) -> bool:
    if figure := re.fullmatch(r"-?\d+\.(\d+)", label):
        # A label may have lost its trailing zeros, so the format's rounding counts where it is finer.
        stated = [int(_COUNTS.get(count, count)) for count in re.findall(rf"(\d|{'|'.join(_COUNTS)}) decimal", form)]
        return same(label, got, within=0.5 * 10 ** -max(len(figure[1]), min(stated, default=0)))
    items = got if isinstance(got, list) else _split(got) if isinstance(got, str) else [got]
    return same_items(_split(label), items)


def _split(text: str) -> list[str]:
    return [part.strip(" '") for part in text.strip("[]").split(",") if part.strip()]
