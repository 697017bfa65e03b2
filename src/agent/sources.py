"""Where tables come from: files, web pages, lakes and databases, behind one protocol."""

from __future__ import annotations

import asyncio
import logging
from collections.abc import Awaitable, Callable, Mapping, Sequence
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING, Protocol

from analyst.agent.errors import describe_crash
from analyst.agent.plan import Step
from analyst.tools.catalog import Attachment, Catalog, Problem, Table
from analyst.tools.database import Databases, is_database_url
from analyst.tools.database.urls import database_name, shown
from analyst.tools.errors import ToolError
from analyst.tools.lake import find_locations
from analyst.tools.read_options import ReadOptions
from analyst.tools.readers import load, load_pasted
from analyst.tools.results import Result
from analyst.tools.sql import run_query
from analyst.tools.web import find_urls

if TYPE_CHECKING:
    from analyst.agent.context import Context
    from analyst.agent.state import State
    from analyst.tools.lake import Lake

log = logging.getLogger("analyst.run")

MOST_URLS = 20
PASTED = "the question"
"""The source of a table that was pasted into the question."""
_NO_PASSWORD = "A database's password is never kept, so give its URL again."


class Source(Protocol):
    """A table's `origin` names the source that answers for it."""

    def locations(self, state: State) -> list[str]:
        """What the request names of this kind, and is yet to be fetched."""

    async def read(self, state: State) -> Catalog:
        """Read and profile all that the request has of this kind. What cannot be read is a `Problem`."""

    async def query(self, state: State, step: Step, local: Mapping[str, Path], *, timeout: float) -> Result:
        """Run a step's SQL on this source's tables and the `local` ones. Raises `ToolError`."""

    async def whole(self, state: State, table: Table, *, timeout: float) -> Path:
        """All of a table as a Parquet file, for Python. Raises `ToolError` if it is too large."""

    async def aclose(self) -> None: ...


def make_sources(context: Context) -> dict[str, Source]:
    return {"file": Files(context), "web": Pages(context), "lake": Lakes(context), "database": LiveDatabases(context)}


class Files:
    def __init__(self, context: Context) -> None:
        self._context = context

    def locations(self, state: State) -> list[str]:
        return []

    async def read(self, state: State) -> Catalog:
        workers, deadline, files = self._context.workers, self._context.deadline, state.job.attachments
        question, taken = state.question, _names(state.catalog)
        # A file that never finishes loading must leave time for the answers that do not need it.
        timeout = deadline.left * (0.6 if len(files) > 1 else 0.9)
        catalog = await load(workers, files, state.folder, question=question, timeout=timeout, taken=taken)
        taken += _names(catalog)
        catalog.add(await load_pasted(workers, question, state.folder, timeout=deadline.left / 4, taken=taken))
        return catalog

    async def query(self, state: State, step: Step, local: Mapping[str, Path], *, timeout: float) -> Result:
        workers = self._context.workers
        return await run_query(workers, step.program, local, state.folder, timeout=timeout, parameters=state.parameters)

    async def whole(self, state: State, table: Table, *, timeout: float) -> Path:
        assert table.path is not None
        return table.path

    async def aclose(self) -> None:
        pass


class Pages(Files):
    """Once it is fetched, a page is a file."""

    def locations(self, state: State) -> list[str]:
        lakes = find_locations(state.question)
        return _unread(state, [url for url in find_urls(state.question) if url not in lakes])

    async def read(self, state: State) -> Catalog:
        context, urls = self._context, self.locations(state)
        web, timeout = context.services.web, context.deadline.left / 2
        names = _free_names(state.catalog, "page", len(urls))
        return await _fetched(
            state,
            urls,
            lambda at: web.load(
                context.workers, urls[at], names[at], state.folder, question=state.question, timeout=timeout
            ),
        )


