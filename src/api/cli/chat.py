"""`analyst chat`: a conversation at a prompt. The runs are on another thread, so that Ctrl-C stops only one."""

import json
import shlex
import signal
import sys
import time
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from analyst.agent.errors import BadRequest
from analyst.agent.planners import builtin
from analyst.agent.record import Record
from analyst.api.cli.ask import Saved, printable, remarks
from analyst.api.cli.progress import showing_progress
from analyst.api.cli.show import show_run
from analyst.api.cli.terminal import inert, is_terminal, one_line, put, tell
from analyst.api.inputs import brief, count, without_passwords
from analyst.api.local.background import Background
from analyst.api.local.profile import read_catalog
from analyst.api.local.report import Report, with_stand_ins
from analyst.api.local.request import Request, Source
from analyst.api.local.runs import Runs

_MOST_TABLES = 8
_MOST_ROWS = 20
_HELP = """\
/add FILE…    add files, folders or databases
/show         the programs behind the last answer
/export FILE  the conversation as .html, .pdf, .xlsx or .ipynb
/save FILE    the last answer's plan, to run again with --plan
/new          forget the questions so far
/quit         leave, as Ctrl-D does. Ctrl-C stops a question."""


def run_chat(opening: Request) -> None:
    """`opening` has the files and the options. Raises `BadRequest` if they cannot be used."""
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, lambda number, _: sys.exit(128 + number))
    chat = _Chat(opening)
    try:
        chat.begin()
        while chat.take_turn():
            pass
    finally:
        chat.background.stop()
    if chat.last:
        tell(f"To go on later: analyst chat --after {chat.last[:8]}")


