"""`analyst show`: a stored run's answers, each with what it stands on."""

import json
import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from analyst.agent.plan import IMAGE_TYPES
from analyst.agent.record import AnswerRecord, Record, StepRecord
from analyst.agent.storable import storable
from analyst.agent.store import Store
from analyst.api.cli.terminal import inert, one_line, put
from analyst.api.inputs import brief, count
from analyst.api.local.startup import load_settings
from analyst.api.local.stored import find_run, load_record

_MOST_ROWS = 5


def show_run(wanted: str, *, as_json: bool) -> None:
    settings = load_settings()
    store = Store(settings.home / "runs", settings.keep_days, settings.keep_mb)
    record = load_record(store, find_run(store, wanted))
    if as_json:
        put(json.dumps(json.loads(storable(record)), ensure_ascii=False, indent=2))
    else:
        put(inert("\n".join(_lines(record, store.folder / record.id / "artefacts"))))


def _lines(record: Record, artefacts: Path) -> Iterator[str]:
    took = "" if record.seconds is None else f" in {record.seconds:.1f} s"
    yield f"Run {record.id}: {record.status}{took}, {record.created:%Y-%m-%d %H:%M} UTC"
    calls = f", {count(len(record.calls), 'model call')}, {count(record.tokens, 'token')}" if record.calls else ""
    yield f"Planner: {record.planner or 'none'}{calls}"
    if record.after:
        yield f"Follows up: {record.after}"
    yield from _section("Parameters", [one_line(f"{name} = {value}") for name, value in record.parameters.items()])
    yield from _section("Question", [textwrap.shorten(record.question, 600, placeholder=" …")])
    yield from _section("Sources", list(_sources(record)))
    values = _values(record)
    answers = [line for answer in record.answers for line in _answer(answer, values, artefacts)]
    yield from _section("Answers", answers)
    yield from _section("Steps", [line for step in record.steps for line in _step(step, artefacts)])
    yield from _section("Reviewed", [one_line(doubt) for doubts in record.reviews for doubt in doubts])
    yield from _section("Assumptions", [one_line(text) for text in record.assumptions])
    yield from _section("Warnings", [one_line(text) for text in record.warnings])


def _section(title: str, lines: list[str]) -> Iterator[str]:
    if lines:
        yield f"\n{title}"
        yield textwrap.indent("\n".join(lines), "  ")


def _sources(record: Record) -> Iterator[str]:
    for source in record.sources:
        if source.rows is None:
            yield one_line(f"{source.name}: {source.kind}")
        else:
            size = f"{count(source.rows, 'row')}, {count(len(source.columns), 'column')}"
            yield one_line(f"{source.name}: {size}, from {source.source}")
        for note in source.notes:
            column = f"{note.column}: " if note.column and note.column not in note.text else ""
            yield f"  {note.level}: {one_line(column + note.text)}"


def _values(record: Record) -> dict[str, Any]:
    """Each answer's value by its name. The lines of a text cannot be told apart, so each answer gets them all."""
    names = [answer.name for answer in record.answers]
    if record.shape in ("array", "object") and names:
        return dict(record.answer) if record.shape == "object" else dict(zip(names, record.answer, strict=True))
    return dict.fromkeys(names, record.answer)


def _answer(answer: AnswerRecord, values: dict[str, Any], artefacts: Path) -> Iterator[str]:
    if not answer.answered:
        shown = "no answer"
    elif answer.type == "file":
        shown = str(artefacts / "out" / answer.name)
    elif answer.type in IMAGE_TYPES:
        shown = "an image"
    else:
        shown = brief(json.dumps(values[answer.name], ensure_ascii=False))
    yield one_line(f"{answer.name}: {shown}")
    facts = [("asked", answer.question), ("read as", answer.reading), ("step", answer.step), ("reason", answer.reason)]
    for label, text in [*facts, *(("warning", text) for text in answer.warnings)]:
        if text:
            yield f"  {label}: {one_line(text)}"


def _step(step: StepRecord, artefacts: Path) -> Iterator[str]:
    took = "" if step.seconds is None else f" in {step.seconds:.2f} s"
    sources = f", from {', '.join(step.sources)}" if step.sources else ""
    yield one_line(f"{step.id} ({step.specialist}, {step.planner}): {step.status}{took}{sources}")
    yield textwrap.indent(step.program.strip(), "  | ", lambda _: True)
    yield from (f"  repaired after: {one_line(attempt.error)}" for attempt in step.attempts)
    if step.error:
        yield f"  error: {one_line(step.error)}"
    if step.model_read:
        yield "  read by the model, not computed"
    if table := step.table:
        yield f"  result: {count(table.total_rows, 'row')}"
        for row in [table.columns, *table.rows[:_MOST_ROWS]]:
            yield f"    {brief(json.dumps(row, ensure_ascii=False))}"
    for cited in step.citations:
        place = [cited.source, cited.heading, f"page {cited.page}" if cited.page else ""]
        yield f"  quoted from {one_line(', '.join(filter(None, place)))}: {one_line(cited.quote)}"
    yield from (f"  {kind}: {artefacts / name}" for kind, name in step.artefacts.items())
