"""Everyday questions: tables/*.csv, and questions.jsonl with an id, a table, a question and an answer on each line.

An answer is a number, a string or a list, whose order is not judged. A decimal is right to its last place.
"""

import json
from decimal import Decimal
from functools import partial
from pathlib import Path
from typing import Any

from evals.scoring.labels import judge_labels
from evals.task import Suite, Task


def fits(folder: Path) -> bool:
    return (folder / "questions.jsonl").is_file()


def load(folder: Path) -> Suite:
    lines = (folder / "questions.jsonl").read_bytes().splitlines()
    return Suite([_task(json.loads(line, parse_float=Decimal), folder) for line in lines if line.strip()], bar=1)


def _task(line: dict[str, Any], folder: Path) -> Task:
    table = folder / "tables" / f"{Path(line['table']).name.removesuffix('.csv')}.csv"
    items = line["answer"] if isinstance(line["answer"], list) else [line["answer"]]
    labels = [f"{item:f}" if isinstance(item, Decimal) else str(item) for item in items]
    places = max((-int(item.as_tuple().exponent) for item in items if isinstance(item, Decimal)), default=0)
    # A single decimal is as likely to be two of which the last was a zero.
    judge = partial(judge_labels, labels, within=0.5 * 10 ** -max(places, 2) if places else 0)
    return Task(str(line["id"]), line["question"], {table.name: table}, judge)
