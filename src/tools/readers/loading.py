"""Load files into a catalog. A hang or a crash in a parser costs that file alone.

Each file has a worker of its own, but for small text files. Those share one, and get their own only if it fails.
"""

from __future__ import annotations

import asyncio
import math
import os
import re
import time
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING, Any
from uuid import uuid4

from analyst.tools.catalog import Attachment, Catalog, Column, Problem, Table
from analyst.tools.errors import ToolError
from analyst.tools.readers.families import Family, find_families
from analyst.tools.readers.limits import GB, MAX_MEMBERS, MAX_NESTING, MAX_UNPACKED_BYTES
from analyst.tools.readers.messages import BatchRequest, FamilyRequest, Parsed, ParseRequest, Request, cause_of
from analyst.tools.readers.naming import name_family, name_page_tables, name_tables
from analyst.tools.workers.limits import CORES

if TYPE_CHECKING:
    from analyst.tools.workers import Workers

_AT_ONCE = 6
_SMALL_BYTES = 1 << 16
_BATCH_FILES = 100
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
    """A file that cannot be read becomes a `Problem`. No table is given a name in `taken`. Families come last."""
    loader = _Loader(workers, folder, question, time.monotonic() + timeout)
    await loader.read_ahead(attachments)
    loaded = [each for files in await asyncio.gather(*map(loader.load, attachments)) for each in files]
    loaded = await loader.align(loaded)
    families = find_families([catalog.tables for _, catalog in loaded])
    files = [(file, catalog.tables) for file, catalog in loaded]
    if len(files) == 1 and len(named := set(_DATA_FILE.findall(question))) == 1:
        # People rename a file and not their question.
        file, tables = files[0]
        files = [(file.model_copy(update={"aliases": [*file.aliases, *named]}), tables)]
    name_tables(files, taken)
    catalog = _merged(loaded)
    read = {table.source for table in catalog.tables}
    for family, table in zip(families, await asyncio.gather(*map(loader.combine, families)), strict=True):
        if table:
            name_family(table, family.name, catalog.tables, taken)
            table.members = [member.name for member in family.members]
            table.incomplete = family.gap(catalog.problems, read)
            catalog.tables.append(table)
    return catalog


