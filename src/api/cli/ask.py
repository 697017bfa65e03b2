"""`analyst ask`: the answer on standard output, files where they belong, and all else on standard error."""

import asyncio
import contextlib
import importlib
import json
import os
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from analyst.agent.errors import BadRequest
from analyst.agent.record import Record
from analyst.agent.run import Run
from analyst.agent.services import Services
from analyst.api.cli.progress import showing_progress
from analyst.api.cli.questions import with_question
from analyst.api.cli.terminal import count, is_terminal, put, tell
from analyst.api.inputs import brief, cause_of
from analyst.api.local.report import deliver, images_of, plan_worth_saving, with_stand_ins
from analyst.api.local.request import Request, make_job
from analyst.tools.files import write_whole

_MOST_NAMES = 8


async def run_ask(services: Services, request: Request, save_plan: Path | None = None) -> int:
    """The exit status. Raises `BadRequest` if the run cannot start."""
    request = await asyncio.to_thread(with_question, request, services.settings)
    run = Run(services, await asyncio.to_thread(make_job, request, services.settings))
    services.workers.start("data")  # It loads its libraries while this process loads the graph's.
    async with contextlib.AsyncExitStack() as stack:
        with showing_progress(run):
            engine = await asyncio.to_thread(importlib.import_module, "analyst.agent.engine")
            record: Record = await stack.enter_async_context(engine.execute(run))
        saved = _Saved(run, request, save_plan)
        try:
            put(_printable(record, saved.places))
        finally:
            for line in (*_remarks(record), *saved.notes, *(f"analyst: {failure}" for failure in saved.failures)):
                tell(line)
    kept = os.access(services.store.folder / record.id / "record.json", os.F_OK)
    unkept = "" if kept else "; its record could not be kept (see `analyst doctor`)"
    tell(f"run {record.id} {record.status} in {record.seconds:.1f} s{unkept}")
    return 2 if saved.failures else 0 if record.status == "complete" else 3


class _Saved:
    """Everything that the command writes to disk. A failure is noted, and costs nothing else."""

    def __init__(self, run: Run, request: Request, plan_path: Path | None) -> None:
        self.places: dict[str, Path] = {}
        self.notes: list[str] = []
        self.failures: list[str] = []
        self._run = run
        out = (request.workspace or Path()) / "out"
        with self._noting_failure(out):
            self._deliverables(out)
        if is_terminal():
            with self._noting_failure(out):
                self._images(out)
        if plan_path:
            with self._noting_failure(plan_path):
                self._plan(plan_path, request)

    @contextlib.contextmanager
    def _noting_failure(self, path: Path) -> Iterator[None]:
        try:
            yield
        except BadRequest as error:
            self.failures.append(str(error))
        except OSError as error:
            self.failures.append(f"Cannot write to {brief(path)}: {cause_of(error)}.")

    def _deliverables(self, out: Path) -> None:
        self.places |= deliver(self._run, out)
        self.notes += [f"wrote {path}" for path in self.places.values()]
        for answer in self._run.record.answers:
            if answer.type == "file" and not answer.answered and (out / answer.name).exists():
                self.notes.append(f"warning: {out / answer.name} was there before, and is not from this run.")

    def _images(self, out: Path) -> None:
        for position, (name, image) in enumerate(images_of(self._run).items(), 1):
            if name not in self.places:
                stem = re.sub(r"\W+", "-", name, flags=re.ASCII).strip("-")[:60] or "chart"
                path = out / f"{self._run.id[:8]}-{position}-{stem}.{image.format}"
                out.mkdir(exist_ok=True)
                with path.open("xb") as file:
                    file.write(image.data)
                self.places[name] = path

    def _plan(self, path: Path, request: Request) -> None:
        record = self._run.record
        if not (plan := plan_worth_saving(record)):
            self.notes.append(f"No plan was saved to {path}, because nothing was answered.")
            return
        given = [request.question, request.schema, *(attachment.path for attachment in self._run.job.attachments)]
        if path.exists() and any(isinstance(other, Path) and path.samefile(other) for other in given):
            raise BadRequest(f"The plan was not saved: {path} is an input. Choose another --save-plan.")
        if path.exists() and not path.is_file():  # a pipe or a device is written to, never replaced
            path.write_bytes(plan.to_json().encode())
        else:
            write_whole(path.resolve(), plan.to_json().encode())
        gaps = f", with {count(len(record.missing), 'output')} unanswered" if record.missing else ""
        self.notes.append(f"saved the plan to {path}{gaps}")


def _printable(record: Record, places: dict[str, Path]) -> str:
    """A terminal is shown where images and files are, in place of their contents."""
    terminal = is_terminal()
    answer = with_stand_ins(record, {name: str(path) for name, path in places.items()}) if terminal else record.answer
    if record.shape == "text":
        return str(answer)
    return json.dumps(answer, ensure_ascii=False, indent=2 if terminal else None)


def _remarks(record: Record) -> Iterator[str]:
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
    yield from dict.fromkeys(f"try: {text}" for answer in record.answers for text in answer.suggestions)


def _listed(names: list[str]) -> str:
    more = f" and {len(names) - _MOST_NAMES} more" if len(names) > _MOST_NAMES else ""
    return ", ".join(names[:_MOST_NAMES]) + more
