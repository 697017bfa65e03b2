"""What a run's record says, as a report: the findings, their charts and tables, and the programs behind them."""

import importlib
import json
import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from analyst.agent.deliverables.conversion import as_cell, as_text
from analyst.agent.deliverables.rendering import is_titled
from analyst.agent.plan import Plan
from analyst.agent.record import AnswerRecord, Record, SourceRecord, StepRecord
from analyst.tools.charts.fit import fit_image
from analyst.tools.charts.labels import humanise, shorten
from analyst.tools.reports.model import Answer, Block, Exhibit, Program, Replay, Report, Table, Turn
from analyst.tools.reports.prose import read_prose
from analyst.tools.reports.styles import Style, currency_in, style_of

_IMAGE_BYTES = 2 * 2**20
_TITLE_CHARS, _QUESTION_CHARS, _ANSWER_CHARS = 90, 300, 5000
_STYLED_ROWS, _SHOWN_ROWS, _LISTED = 5000, 1000, 20
_UNNAMED = re.compile(r"(?:[qs]|answer|step|value|result)?_?\d*", re.I)
_ONE_PAGE = re.compile(r"\b(?:one|single|1)[- ]pager?\b(?! (?:per|for each|a ))", re.I)
_LANGUAGES = {"sql": "sql", "chart": "sql", "stats": "python"}


class Material(NamedTuple):
    """What a step gave that its record does not hold whole."""

    columns: list[str] | None = None
    rows: Sequence[list[Any]] = ()
    total_rows: int = 0
    image: bytes | None = None


Loader = Callable[[StepRecord], Material]


def write_report(report: Report, format: str) -> bytes:
    data: bytes = importlib.import_module(f"analyst.tools.reports.{format}").write(report)
    return data


def build_report(runs: Sequence[tuple[Record, Loader]]) -> Report:
    """`runs` are a conversation's turns, oldest first."""
    records = [record for record, _ in runs]
    programs: list[Program] = []
    turns = [_TurnBuilder(record, load, programs).build() for record, load in runs]
    sources = [source for record in records for source in _sources_read(record)]
    names = _listed([source.source for source in sources], 3)
    notes = {
        "Assumptions": [text for record in records for text in record.assumptions],
        "Warnings": [text for record in records for text in record.all_warnings],
        "Sources": list(map(_source, sources)),
    }
    if records[0].after:
        notes["Warnings"].append("The earlier turns of this conversation are no longer kept.")
    created = records[-1].created
    return Report(
        title=_take_title(turns, names),
        subtitle=" · ".join(filter(None, [f"{created.day} {created:%B %Y}", names and f"From {names}"])),
        turns=turns,
        notes={heading: _cut(list(dict.fromkeys(lines))) for heading, lines in notes.items() if lines},
        programs=programs,
        one_page=bool(_ONE_PAGE.search(records[-1].question)),
    )


