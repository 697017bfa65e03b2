"""Question files as the endpoint's users send them: a folder each, with questions.txt, data and perhaps expected.json.

The shape and the charts are read from the question's words. Saved pages are in pages/, beside the suite.
"""

import json
import re
from functools import partial
from pathlib import Path
from typing import Any

from evals.scoring.answers import ANSWERED, judge_answer
from evals.scoring.patterns import Near
from evals.scoring.wording import asks_for_chart, read_chart
from evals.task import Suite, Task, files_under


def fits(folder: Path) -> bool:
    return any(folder.glob("*/questions.txt"))


def load(folder: Path) -> Suite:
    return Suite([_task(path.parent, folder.parent / "pages") for path in sorted(folder.glob("*/questions.txt"))])


def _task(folder: Path, pages: Path) -> Task:
    files = files_under(folder)
    question = files.pop("questions.txt").read_text(encoding="utf-8")
    known = json.loads(path.read_bytes()) if (path := files.pop("expected.json", None)) else None
    return Task(folder.name, question, files, partial(judge_answer, expectation(question, known)), pages)


def expectation(question: str, known: Any) -> dict[str, Any] | list[Any]:
    numbered = re.findall(r"^\d+\. +(.*(?:\n +\S.*)*)", question, re.M)
    if keys := re.findall(r"^[-*] +`(\w+)`:? *(.*)", question, re.M):
        charts = filter(asks_for_chart, numbered)
        return {
            key: read_chart(next(charts, ""), hint) if asks_for_chart(hint) else _value((known or {}).get(key), key)
            for key, hint in keys
        }
    if not numbered and (templates := re.findall(r"```json\n(.*?)```", question, re.S)):
        return {
            key: read_chart(key, str(hint)) if asks_for_chart(key) else _value((known or {}).get(key), key)
            for key, hint in json.loads(templates[-1]).items()
        }
    pairs = zip(numbered, known or [None] * len(numbered), strict=True)
    return [read_chart(text) if asks_for_chart(text) else _value(value, text) for text, value in pairs]


def _value(known: Any, asked: str) -> Any:
    if known is None:
        return ANSWERED
    return Near(known, 0.001) if isinstance(known, float) and re.search("correlation|slope", asked, re.I) else known
