"""Load files into a catalog. Each is parsed in a worker of its own, so that a hang or a crash costs that file alone."""

from __future__ import annotations

import asyncio
import re
import time
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING
from uuid import uuid4

from analyst.tools.catalog import Attachment, Catalog, Problem
from analyst.tools.errors import ToolError
from analyst.tools.readers.limits import GB, MAX_MEMBERS, MAX_NESTING, MAX_UNPACKED_BYTES
from analyst.tools.readers.messages import Reply, Request
from analyst.tools.readers.naming import name_page_tables, name_tables

if TYPE_CHECKING:
    from analyst.tools.workers import Workers

_AT_ONCE = 6
_MAY_HOLD_TABLE = re.compile(r"(?m)^.*(?:\t|\||\S[,;]\S|[,;] *[0-9]).*\n.*[\t|,;]|```|<table")
_DATA_FILE = re.compile(r"(?i)(?<![\w/-])[\w-]{1,100}\.(?:csv|tsv|xlsx?|jsonl?|parquet)\b")

_Loaded = list[tuple[Attachment, Catalog]]


async def load(
    workers: Workers,
    attachments: Sequence[Attachment],
    folder: Path,
    *,
    question: str,
    timeout: float,
    taken: Collection[str] = (),
) -> Catalog:
    """A file that cannot be read becomes a `Problem`. No table is given a name in `taken`."""
    loader = _Loader(workers, folder, question, time.monotonic() + timeout)
    loaded = [each for files in await asyncio.gather(*map(loader.load, attachments)) for each in files]
    files = [(file, catalog.tables) for file, catalog in loaded]
    if len(files) == 1 and len(named := set(_DATA_FILE.findall(question))) == 1:
        # People rename a file and not their question.
        file, tables = files[0]
        files = [(file.model_copy(update={"aliases": [*file.aliases, *named]}), tables)]
    name_tables(files, taken)
    return _merged(loaded)


async def load_page(
    workers: Workers,
    file: Attachment,
    prefix: str,
    folder: Path,
    *,
    question: str,
    timeout: float,
    content_type: str = "",
) -> Catalog:
    """What a URL gave, in any format. `file.name` is the URL, and the tables are `<prefix>_table1` and so on."""
    catalog = _merged(await _Loader(workers, folder, question, time.monotonic() + timeout).load(file, content_type))
    name_page_tables(catalog.tables, prefix)
    return catalog


async def load_pasted(
    workers: Workers, question: str, folder: Path, *, timeout: float, taken: Collection[str] = ()
) -> Catalog:
    """The tables that were pasted into the question, as `pasted`, or `pasted_table1` and so on."""
    if not _MAY_HOLD_TABLE.search("\n".join(line[:200] for line in question.splitlines())):
        return Catalog()
    loader = _Loader(workers, folder, question, time.monotonic() + timeout)
    reply = await loader.call("read_pasted", Attachment(name="the question", path=folder / "question"), read=[])
    name_tables([(Attachment(name="pasted", path=folder), reply.catalog.tables)], taken)
    return reply.catalog


def _merged(loaded: _Loaded) -> Catalog:
    merged = Catalog()
    for _, catalog in loaded:
        merged.add(catalog)
    return merged


@dataclass
class _Allowance:
    """What is left for one attachment and all the archives inside it."""

    members: int = MAX_MEMBERS
    size: int = MAX_UNPACKED_BYTES

    def spent(self) -> bool:
        return self.members < 0 or self.size < 0


@dataclass
class _Loader:
    workers: Workers
    folder: Path
    question: str
    deadline: float
    slots: asyncio.Semaphore = field(default_factory=lambda: asyncio.Semaphore(_AT_ONCE))

    async def load(self, file: Attachment, content_type: str = "") -> _Loaded:
        allowance = _Allowance()
        loaded = await self._load(file, content_type, allowance, depth=0)
        if not allowance.spent():
            return loaded
        cause = f"its archives hold over {MAX_MEMBERS:,} files or {MAX_UNPACKED_BYTES // GB} GB; send fewer at a time"
        return [(file, _failed(file, cause).catalog)]

    async def _load(self, file: Attachment, content_type: str, allowance: _Allowance, depth: int) -> _Loaded:
        async with self.slots:
            if allowance.spent():
                return []
            reply = await self.call("read_file", file, read=[file.path], content_type=content_type)
            allowance.members -= len(reply.members)
            allowance.size -= reply.unpacked_bytes
        if reply.members and depth == MAX_NESTING:
            reply = _failed(file, f"archives are nested more than {MAX_NESTING} deep; unpack it and send the files")
        elif reply == Reply():
            reply = _failed(file, "it holds no data")
        if len(reply.members) == 1:
            reply.members[0].aliases = [PurePosixPath(file.name).name, *file.aliases]
        members = await asyncio.gather(*(self._load(member, "", allowance, depth + 1) for member in reply.members))
        return [(file, reply.catalog), *(each for loaded in members for each in loaded)]

    async def call(self, function: str, file: Attachment, read: list[Path], content_type: str = "") -> Reply:
        folder = self.folder / f"read-{uuid4().hex[:12]}"
        request = Request(file=file, folder=folder, question=self.question, content_type=content_type)
        try:
            await asyncio.to_thread(_prepare, folder, read)
            if (timeout := self.deadline - time.monotonic()) <= 0:
                raise ToolError("time ran out before it was read")
            target, payload = f"analyst.tools.readers.parsing:{function}", request.model_dump(mode="json")
            answer = await self.workers.call(target, payload, read=read, write=folder, timeout=timeout)
            return await asyncio.to_thread(_checked, answer, folder)
        except ToolError as error:
            return _failed(file, str(error))


def _prepare(folder: Path, read: list[Path]) -> None:
    if not all(path.is_file() for path in read):
        raise ToolError("there is no such file")
    folder.mkdir(parents=True)


def _checked(answer: object, folder: Path) -> Reply:
    """Later steps are given the files that a reply names, so a parser gone wrong must not name others."""
    reply = Reply.model_validate(answer)
    catalog, home = reply.catalog, folder.resolve()
    paths = [path for table in catalog.tables for path in (table.path, table.raw_path)]
    paths += [each.path for each in catalog.documents] + [each.path for each in catalog.pictures]
    paths += [each.path for each in reply.members]
    if not all(path and path.resolve().is_relative_to(home) for path in paths):
        raise ToolError("its parser named a file outside the run")
    return reply


def _failed(file: Attachment, cause: str) -> Reply:
    return Reply(catalog=Catalog(problems=[Problem(source=file.name, cause=cause)]))
