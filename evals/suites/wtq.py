"""WikiTableQuestions: questions.tsv, whose lines name a table under csv/."""

import csv
from functools import partial
from pathlib import Path

from evals.scoring.labels import judge_labels
from evals.task import Suite, Task


def fits(folder: Path) -> bool:
    return (folder / "questions.tsv").is_file()


def load(folder: Path) -> Suite:
    lines = (folder / "questions.tsv").read_text(encoding="utf-8").splitlines()
    tasks = []
    for row in csv.DictReader(lines, delimiter="\t", quoting=csv.QUOTE_NONE):
        labels = [_unescape(label) for label in row["targetValue"].split("|")]
        files = {"table.csv": folder / row["context"]}
        tasks.append(Task(row["id"], _unescape(row["utterance"]), files, partial(judge_labels, labels)))
    return Suite(tasks, bar=0.95)


def _unescape(text: str) -> str:
    return text.replace("\\n", "\n").replace("\\p", "|").replace("\\\\", "\\")
