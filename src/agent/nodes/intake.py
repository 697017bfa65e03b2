"""Intake and fetch: read and profile what the request gives, on top of what earlier turns have read."""

import asyncio
import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from analyst.agent.context import Context
from analyst.agent.conversation import Kept, Turn, stamp
from analyst.agent.deliverables.workspace import attachments_of
from analyst.agent.job import Job
from analyst.agent.plan import IMAGE_TYPES
from analyst.agent.project import read_project
from analyst.agent.sources import joined, with_options
from analyst.agent.specialists import specialist
from analyst.agent.state import State, Update
from analyst.tools.catalog import Catalog
from analyst.tools.facts import link_tables
from analyst.tools.read_options import ReadOptions


async def intake(state: State, context: Context) -> Update:
    started = time.monotonic()
    state = context.opening or await asyncio.to_thread(_opening, state, context)
    state = state.updated(await context.in_time(state, _read(state, context)))
    return state.updated({"timings": {"intake": round(time.monotonic() - started, 3)}}).as_update()


async def fetch(state: State, context: Context) -> Update:
    """Read the pages, lakes and databases that the request names, so that the planner sees real columns."""
    sources = [source for source in context.sources.values() if source.locations(state)]
    found = await asyncio.gather(*(source.read(state) for source in sources))
    return {"catalog": joined(state.catalog, *found)}


async def read_again(state: State, context: Context, options: dict[str, ReadOptions]) -> Update:
    """Read the files anew with these options. All are read, because a family of files is typed together."""
    files = [with_options(file, state.job.read_options, options) for file in state.attachments]
    rest = _without(state.catalog, {file.name for file in files})
    rest.tables = [table for table in rest.tables if table.source != "the question"]
    anew = replace(state, catalog=rest, job=replace(state.job, attachments=files, read_options={}))
    return {"catalog": await _with_files(anew, context), "attachments": files, "turns": _outdated(state.turns)}


def _opening(given: State, context: Context) -> State:
    """A run from the graph's own input. On a thread that has ended a run, it follows that one up."""
    settings, after = context.settings, given.id if given.status != "running" and given.was_read else None
    known = {file.path: given.stamps.get(file.name) for file in given.attachments} if after else {}
    files = [file for file in attachments_of(map(Path, given.files)) if known.get(file.path) != stamp(file.path)]
    job = read_project(None, Path()).applied_to(Job(given.question, files, after=after, keep=True))
    state = State.opening(job, settings)
    # A checkpoint refers to the tables, so they stay with the record, and go when it expires.
    with suppress(OSError):
        (settings.home / "runs" / state.id).mkdir(mode=0o700, parents=True)
        state.folder = settings.home / "runs" / state.id / "work"
    return replace(state, files=given.files)


async def _read(state: State, context: Context) -> Update:
    _warm_what_is_coming(state, context)
    update = await asyncio.to_thread(_prepare, state, context)
    return update | {"catalog": await _with_files(state.updated(update), context), "was_read": True}


async def _with_files(state: State, context: Context) -> Catalog:
    read = await context.sources["file"].read(state)
    catalog = joined(state.catalog, read)
    catalog.metrics = state.job.metrics or catalog.metrics
    if read.tables:
        await link_tables(context.workers, catalog, state.folder, timeout=context.deadline.left / 10)
    return catalog


def _prepare(state: State, context: Context) -> Update:
    """Make the run's folder, and take over from the earlier turn. A file given again replaces its namesake."""
    job = state.job
    state.folder.mkdir(mode=0o700, exist_ok=True)
    kept = (
        context.services.store.load_data(job.after) if job.after else Kept(catalog=Catalog(), attachments=[], turns=[])
    )
    given = {file.name for file in job.attachments}
    changed = [name for name in kept.changed_files() if name not in given]
    stamps = {name: value for name, value in kept.stamps.items() if name not in given}
    stamps |= {} if job.uploaded else {file.name: stamp(file.path) for file in job.attachments}
    return {
        "catalog": _without(kept.catalog, given),
        "attachments": [*(file for file in kept.attachments if file.name not in given), *job.attachments],
        "stamps": stamps,
        "turns": _outdated(kept.turns) if given else kept.turns,
        "warnings": [
            f"{name} has changed or gone since it was read, and is used as it was. Give it again to read it anew."
            for name in changed
        ],
        "changed": changed,
    }


def _without(catalog: Catalog, files: set[str]) -> Catalog:
    """What came of these files is left out: their archives' members too, and any family that they are in."""

    def stays(source: str) -> bool:
        parts = source.split("/")
        return files.isdisjoint("/".join(parts[:length]) for length in range(1, len(parts) + 1))

    gone = {table.name for table in catalog.tables if not stays(table.source)}
    return Catalog(
        tables=[table for table in catalog.tables if gone.isdisjoint([table.name, *table.members])],
        documents=[document for document in catalog.documents if stays(document.source)],
        pictures=[picture for picture in catalog.pictures if stays(picture.source)],
        problems=[problem for problem in catalog.problems if stays(problem.source)],
        metrics=catalog.metrics,
    )


def _outdated(turns: list[Turn]) -> list[Turn]:
    """The earlier turns without their results, so that their steps run again on the data as it now is."""
    return [
        turn.model_copy(update={"steps": [kept.model_copy(update={"table": None}) for kept in turn.steps]})
        for turn in turns
    ]


def _warm_what_is_coming(state: State, context: Context) -> None:
    if plan := state.job.plan:
        coming = {step.specialist for step in plan.steps}
    else:
        coming = {"stats"} if context.model(state) else set()
        if any(slot.type in IMAGE_TYPES for slot in state.contract.slots):
            coming.add("chart")
    for name in coming:
        specialist(name).warm(context)
