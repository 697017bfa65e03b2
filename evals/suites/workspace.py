"""Tasks that write files: a folder each, with prompt.txt, in/ and ground_truth.json.

A ground truth takes several forms. An entry of a form that is not known here is a miss, never a silent pass.
"""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

from analyst.agent.record import Record
from evals.scoring.evidence import answer_faults, claim_faults
from evals.scoring.files import judge_paths, read_file
from evals.scoring.patterns import Having, Mentions, differences
from evals.task import Check, Reply, Suite, Task, files_under

_NOT_ABOUT_OUTPUT = ("outputs", "scoring", "fixture_hashes", "fixture_counts")
_JUDGED_WITH_ANOTHER = ("forbidden_answer_tokens",)
_VARIANCE_WORDS = ["unplanned", "zero-budget", "missing actual"]


def fits(folder: Path) -> bool:
    return any(folder.glob("*/ground_truth.json"))


def load(folder: Path) -> Suite:
    tasks = []
    for path in sorted(folder.glob("*/ground_truth.json")):
        prompt = path.with_name("prompt.txt").read_text(encoding="utf-8")
        truth = Truth(prompt, json.loads(path.read_bytes()))
        tasks.append(Task(path.parent.name, prompt, files_under(path.parent / "in", "in/"), truth.judge))
    return Suite(tasks)


@dataclass(frozen=True)
class Truth:
    prompt: str
    entries: dict[str, Any]

    @property
    def paths(self) -> list[str]:
        return list(dict.fromkeys(re.findall(r"\bout/([\w/.-]+\.\w+)", self.prompt)))

    def judge(self, reply: Reply) -> list[Check]:
        checks = [judge_paths(self.paths, reply.record)]
        for key, truth in self.entries.items():
            if key in _NOT_ABOUT_OUTPUT + _JUDGED_WITH_ANOTHER or str(truth).startswith("out/"):
                continue
            try:
                checks += self._checks(key, truth, reply.record)
            except ValueError as error:
                checks.append(Check(key, str(error)))
        return checks

    def _checks(self, key: str, truth: Any, record: Record) -> list[Check]:
        if key == "answers":
            content = read_file(record, self._path(".json"))
            given = _by("question_id", content.get("answers") if isinstance(content, dict) else content, truth)
            never = self.entries.get("forbidden_answer_tokens", {})
            return [Check.of(name, answer_faults(truth[name], given[name], never.get(name, []))) for name in truth]
        if key == "claims":
            given = _by("claim_id", self._rows(record), truth)
            return [Check.of(name, claim_faults(truth[name], given[name])) for name in truth]
        return [Check.of(key, self._faults(key, truth, record))]

    def _faults(self, key: str, truth: Any, record: Record) -> Iterator[str]:
        role, _, ending = key.rpartition("_")
        if ending == "header":
            yield from differences([truth], read_file(record, self._path(".csv", role))[:1])
        elif ending == "rows":
            yield from differences([Having(row) for row in truth], self._rows(record, role))
        elif ending == "terms" or key in ("rule_ids", "largest_overrun", "review_items"):
            terms = [truth] if isinstance(truth, str) else truth + (_VARIANCE_WORDS if key == "review_items" else [])
            yield from differences(Mentions(terms), read_file(record, self._path(".md")))
        elif key == "non_suspicious":
            yield from (f"{row[0]} is listed" for row in read_file(record, self._path(".csv")) if row[0] in truth)
        elif key == "secondary_rules":
            reasons = {next(iter(row.values())): row.get("reason") for row in self._rows(record)}
            yield from differences(Having({name: Mentions(rules) for name, rules in truth.items()}), reasons)
        else:
            content = read_file(record, self._path(".json", key.removesuffix("_expected")))
            content = _with_numbers(content) if "numeric strings" in self.prompt else content
            yield from differences(_pattern(truth, only=True), content)

    def _path(self, suffix: str, role: str = "") -> str:
        """The file with this role or name, or with no role the first of its type."""
        roles = self.entries | self.entries.get("outputs", {})
        for path in self.paths:
            if path.endswith(suffix) and (role in ("", PurePosixPath(path).stem) or roles.get(role) == f"out/{path}"):
                return path
        raise ValueError("this form of ground truth is not known, so it cannot be judged")

    def _rows(self, record: Record, role: str = "") -> list[dict[str, str]]:
        header, *rows = read_file(record, self._path(".csv", role))
        return [dict(zip(header, row, strict=True)) for row in rows]


def _by(key: str, entries: Any, truth: dict[str, Any]) -> dict[str, dict[str, Any]]:
    if not isinstance(entries, list) or not all(isinstance(entry, dict) for entry in entries):
        raise ValueError("the file is not a list of objects")
    names = [str(entry.get(key)) for entry in entries]
    if sorted(names) != sorted(truth):
        raise ValueError(f"{key} takes the values {names}, not {list(truth)}")
    return dict(zip(names, entries, strict=True))


def _pattern(truth: Any, *, only: bool) -> Any:
    """An entry of plain values may have more fields than the truth lists, unless they are a file's own keys."""
    if isinstance(truth, dict):
        closed = only or any(isinstance(value, list | dict) for value in truth.values())
        return Having({key: _pattern(value, only=False) for key, value in truth.items()}, only=closed)
    return [_pattern(item, only=True) for item in truth] if isinstance(truth, list) else truth


def _with_numbers(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _with_numbers(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_with_numbers(item) for item in value]
    return float(value) if isinstance(value, str) and re.fullmatch(r"-?\d+\.\d\d", value) else value
