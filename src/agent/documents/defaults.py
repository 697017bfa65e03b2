"""The layout that code derives from the task's field names, for when no model writes one."""

import json
import re
from typing import Any

from analyst.agent.contract.templates import find_template
from analyst.agent.documents.assignment import REPLY, Assignment, Form
from analyst.agent.documents.fields import abstention_word, role, status_words
from analyst.agent.documents.reply import Layout
from analyst.tools.errors import ToolError

_USUAL_KEYS = ["id", "question", "answer", "source", "quote"]
_KEYED = re.compile(r"\b(?:keyed by|maps?|mapping)\b[^.\n]{0,30}(?:\b|_)ids?\b", re.I)
_ROW = {key: f"${key}" for key in ("id", "question", "status", "answer", "source", "section", "quote", "missing")}

FOR_STEPS = Layout(
    name=REPLY,
    whole="$entries",
    entry=json.dumps(_ROW),
    unanswered=json.dumps(_ROW | dict.fromkeys(("answer", "source", "section", "quote"))),
    statuses=["answered", "partial", "insufficient"],
)


def default_layout(form: Form, job: Assignment) -> tuple[Layout, list[str]]:
    """The layout, and the fields that it has to leave empty."""
    word = abstention_word(job.task) or "insufficient_evidence"
    if form.is_text:
        entry = "## $id. $question\n\n$answer\n\nSource: $source\n"
        unanswered = f"## $id. $question\n\n{word}: $missing\n"
        return Layout(name=form.name, whole="$entries", entry=entry, unanswered=unanswered), []

    whole, sample = _shape(form, job)
    keys = _keys(sample)
    if "verdict" in map(role, keys):
        raise ToolError("Classifying needs a model. Set OPENAI_API_KEY or OPENAI_BASE_URL, and run it again.")
    allowed = form.slot.file.allowed if form.slot.file else {}
    statuses = status_words(next((words for key, words in allowed.items() if role(key) == "status"), []), word)
    columns = job.questions[0].fields.keys()
    filled = {
        key: f"${key}" if key in columns and key.isidentifier() else role(key) and f"${role(key)}" for key in keys
    }
    answered = {key: _spelled_source(key, job) if text == "$source" else text for key, text in filled.items()}

    explained = "$missing" in filled.values()
    abstaining = {"$answer": word, "$source": None, "$section": None, "$page": None}
    abstaining["$quote"] = None if explained else "$missing"
    unanswered_by_key = {key: abstaining.get(text or "", text) for key, text in filled.items()}
    entries = [_replace(sample, answered, cites=True), _replace(sample, unanswered_by_key, cites=False)]
    if whole == "$keyed":
        whole, entries = "$entries", [{"$id": entry} for entry in entries]
    layout = Layout(
        name=form.name,
        whole=json.dumps(whole),
        entry=json.dumps(entries[0]),
        unanswered=json.dumps(entries[1]),
        statuses=statuses,
    )
    return layout, [key for key, text in filled.items() if text is None]


def _shape(form: Form, job: Assignment) -> tuple[Any, Any]:
    """The whole with "$entries" in it, and a sample entry."""
    rule, ids = form.slot.file, [str(question.id) for question in job.questions]
    names = [slot.name for slot in form.slots]
    if rule and rule.columns:
        return "$entries", dict.fromkeys(rule.columns)
    if not form.is_table and (template := find_template(job.task)):
        return _split(template.value, ids)
    if len(names) > 1 and len(ids) == 1:
        return "$entry", dict.fromkeys(names)
    sample = dict.fromkeys((rule.entry_keys if rule else []) or _named_keys(job.task) or _USUAL_KEYS)
    if names == ids or (_KEYED.search(job.task) and not form.is_table):
        return "$keyed", sample
    return {rule.keys[0]: "$entries"} if rule and len(rule.keys) == 1 else "$entries", sample


def _split(template: dict[str, Any] | list[Any], ids: list[str]) -> tuple[Any, Any]:
    if isinstance(template, list):
        return "$entries", template[0]
    first = next(iter(template))
    if first in ids or (role(first.strip("<>")) == "id" and isinstance(template[first], dict)):
        return "$keyed", template[first]
    if not any(role(key) == "answer" and not isinstance(value, list) for key, value in template.items()):
        for key, value in template.items():
            if isinstance(value, list) and value and isinstance(value[0], dict):
                return dict.fromkeys(template) | {key: "$entries"}, value[0]
    return "$entry" if len(ids) == 1 else "$entries", template


def _named_keys(task: str) -> list[str]:
    """The first run of field names, on one line or down a list, that includes one for the answer."""
    bullets = re.findall(r"(?:^\s*[-*] `?\w+`?(?:[:( —–-].*)?\n?)+", task, re.M)
    runs = [re.findall(r"^\s*[-*] `?(\w+)", block, re.M) for block in bullets]
    inline = re.findall(r"(?:[`\"]?\w+[`\"]?(?:, and |, | and ))+[`\"]?\w+", task)
    runs += [re.findall(r"\w+", run.replace(" and ", " ")) for run in inline]
    return next((run for run in runs if "answer" in map(role, run) and sum(map(bool, map(role, run))) > 1), [])


def _keys(sample: Any) -> list[str]:
    """The keys that hold plain values, at any depth."""
    if isinstance(sample, list):
        return _keys(sample[0]) if sample else []
    if isinstance(sample, dict):
        return [inner for key, value in sample.items() for inner in _keys(value) or [key]]
    return []


def _replace(sample: Any, values: dict[str, str | None], *, cites: bool) -> Any:
    if not isinstance(sample, dict):
        return "$answer"
    entry: dict[str, Any] = {}
    for key, value in sample.items():
        if isinstance(value, list) and _keys(value):
            entry[key] = [_replace(value[0], values, cites=cites)] if cites else []
        elif _keys(value):
            entry[key] = _replace(value, values, cites=cites)
        elif isinstance(value, list):
            entry[key] = [values[key]] if values[key] else []
        else:
            entry[key] = values[key]
    return entry


def _spelled_source(key: str, job: Assignment) -> str:
    """Follow the example path, if any, on a line that is about the source field."""
    for line in job.task.splitlines():
        if key in line and "$WORKSPACE" not in line:
            for document in job.documents[:200]:
                folder, _, name = document.source.rpartition("/")
                if re.search(rf"(?<![\w/])in/{re.escape(folder or name)}", line):
                    return "in/$source"
                if folder and f"{folder}/" not in line and re.search(rf"{re.escape(name)}|file ?name only", line):
                    return "$filename"
    return "$source"