async def peek(workers: Workers, attachment: Attachment, folder: Path, *, timeout: float) -> str:
    """A file's first lines as they stand, numbered as the option `header_row` counts them. Raises `ToolError`."""
    loader = _Loader(workers, folder, "", time.monotonic() + timeout)
    request = ParseRequest(file=attachment, folder=loader.new_folder(), question="")
    return str(await loader.run("peeking:peek", request, [attachment.path]))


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
    parsed = await loader.call("read_pasted", Attachment(name="the question", path=folder / "question"), read=[])
    name_tables([(Attachment(name="pasted", path=folder), parsed.catalog.tables)], taken)
    return parsed.catalog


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
    ready: dict[int, Parsed] = field(default_factory=dict)
    """What was read ahead, by the `id` of its attachment."""

    async def read_ahead(self, files: Sequence[Attachment]) -> None:
        """Starting a worker costs more than reading a small file does."""
        small = await asyncio.to_thread(list, filter(_is_small, files)) if len(files) > _AT_ONCE else []
        batches = max(CORES, math.ceil(len(small) / _BATCH_FILES))
        await asyncio.gather(*(self._read_batch(small[at::batches]) for at in range(min(batches, len(small)))))

    async def _read_batch(self, files: list[Attachment]) -> None:
        request = BatchRequest(files=files, folder=self.new_folder(), question=self.question)
        with suppress(ToolError):
            async with self.slots:
                answers = await self.run("parsing:read_batch", request, [file.path for file in files], share=0.5)
            self.ready |= await asyncio.to_thread(
                lambda: {id(f): _checked(a, request.folder) for f, a in zip(files, answers, strict=True) if a}
            )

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
            parsed = await self._read(file, content_type)
            allowance.members -= len(parsed.members)
            allowance.size -= parsed.unpacked_bytes
        if parsed.members and depth == MAX_NESTING:
            parsed = _failed(file, f"archives are nested more than {MAX_NESTING} deep; unpack it and send the files")
        elif parsed == Parsed():
            parsed = _failed(file, "it holds no data")
        if len(parsed.members) == 1:
            parsed.members[0].aliases = [PurePosixPath(file.name).name, *file.aliases]
        await self.read_ahead(parsed.members)
        members = await asyncio.gather(*(self._load(member, "", allowance, depth + 1) for member in parsed.members))
        return [(file, parsed.catalog), *(each for loaded in members for each in loaded)]

    async def _read(self, file: Attachment, content_type: str = "") -> Parsed:
        return self.ready.pop(id(file), None) or await self.call("read_file", file, [file.path], content_type)

    async def align(self, loaded: _Loaded) -> _Loaded:
        """Read again each file whose dates or decimal marks were open, the way that its family's cells settle."""
        families = find_families([catalog.tables for _, catalog in loaded])
        settled = {id(table): options for family in families for table, options in family.settled()}
        told = {
            id(file): file.model_copy(update={"options": file.options.model_copy(update=update)})
            for file, catalog in loaded
            if (update := {key: way for t in catalog.tables for key, way in settled.get(id(t), {}).items()})
        }
        await self.read_ahead(list(told.values()))

        async def again(file: Attachment, catalog: Catalog) -> tuple[Attachment, Catalog]:
            async with self.slots:
                return file, (await self._read(told[id(file)])).catalog if id(file) in told else catalog

        return await asyncio.gather(*(again(*each) for each in loaded))

    async def combine(self, family: Family) -> Table | None:
        """None if it fails, since each file still has its own table."""
        members = [table.model_copy(update={"sample": [], "columns": _bare(table)}) for table in family.members]
        request = FamilyRequest(members=members, folder=self.new_folder(), question=self.question)
        try:
            async with self.slots:
                answer = await self.run("combining:combine", request, [self.folder])
            return (await asyncio.to_thread(_checked, answer, request.folder)).catalog.tables[0]
        except ToolError:
            return None

    async def call(self, function: str, file: Attachment, read: list[Path], content_type: str = "") -> Parsed:
        request = ParseRequest(file=file, folder=self.new_folder(), question=self.question, content_type=content_type)
        try:
            answer = await self.run(f"parsing:{function}", request, read)
            return await asyncio.to_thread(_checked, answer, request.folder)
        except ToolError as error:
            return _failed(file, str(error))

    async def run(self, function: str, request: Request, read: list[Path], share: float = 1) -> Any:
        """It may take `share` of the time that is left."""
        await asyncio.to_thread(_prepare, request.folder, read)
        if (timeout := share * (self.deadline - time.monotonic())) <= 0:
            raise ToolError("time ran out before it was read")
        target, payload = f"analyst.tools.readers.{function}", request.model_dump(mode="json")
        return await self.workers.call(target, payload, read=read, write=request.folder, timeout=timeout)

    def new_folder(self) -> Path:
        return self.folder / f"read-{uuid4().hex[:12]}"


def _is_small(file: Attachment) -> bool:
    return os.path.isfile(file.path) and file.path.stat().st_size <= _SMALL_BYTES  # noqa: PTH113 (never raises)


def _bare(table: Table) -> list[Column]:
    """Without their values, which would make the request for a thousand files huge."""
    return [column.model_copy(update={"values": []}) for column in table.columns]


def _prepare(folder: Path, read: list[Path]) -> None:
    if not all(path.is_file() or path == folder.parent for path in read):
        raise ToolError("there is no such file")
    try:
        folder.mkdir(parents=True)
    except OSError as error:
        raise ToolError(cause_of(error)) from None


def _checked(answer: object, folder: Path) -> Parsed:
    """Later steps are given the files that a parser names, so one that has gone wrong must not name others."""
    parsed = Parsed.model_validate(answer)
    catalog, home = parsed.catalog, folder.resolve()
    paths = [path for table in catalog.tables for path in (table.path, table.raw_path)]
    paths += [each.path for each in catalog.documents] + [each.path for each in catalog.pictures]
    paths += [each.path for each in parsed.members]
    if not all(path and path.resolve().is_relative_to(home) for path in paths):
        raise ToolError("its parser named a file outside the run")
    return parsed


def _failed(file: Attachment, cause: str) -> Parsed:
    return Parsed(catalog=Catalog(problems=[Problem(source=file.name, cause=cause)]))