class _Chat:
    def __init__(self, opening: Request) -> None:
        self.background = Background()
        self.last: str | None = None
        """The latest run that can be followed up."""
        self._opening = opening
        self._sources = list(opening.sources)
        self._unread = list(opening.sources)
        self._report: Report | None = None
        self._suggestions: list[str] = []
        self._typed = sys.stdin is not None and sys.stdin.isatty()
        self._console = Console(markup=False, emoji=False, highlight=False)
        self._aside = Console(stderr=True, markup=False, emoji=False, highlight=False, soft_wrap=True)

    def begin(self) -> None:
        if self._typed:
            with suppress(ImportError):
                import readline  # noqa: F401 (gives `input` its editing and history)
        if self._opening.after is not None:
            earlier = self.background.call(lambda runs: runs.earlier(self._opening.after or ""))
            self.last = earlier.id
            tell(f"after: {earlier.question}")
        if self._unread or not self.last:
            self._introduce(self._unread)
        if self._typed:
            tell("Ask a question, or /help.")

    def take_turn(self) -> bool:
        """False when the user has left."""
        try:
            line = input("\n› " if self._typed else "").strip()
            word, _, rest = line.partition(" ")
            if line in ("/quit", "/exit", "quit", "exit"):
                return False
            if word.startswith("/"):
                self._command(word, rest)
            elif line in (offered := {str(at): text for at, text in enumerate(self._suggestions, 1)}):
                tell(offered[line])
                self._ask(offered[line])
            elif line:
                self._ask(line)
        except EOFError:
            return False
        except KeyboardInterrupt:
            if not self._typed:
                raise
            tell("")
            tell("Stopped. Ctrl-D leaves.")
        except UnicodeDecodeError:
            tell("analyst: That line is not text in the terminal's encoding.")
        except BadRequest as error:
            self._say([without_passwords(f"analyst: {error}")])
        return True

    def _command(self, name: str, rest: str) -> None:
        try:
            arguments = shlex.split(rest)
        except ValueError as error:
            raise BadRequest(f"{error} after {brief(name)}.") from None
        match name, arguments:
            case "/add", [_, *_]:
                self._introduce(sources := [Source(path) for path in arguments])
                self._sources += sources
                self._unread += sources
            case "/new", []:
                self.last, self._report, self._unread = None, None, list(self._sources)
                tell("A new conversation." if self._sources else "A new conversation. Give it data with /add.")
            case "/show", []:
                show_run(self._answered().record.id, as_json=False)
            case "/export", [path]:
                run = self.last or self._answered().record.id
                self.background.call(lambda runs: runs.export(run, Path(path).expanduser()))
                tell(f"wrote {path}")
            case "/save", [path]:
                (saved := Saved(self._answered(), self._opening)).plan(Path(path).expanduser())
                self._say(saved.lines)
            case _:
                self._aside.print(_HELP)

    def _answered(self) -> Report:
        if not self._report:
            raise BadRequest("Ask a question first.")
        return self._report

    def _introduce(self, sources: list[Source]) -> None:
        request = replace(self._opening, started=time.monotonic(), sources=sources, after=None)
        catalog = self.background.call(lambda runs: read_catalog(runs.services, request))
        members = {name for table in catalog.tables for name in table.members}
        lines = [
            f"{table.name} ({count(table.rows, 'row')}): {brief(', '.join(column.name for column in table.columns))}"
            for table in catalog.tables
            if table.name not in members
        ]
        lines += [f"{item.source}: a document" for item in catalog.documents]
        lines[_MOST_TABLES:] = [f"and {len(lines) - _MOST_TABLES} more"] * (len(lines) > _MOST_TABLES)
        self._say([*lines, *(f"warning: {problem.source}: {problem.cause}" for problem in catalog.problems)])
        self._suggest(builtin.suggest(catalog))

    def _ask(self, question: str) -> None:
        request = replace(
            self._opening, question=question, started=time.monotonic(), sources=self._unread, after=self.last
        )
        watch = partial(showing_progress, only_looks=True)
        self._report = report = self.background.call(lambda runs: runs.reply(request, watch))
        (saved := Saved(report, request)).files()
        if is_terminal():
            self._show(report.record, saved.places)
        else:
            put(printable(report.record, saved.places))
        self._say([*remarks(report.record), *saved.lines], "dim")
        self._suggest(report.suggestions)
        if self.background.call(partial(_is_kept, report.record.id)):
            self.last, self._unread = report.record.id, []
        else:
            self._say(["warning: This turn's data was not kept (see ANALYST_KEEP_MB), so the next cannot build on it."])

    def _show(self, record: Record, places: dict[str, Path]) -> None:
        answer = with_stand_ins(record, {name: str(path) for name, path in places.items()})
        answer = answer["files"] if record.shape == "files" else answer
        if record.shape in ("value", "text"):
            values = {"": answer}
        else:
            values = answer if isinstance(answer, dict) else {str(at): value for at, value in enumerate(answer, 1)}
        for name, value in values.items():
            label = f"{one_line(name)}: " if len(values) > 1 else ""
            if _is_table(value):
                self._console.print(_table(label, value))
            elif value is not None:
                text = inert(_text(value))
                self._console.print(Text.assemble(label, (text, "" if "\n" in text else "bold")), soft_wrap=True)

    def _suggest(self, questions: list[str]) -> None:
        self._suggestions = questions
        self._say(["Try one of these, by its number:"] * bool(questions))
        self._say([f"[{at}] {text}" for at, text in enumerate(questions, 1)])

    def _say(self, lines: list[str], style: str = "") -> None:
        for line in lines:
            is_trouble = line.startswith(("warning", "no answer", "analyst:"))
            self._aside.print(one_line(line), style="yellow" if is_trouble else style)


async def _is_kept(run_id: str, runs: Runs) -> bool:
    with suppress(BadRequest):
        return bool(await runs.earlier(run_id))
    return False


def _is_table(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(row, dict) for row in value)


def _table(title: str, rows: list[dict[str, Any]]) -> Table:
    shown = rows[:_MOST_ROWS]
    caption = f"{len(shown)} of {count(len(rows), 'row')}; /export has more" if len(rows) > len(shown) else None
    table = Table(title=Text(title) or None, title_justify="left", caption=caption, box=box.SIMPLE_HEAD)
    names = list(dict.fromkeys(name for row in shown for name in row))
    for name in names:
        is_number = any(isinstance(row.get(name), int | float) for row in shown)
        table.add_column(Text(one_line(name)), justify="right" if is_number else "left", overflow="fold")
    for row in shown:
        table.add_row(*(Text("" if row.get(name) is None else inert(_text(row[name]))) for name in names))
    return table


def _text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
