"""Intake and fetch: read and profile what the request gives, on top of what earlier turns have read."""

import asyncio
import shutil
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from pathlib import Path

from analyst.agent.context import Context
from analyst.agent.conversation import Kept, stamp, without_results
from analyst.agent.deliverables.workspace import attachments_of
from analyst.agent.errors import BadRequest
from analyst.agent.job import Job
from analyst.agent.plan import IMAGE_TYPES
from analyst.agent.run import Run
from analyst.agent.sources import PASTED, inherited_options, joined, with_options
from analyst.agent.specialists import specialist
from analyst.agent.state import State, Update
from analyst.tools.catalog import Catalog, Table
from analyst.tools.database import is_database_url
from analyst.tools.facts import link_tables
from analyst.tools.read_options import ReadOptions

_NOT_CONNECTED = "A database that the question names is not connected to. Give its URL as a file, or in analyst.toml."


async def intake(state: State, context: Context) -> Update:
    started = time.monotonic()
    state = context.opening or await asyncio.to_thread(_opening, state, context)
    state = state.updated(await context.in_time(state, _read(state, context)))
    return state.updated({"timings": {"intake": round(time.monotonic() - started, 3)}}).as_update()


async def fetch(state: State, context: Context) -> Update:
    """Read the pages, lakes and databases that the request names, so that the planner sees real columns."""
    if not (sources := [source for source in context.sources.values() if source.locations(state)]):
        return {}
    found = await asyncio.gather(*(source.read(state) for source in sources))
    # What is read now replaces what an earlier turn had of it, or failed to have.
    read = joined(*found)
    anew = {table.source for table in read.tables} | {problem.source for problem in read.problems}
    earlier = {
        "tables": [table for table in state.catalog.tables if table.source not in anew],
        "problems": [problem for problem in state.catalog.problems if problem.source not in anew],
    }
    return {"catalog": joined(state.catalog.model_copy(update=earlier), read)}


async def read_again(state: State, context: Context, options: dict[str, ReadOptions]) -> Update:
    """Read the files anew with these options. All are read, because a family of files is typed together."""
    files = [with_options(file, options) for file in state.attachments]
    at_hand = [file for file in files if file.name not in state.unavailable]
    rest = _without(state.catalog, {PASTED, *(file.name for file in at_hand)})
    state = replace(state, catalog=rest, job=replace(state.job, attachments=at_hand))
    catalog = await _linked(state, context, await context.sources["file"].read(state))
    return {"catalog": catalog, "attachments": files, "turns": without_results(state.turns)}


@asynccontextmanager
async def surveyed(run: Run) -> AsyncIterator[State]:
    """The state once all is read, with no plan and no record. Its tables last as long as the block."""
    try:
        for node in (intake, fetch):
            run.follow(await node(run.state, run.context))
        if run.state.stopped:
            raise BadRequest(f"The data was not read: {run.state.stopped}.")
        yield run.state
    finally:
        await run.context.aclose()
        await asyncio.to_thread(shutil.rmtree, run.state.folder, ignore_errors=True)


def _opening(given: State, context: Context) -> State:
    """A run from the graph's own input. On a thread that has ended a run, it follows that one up."""
    settings, after = context.settings, given.id if given.status != "running" and given.was_read else None
    known = {file.path: given.stamps.get(file.name) for file in given.attachments} if after else {}
    paths = [Path(text) for text in given.files if not is_database_url(text)]
    files = [file for file in attachments_of(paths) if known.get(file.path) != stamp(file.path)]
    job = context.project.applied_to(Job(given.question, files, after=after, keep=True))
    state = State.opening(job, settings, context.services.store)
    # A checkpoint refers to the tables, so they stay with the record, and go when it expires.
    with suppress(OSError):
        (settings.home / "runs" / state.id).mkdir(mode=0o700, parents=True)
        state.folder = settings.home / "runs" / state.id / "work"
    return replace(state, files=given.files)


async def _read(state: State, context: Context) -> Update:
    _warm_what_is_coming(state, context)
    update = await asyncio.to_thread(_prepare, state, context)
    state = state.updated(update)
    files = context.sources["file"]
    read = await files.read(state)
    if kin := _kin(state, read):  # A file that joins a family is typed together with the others.
        if lost := sorted(kin.intersection(state.unavailable)):
            update["warnings"] += [f"To be one table with the new files, {', '.join(lost[:5])} must be given again."]
        else:
            names = kin | {file.name for file in state.job.attachments}
            job = replace(state.job, attachments=[file for file in state.attachments if file.name in names])
            state = replace(state, catalog=_without(state.catalog, kin), job=job)
            read = await files.read(state)
    return update | {"catalog": await _linked(state, context, read), "was_read": True}