def make_table(columns: list[str], rows: Sequence[list[Any]], total_rows: int, request: str, currency: str) -> Table:
    """Where there may be several currencies, a column gets no sign but the one in its own name."""
    cells = [list(map(as_cell, row)) for row in rows]
    sign = "" if any("currency" in name.lower() for name in columns) else currency_in(f"{request} {currency}")
    sample = cells[:: len(cells) // _STYLED_ROWS + 1]
    styles = [style_of(name, [row[at] for row in sample], request, sign) for at, name in enumerate(columns)]
    return Table(columns, cells, styles, total_rows)


def _take_title(turns: list[Turn], sources: str) -> str:
    """The prose's own first heading, else the one short question. Neither is then printed twice."""
    first, *later = turns
    question = first.question
    if not later:
        first.question = ""
        headings = [part for part in first.prose if isinstance(part, Block) and part.kind == "heading"]
        ranks = [heading.level for heading in headings]
        if headings and headings[0] is first.prose[0] and (ranks[0] == 1 or ranks.count(ranks[0]) == 1):
            del first.prose[0]
            return headings[0].text
        if len(question) <= _TITLE_CHARS and question.endswith("?") and question.count("?") == 1:
            for answer in first.answers:
                answer.label = "Answer" if answer.label == question else answer.label
            return question
    return f"Analysis of {sources}" if sources else "Analysis"


def _sources_read(record: Record) -> list[SourceRecord]:
    read = {name for step in record.steps if not step.look for name in step.sources}
    return [source for source in record.sources if source.name in read or source.source in read] or record.sources


def _source(source: SourceRecord) -> str:
    if source.rows is None:
        return source.source
    size = f"{source.source}: {source.rows:,} row{'s' * (source.rows != 1)}, as the table {source.name}"
    return "; ".join([size, *(note.text for note in source.notes if note.level == "change" and not note.column)])


def _listed(names: list[str], most: int) -> str:
    distinct = [shorten(name, 60) for name in dict.fromkeys(names)]
    return ", ".join(distinct[:most]) + (f" and {len(distinct) - most:,} more" if distinct[most:] else "")


def _cut(lines: list[str]) -> list[str]:
    return lines if len(lines) <= 50 else [*lines[:50], f"{len(lines) - 50:,} more are in the run's record."]


class _TurnBuilder:
    def __init__(self, record: Record, load: Loader, programs: list[Program]) -> None:
        self._record, self._load, self._programs = record, load, programs
        self._currency = currency_in(" ".join(unit for each in _sources_read(record) for unit in each.units.values()))
        self._steps = {step.id: step for step in record.steps if not step.look}
        self._plan = record.plan or Plan(shape="value", steps=[], outputs=[])
        self._numbers: dict[str, int] = {}
        self._shown: set[str] = set()
        self._turn = Turn(shorten(record.question, _QUESTION_CHARS))

    def build(self) -> Turn:
        for answer, value in zip(self._record.answers, self._values(), strict=True):
            step = self._steps.get(answer.step or "")
            if answer.answered and step:
                self._add(answer, step, value)
            else:
                self._turn.answers.append(Answer(_label(answer), f"No answer. {answer.reason or ''}".strip()))
        if not self._record.answers:
            self._turn.answers.append(Answer(self._turn.question, "No answer. The run ended before it had one."))
        self._turn.exhibits.sort(key=lambda exhibit: exhibit.png is None)
        if self._numbers or self._shown:
            self._turn.replay = self._replay()
        return self._turn

    def _values(self) -> list[Any]:
        body, answers = self._record.answer, self._record.answers
        match self._record.shape:
            case "array":
                return list(body)
            case "object" | "files":
                named = body["files"] if self._record.shape == "files" else body
                return [named[answer.name] for answer in answers]
            case "text" if len(answers) > 1 and body.count("\n") == len(answers) - 1:
                return list(body.split("\n"))
        return [body] if len(answers) == 1 else [None] * len(answers)

    def _add(self, answer: AnswerRecord, step: StepRecord, value: Any) -> None:
        if is_prose(step):
            self._add_prose(step)
        elif "image" in step.artefacts or (step.table and _is_whole_table(answer, step, value)):
            self._add_exhibit(step, _label(answer, step))
        elif answer.type == "file" and answer.name.endswith(".md") and isinstance(value, str):
            self._turn.prose += read_prose(value)
            self._cite(step.id)
        else:
            value = _lone_value(step) if answer.type == "file" or value is None else value
            name = step.table.columns[0] if step.table and len(step.table.columns) == 1 else answer.name
            self._add_value(_label(answer), name, value, step)
            for shown in self._turn.answers[-1:]:
                shown.quotations += _quotations(step, answer)

    def _add_prose(self, step: StepRecord) -> None:
        """The text, with the charts and tables that it needs. A table that it quotes whole stays where it stands."""
        if step.id in self._shown:
            return
        self._shown.add(step.id)
        text, needs = as_text(_lone_value(step)), [self._steps[name] for name in step.needs if name in self._steps]
        sentences = [] if step.specialist == "write" else [pair for need in needs for pair in _sentences(need, text)]
        figures = [(figure.text, figure.step) for figure in step.figures] or sentences
        prose = read_prose(text, [(figure, self._cite(name)) for figure, name in figures])
        tables = {tuple(need.table.columns): need for need in reversed(needs) if need.table}
        for part in prose:
            if isinstance(part, Exhibit) and part.table and (need := tables.get(tuple(part.table.columns))):
                part.table, part.title, part.program = self._exhibit(need).table, _title(need), self._cite(need.id)
                self._shown |= set() if "image" in need.artefacts else {need.id}
        self._turn.prose += prose
        quoted = {name for _, name in figures}
        read_by_others = {name for need in needs for name in need.needs}
        for need in needs:
            rows = need.table.total_rows if need.table and not _sentences(need, text) else 0
            is_working = need.id in read_by_others and rows > _LISTED
            if "image" in need.artefacts or (rows > (need.id in quoted) and not is_working):
                self._add_exhibit(need, _title(need))

    def _add_exhibit(self, step: StepRecord, title: str) -> None:
        if step.id not in self._shown:
            self._shown.add(step.id)
            exhibit = self._exhibit(step)
            exhibit.title = exhibit.title or title
            self._turn.exhibits += [exhibit] if exhibit.table or exhibit.png else []

    def _exhibit(self, step: StepRecord) -> Exhibit:
        columns, rows, total_rows, image = self._load(step)
        charts = (
            planned.chart.model_copy(update={"title": self._plan.chart_title(planned, self._record.parameters)})
            for planned in self._plan.steps
            if planned.id == step.id and planned.chart
        )
        chart = next(charts, None)
        table = None if columns is None else self._table(columns, rows, total_rows)
        png = image and fit_image(image, "png", _IMAGE_BYTES)
        return Exhibit((chart and chart.title) or "", table, png, chart, self._cite(step.id))

    def _add_value(self, label: str, name: str, value: Any, step: StepRecord) -> None:
        """Rows and long lists become tables, and an object's parts answers of their own."""
        parts = list(value.values()) if isinstance(value, dict) else []
        if len(parts) > 1 and all(isinstance(part, dict) and part.keys() == parts[0].keys() for part in parts):
            value = [{"item" if "name" in part else "name": key} | part for key, part in value.items()]
        if isinstance(value, dict) and 0 < len(value) <= _LISTED:
            for key, part in value.items():
                own = humanise(key)
                self._add_value(own if len(self._record.answers) == 1 else f"{label}: {own}", key, part, step)
            return
        if isinstance(value, dict) and value:
            value = [{"name": key, name: part} for key, part in value.items()]
        if isinstance(value, list) and len(value) > _LISTED and not isinstance(value[0], dict):
            value = [{name: part} for part in value]
        if isinstance(value, list) and value and all(isinstance(row, dict) for row in value):
            columns = list(dict.fromkeys(key for row in value for key in row))
            table = self._table(columns, [list(map(row.get, columns)) for row in value], len(value))
            self._turn.exhibits.append(Exhibit(label, table, program=self._cite(step.id)))
            return
        if isinstance(value, list):
            value = ", ".join(map(as_text, value)) or "None"
        table = self._table([name], [[value]], 1)
        cell, style = table.rows[0][0], _with_all_places(table.styles[0], value)
        text = style.show(cell)
        text = text if len(text) <= _ANSWER_CHARS else f"{text[:_ANSWER_CHARS]}…"
        self._turn.answers.append(Answer(label, text, cell, style, self._cite(step.id)))

    def _table(self, columns: list[str], rows: Sequence[list[Any]], total_rows: int) -> Table:
        return make_table(columns, rows, total_rows, self._record.question, self._currency)

    def _cite(self, step_id: str) -> int | None:
        """The number of the step's program. The programs that it stands on are listed before it."""
        if step_id not in self._numbers and (step := self._steps.get(step_id)):
            for need in step.needs:
                self._cite(need)
            about = step.reading or humanise(step.id)
            if step.model_read:
                about = f"{about.rstrip('.')}. A model read this from the source; it was not computed."
            self._programs.append(Program(step.id, about, _LANGUAGES.get(step.specialist, "text"), step.program))
            self._numbers[step_id] = len(self._programs)
        return self._numbers.get(step_id)

    def _replay(self) -> Replay:
        plan = json.loads(self._plan.to_json())
        planned = {step["id"]: step for step in plan["steps"]}
        plan["steps"], shown = [], {}
        plan |= {"parameters": self._record.parameters} if self._record.parameters else {}
        for name in dict.fromkeys([*self._numbers, *planned]):
            if (step := self._steps.get(name)) and name in planned:
                plan["steps"].append(planned[name] | ({"needs": step.needs} if step.needs else {}))
                if name in self._numbers and (step.table is None or step.table.total_rows <= _SHOWN_ROWS):
                    shown[name] = "data_uri" if "image" in step.artefacts else "json"
        return Replay(self._record.question, self._record.files, plan, shown)


def is_prose(step: StepRecord) -> bool:
    """A write step's text, or Markdown with a title that a program put together, as the overview's does."""
    return step.specialist == "write" or is_titled(_lone_value(step))


def _lone_value(step: StepRecord) -> Any:
    is_one_cell = step.table and (step.table.total_rows, len(step.table.columns)) == (1, 1)
    return step.table.rows[0][0] if step.table and is_one_cell else step.value


def _sentences(step: StepRecord, text: str) -> list[tuple[str, str]]:
    """The step's cells, each with its id, if they are all sentences of the text."""
    cells = [cell for row in step.table.rows for cell in row] if step.table else []
    return [(cell, step.id) for cell in cells] if all(isinstance(cell, str) and cell in text for cell in cells) else []


def _title(step: StepRecord) -> str:
    return step.reading.rstrip(".") or humanise(step.id)


def _is_whole_table(answer: AnswerRecord, step: StepRecord, value: Any) -> bool:
    assert step.table
    if (step.table.total_rows, len(step.table.columns)) == (1, 1):
        return False
    return answer.type == "file" or (step.table.total_rows != 1 and isinstance(value, list | dict))


def _with_all_places(style: Style, value: Any) -> Style:
    """An answer that was rounded to six places was asked for in six."""
    places = len(as_text(value).partition(".")[2])
    return Style("number", places) if style.kind == "number" and style.places < places <= 8 else style


def _label(answer: AnswerRecord, exhibit: StepRecord | None = None) -> str:
    """An answer stands beside its question. A table is better named by what it holds."""
    name = answer.name.rpartition("/")[2].rpartition(".")[0] if answer.type == "file" else answer.name
    name, reading = "" if _UNNAMED.fullmatch(name) else humanise(name), answer.reading.rstrip(".")
    choices = [reading, name, answer.question] if exhibit else [answer.question, name, reading]
    return shorten(next(filter(None, choices), "Answer"), _QUESTION_CHARS)


def _quotations(step: StepRecord, answer: AnswerRecord) -> Iterator[str]:
    own = [cited for cited in step.citations if cited.question in ("", answer.question, answer.name)]
    for cited in own:
        yield f"“{cited.quote}” ({cited.source}{f', page {cited.page}' if cited.page else ''})"