class Lakes:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._lake: Lake | None = None
        self._opened: dict[str, asyncio.Task[Table]] = {}

    def locations(self, state: State) -> list[str]:
        return _unread(state, find_locations(state.question))

    async def read(self, state: State) -> Catalog:
        urls = self.locations(state)
        names = _free_names(state.catalog, "lake", len(urls))

        async def profile(at: int) -> Catalog:
            return Catalog(tables=[await self._open(state, urls[at], names[at])])

        return await _fetched(state, urls, profile)

    async def query(self, state: State, step: Step, local: Mapping[str, Path], *, timeout: float) -> Result:
        lake = await self._reopened(state)
        lake.expect([other.program for other in state.current.steps if other.language == "duckdb"])
        named = {name: path for name, path in local.items() if name in step.names()}
        # A scan cannot be made faster by rewriting its query, so a plan's gets all the time that there is.
        timeout = timeout if state.is_look else self._context.deadline.left * 0.98
        return await lake.query(step.program, named, dialect=step.dialect, timeout=timeout, parameters=state.parameters)

    async def whole(self, state: State, table: Table, *, timeout: float) -> Path:
        return await (await self._reopened(state)).fetch(table.name, timeout=timeout)

    async def aclose(self) -> None:
        if self._lake:
            await self._lake.aclose()

    async def _reopened(self, state: State) -> Lake:
        """A follow-up or a resumed run has the profiles, and has yet to list the files."""
        tables = [table for table in state.catalog.tables if table.origin == "lake"]
        if tables and state.job.offline:
            raise ToolError(f"{tables[0].source} was not read, because this run is offline.")
        await asyncio.gather(*(self._open(state, table.source, table.name) for table in tables))
        return self._session(state)

    def _open(self, state: State, url: str, name: str) -> Awaitable[Table]:
        if name not in self._opened:
            opening = self._session(state).open(
                url, name, question=state.question, timeout=self._context.deadline.left / 2
            )
            self._opened[name] = self._context.spawn(opening)
        return asyncio.shield(self._opened[name])

    def _session(self, state: State) -> Lake:
        from analyst.tools.lake import Lake

        settings = self._context.settings
        self._lake = self._lake or Lake(
            self._context.workers,
            state.folder,
            web=self._context.services.web,
            endpoint=settings.s3_endpoint,
            buckets=settings.s3_buckets,
            spark_url=settings.spark_url,
            spark_paths=settings.spark_paths,
            memory_mb=settings.memory_mb,
        )
        return self._lake


class LiveDatabases:
    """Only those that the caller or the operator named. Each run connects anew, since no password is stored."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._session: Databases | None = None
        self._opening: asyncio.Task[Catalog] | None = None

    def locations(self, state: State) -> list[str]:
        return list(self._urls(state))

    async def read(self, state: State) -> Catalog:
        self._opening = self._opening or self._context.spawn(self._open(state))
        return await asyncio.shield(self._opening)

    async def query(self, state: State, step: Step, local: Mapping[str, Path], *, timeout: float) -> Result:
        session = await self._connected(state)
        tables = [table for table in state.catalog.tables if table.origin == "database"]
        aliases = {alias: table.name for table in tables for alias in table.aliases}
        return await session.query(step.program, local, timeout=timeout, parameters=state.parameters, aliases=aliases)

    async def whole(self, state: State, table: Table, *, timeout: float) -> Path:
        return await (await self._connected(state)).fetch(table.name, timeout=timeout)

    async def aclose(self) -> None:
        if self._session:
            await self._session.aclose()

    def _urls(self, state: State) -> dict[str, tuple[str, str]]:
        """Each database's name and URL, by its URL as shown. Those of earlier turns come first."""
        earlier = dict.fromkeys(table.source for table in state.catalog.tables if table.origin == "database")
        inputs = [text for text in state.files if is_database_url(text)]  # of a graph that runs by itself
        urls = {shown(url): (database_name(url), url) for url in [*(earlier if state.job.reconnect else []), *inputs]}
        for name, url in self._context.databases.items():
            urls[shown(url)] = database_name(url) if is_database_url(name) else name, url
        return {source: urls[source] for source in [*earlier, *urls] if source in urls}

    async def _open(self, state: State) -> Catalog:
        context, found = self._context, Catalog()
        self._session = Databases(context.workers, state.folder, memory_mb=context.settings.memory_mb)
        urls, given = self._urls(state), {*context.databases.values(), *state.files}
        for source, (name, url) in urls.items():
            # Even the tables of a database that fails now keep their names, or an earlier step would read another's.
            taken = [table.name for table in state.catalog.tables if table.source != source]
            timeout = context.deadline.left / 2
            try:
                found.add(await self._session.open(url, name, question=state.question, timeout=timeout, taken=taken))
            except ToolError as error:
                cause = str(error) if url in given else f"{_NO_PASSWORD} Without one: {error}"
                found.problems.append(Problem(source=source, cause=cause))
        return found

    async def _connected(self, state: State) -> Databases:
        found = await self.read(state)
        if not (found.tables and self._session):
            raise ToolError(" ".join(problem.cause for problem in found.problems) or _NO_PASSWORD)
        return self._session