def _kin(state: State, read: Catalog) -> set[str]:
    """The files of earlier turns that have the same columns as one that was read now."""

    def shape(table: Table) -> frozenset[str]:
        return frozenset(column.name.lower() for column in table.columns)

    new = {shape(table) for table in read.tables if table.source != PASTED}
    sources = {part for table in state.catalog.tables if shape(table) in new for part in _holders(table.source)}
    return sources.intersection(file.name for file in state.attachments)


def _holders(source: str) -> list[str]:
    """The source, and each archive that it may be in."""
    parts = source.split("/")
    return ["/".join(parts[:length]) for length in range(1, len(parts) + 1)]


async def _linked(state: State, context: Context, read: Catalog) -> Catalog:
    catalog = joined(state.catalog, read)
    catalog.metrics = list({metric.name: metric for metric in [*catalog.metrics, *state.job.metrics]}.values())
    if read.tables:
        await link_tables(context.workers, catalog, state.folder, timeout=context.deadline.left / 10)
    return catalog


def _prepare(state: State, context: Context) -> Update:
    """Make the run's folder, and take over from the earlier turn. A file given again replaces its namesake."""
    job, store, kept = state.job, context.services.store, Kept(catalog=Catalog(), attachments=[], turns=[])
    state.folder.mkdir(mode=0o700, exist_ok=True)
    if job.after:  # A run in the background has its own links to the data, which outlast the earlier turn.
        if not (found := store.load_data(state.id) or store.load_data(job.after)):
            raise BadRequest("the earlier turn's data has expired. Ask with the files.")
        kept = found
    given = {file.name for file in job.attachments}
    changed = [name for name in kept.changed_files() if name not in given]
    unavailable = [*changed, *(name for name in kept.dropped if name not in given)]
    carried = [file for file in kept.attachments if file.name not in given]
    saved = inherited_options(job.plan.files, job.attachments) | job.plan.files if job.plan else {}
    new = [with_options(file, saved, job.read_options) for file in job.attachments]
    # New options for a file that was read, as when a user corrects a misread, have it read again.
    anew = [other for file in carried if (other := with_options(file, job.read_options)) != file]
    new += [file for file in anew if file.name not in unavailable]
    names = {file.name for file in new}
    own = {file.name: stamp(file.path) for file in job.attachments if not _is_under(file.path, job.copies)}
    turns = [turn for turn in kept.turns if turn.run != job.edit_of]
    return {
        "job": replace(job, attachments=new, notes=job.notes or kept.notes),
        "catalog": _without(kept.catalog, names | ({PASTED} if job.edit_of else set())),
        "attachments": [*(file for file in carried if file.name not in names), *new],
        "stamps": {name: value for name, value in kept.stamps.items() if name not in given} | own,
        "unavailable": unavailable,
        "turns": without_results(turns) if new else turns,
        "warnings": [
            f"{name} has changed or gone since it was read, and is used as it was. Give it again to read it anew."
            for name in changed
        ]
        + [_NOT_CONNECTED] * any(is_database_url(word.strip("<(`'\"")) for word in state.question.split()),
    }


def _is_under(path: Path, folder: Path | None) -> bool:
    return folder is not None and path.resolve().is_relative_to(folder.resolve())


def _without(catalog: Catalog, files: set[str]) -> Catalog:
    """What came of these files is left out: their archives' members too, and any family that they are in."""

    def stays(source: str) -> bool:
        return files.isdisjoint(_holders(source))

    gone = {table.name for table in catalog.tables if not stays(table.source)}
    return Catalog(
        tables=[table for table in catalog.tables if gone.isdisjoint([table.name, *table.members])],
        documents=[document for document in catalog.documents if stays(document.source)],
        pictures=[picture for picture in catalog.pictures if stays(picture.source)],
        problems=[problem for problem in catalog.problems if stays(problem.source)],
        metrics=catalog.metrics,
    )


def _warm_what_is_coming(state: State, context: Context) -> None:
    if plan := state.job.plan:
        coming = {step.specialist for step in plan.steps}
    else:
        coming = {"stats"} if context.model(state) else set()
        if any(slot.type in IMAGE_TYPES for slot in state.contract.slots):
            coming.add("chart")
    for name in coming:
        specialist(name).warm(context)
