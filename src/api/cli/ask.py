"""`analyst ask`: the answer on standard output, files where they belong, and all else on standard error."""

import asyncio
import contextlib
import json
import os
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from analyst.agent.errors import BadRequest
from analyst.agent.record import Record
from analyst.agent.services import Services
from analyst.api.cli.progress import showing_progress
from analyst.api.cli.questions import with_question
from analyst.api.cli.terminal import is_terminal, put, tell
from analyst.api.inputs import brief, cause_of, count
from analyst.api.local.report import Report, with_stand_ins
from analyst.api.local.request import Request
from analyst.api.local.runs import Runs
from analyst.tools.files import write_whole

_MOST_NAMES = 8


async def run_ask(services: Services, request: Request, save_plan: Path | None = None) -> int:
    """The exit status. Raises `BadRequest` if the run cannot start."""
    request = await asyncio.to_thread(with_question, request, services.settings)
    async with Runs(services) as runs:
        report = await runs.reply(request, showing_progress)
        record, saved = report.record, Saved(report, request)
        saved.files()
        if save_plan:
            saved.plan(save_plan)
        try:
            put(printable(record, saved.places))
        finally:
            for line in (*remarks(record), *(f"try: {text}" for text in report.suggestions), *saved.lines):
                tell(line)
    kept = os.access(services.store.folder / record.id / "record.json", os.F_OK)
    unkept = "" if kept else "; its record could not be kept (see `analyst doctor`)"
    tell(f"run {record.id} {record.status} in {record.seconds:.1f} s{unkept}")
    return 2 if saved.failed else 0 if record.status == "complete" else 3


class Saved:
    """Everything that the command writes to disk. A failure is noted, and costs nothing else."""

    def __init__(self, report: Report, request: Request) -> None:
        self.places: dict[str, Path] = {}
        self.lines: list[str] = []
        self.failed = False
        self._report, self._request = report, request

    def files(self) -> None:
        out = (self._request.workspace or Path()) / "out"
        with self._noting_failure(out):
            self._deliverables(out)
        if is_terminal():
            with self._noting_failure(out):
                self._images(out)

    def plan(self, path: Path) -> None:
        report, request = self._report, self._request
        if not (plan := report.plan):
            self.lines.append(f"No plan was saved to {path}, because nothing was answered.")
            return
        with self._noting_failure(path):
            given = [request.question, request.schema, *(file.path for file in report.inputs)]
            inputs = [other for other in given if isinstance(other, Path) and other.exists()]
            if path.exists() and any(map(path.samefile, inputs)):
                raise BadRequest(f"The plan was not saved: {path} is an input. Choose another file.")
            if path.exists() and not path.is_file():  # a pipe or a device is written to, never replaced
                path.write_bytes(plan.to_json().encode())
            else:
                write_whole(path.resolve(), plan.to_json().encode())
            gaps = f", with {count(len(missing), 'output')} unanswered" if (missing := report.record.missing) else ""
            self.lines.append(f"saved the plan to {path}{gaps}")

    @contextlib.contextmanager
    def _noting_failure(self, path: Path) -> Iterator[None]:
        try:
            yield
        except (BadRequest, OSError) as error:
            cause = error if isinstance(error, BadRequest) else f"Cannot write to {brief(path)}: {cause_of(error)}."
            self.lines.append(f"analyst: {cause}")
            self.failed = True

    def _deliverables(self, out: Path) -> None:
        self.places |= self._report.deliver(out)
        self.lines += [f"wrote {path}" for path in self.places.values()]
        for answer in self._report.record.answers:
            if answer.type == "file" and not answer.answered and (out / answer.name).exists():
                self.lines.append(f"warning: {out / answer.name} was there before, and is not from this run.")

    def _images(self, out: Path) -> None:
        for position, (name, image) in enumerate(self._report.images.items(), 1):
            if name not in self.places:
                stem = re.sub(r"\W+", "-", name, flags=re.ASCII).strip("-")[:60] or "chart"
                path = out / f"{self._report.record.id[:8]}-{position}-{stem}.{image.format}"
                out.mkdir(exist_ok=True)
                with path.open("xb") as file:
                    file.write(image.data)
                self.places[name] = path


def printable(record: Record, places: dict[str, Path]) -> str:
    """A terminal is shown where images and files are, in place of their contents, and prose as it reads."""
    terminal = is_terminal()
    answer = with_stand_ins(record, {name: str(path) for name, path in places.items()}) if terminal else record.answer
    if record.shape == "text" or (terminal and isinstance(answer, str) and "\n" in answer):
        return str(answer)
    return json.dumps(answer, ensure_ascii=False, indent=2 if terminal else None)


def remarks(record: Record) -> Iterator[str]:
    """Readings, assumptions, warnings and reasons. One that several answers share is said once."""
    readings, warnings, reasons = (defaultdict[str, list[str]](list) for _ in range(3))
    for answer in record.answers:
        if not answer.answered:
            reasons[answer.reason or ""].append(answer.name)
        elif answer.reading:
            readings[answer.reading].append(answer.name)
        for text in answer.warnings:
            warnings[text].append(answer.name)
    yield from (f"{_listed(names)}: {text}" for text, names in readings.items())
    yield from (f"assumed: {text}" for text in record.assumptions)
    yield from (f"warning: {text}" for text in record.warnings if text not in warnings)
    yield from (f"warning ({_listed(names)}): {text}" for text, names in warnings.items())
    # Every reason ends with the sources that were not read, which the warnings have just named.
    yield from (
        f"no answer ({_listed(names)}): {text.partition(' Not read: ')[0].removeprefix('No answer: ')}"
        for text, names in reasons.items()
    )


def _listed(names: list[str]) -> str:
    more = f" and {len(names) - _MOST_NAMES} more" if len(names) > _MOST_NAMES else ""
    return ", ".join(names[:_MOST_NAMES]) + more