def with_options(file: Attachment, *layers: Mapping[str, ReadOptions]) -> Attachment:
    """`file` with the options of every name or pattern that fits it. A later one overrides an earlier one."""
    options = file.options.model_dump(exclude_none=True)
    for layer in layers:
        for pattern, more in layer.items():
            if _fits(file, pattern):
                options |= more.model_dump(exclude_none=True)
    return file.model_copy(update={"options": ReadOptions(**options)})


def _fits(file: Attachment, pattern: str) -> bool:
    names = (file.name.lower(), PurePosixPath(file.name).name.lower())
    return any(name == pattern.lower() or fnmatchcase(name, pattern.lower()) for name in names)


def inherited_options(saved: Mapping[str, ReadOptions], files: Sequence[Attachment]) -> dict[str, ReadOptions]:
    """A file that a saved plan does not know is read as the ones that it replaces, or joins, where those agree."""
    new = [file for file in files if saved and not any(_fits(file, pattern) for pattern in saved)]
    gone = [pattern for pattern in saved if new and not any(_fits(file, pattern) for file in files)]
    found = {}
    for file in new:
        path = PurePosixPath(file.name)
        beside = [pattern for pattern in saved if path.parent.name and PurePosixPath(pattern).parent == path.parent]
        alike = [
            dict(saved[name]) for name in gone or beside if PurePosixPath(name).suffix.lower() == path.suffix.lower()
        ]
        given = {name: [each[name] for each in alike if each[name] is not None] for name in ReadOptions.model_fields}
        agreed = {
            name: values[0] for name, values in given.items() if values and values.count(values[0]) == len(values)
        }
        found[file.name] = ReadOptions(**agreed)
    return found


def joined(*catalogs: Catalog) -> Catalog:
    whole = Catalog()
    for catalog in catalogs:
        whole.add(catalog)
    return whole


async def _fetched(state: State, urls: Sequence[str], fetch: Callable[[int], Awaitable[Catalog]]) -> Catalog:
    """All at once, and in the order asked, so that the prompt does not depend on which came first."""

    async def one(at: int) -> Catalog:
        try:
            if state.job.offline:
                raise ToolError("not fetched, because this run is offline")
            if at >= MOST_URLS:
                raise ToolError(f"past the limit of {MOST_URLS} URLs a question")
            return await fetch(at)
        except ToolError as error:
            cause = str(error)
        except Exception as error:
            log.exception("a fetch failed", extra={"run": state.id})
            cause = f"fetching it ended in {describe_crash(error)}"
        return Catalog(problems=[Problem(source=urls[at], cause=cause)])

    return joined(*await asyncio.gather(*map(one, range(len(urls)))))


def _names(catalog: Catalog) -> list[str]:
    return [table.name for table in catalog.tables]


def _unread(state: State, urls: Sequence[str]) -> list[str]:
    known = {table.source for table in state.catalog.tables} | {item.source for item in state.catalog.documents}
    return [url for url in urls if url not in known]


def _free_names(catalog: Catalog, stem: str, count: int) -> list[str]:
    """`page1`, `page2` and on, past those of earlier turns."""
    used = {table.name.partition("_")[0] for table in catalog.tables if "://" in table.source}
    return [name for number in range(1, count + len(used) + 1) if (name := f"{stem}{number}") not in used][:count]
