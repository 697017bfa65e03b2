"""One run's databases: opening them, and answering queries that name their tables."""

from __future__ import annotations

import asyncio
import dataclasses
import difflib
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic import TypeAdapter
from pydantic_core import to_jsonable_python

from analyst.tools.catalog import Catalog, Table
from analyst.tools.database.scans import Relation, Scan, Survey, whole
from analyst.tools.database.tables import name_relations, settle_decimals, spellings_of, table_of
from analyst.tools.database.urls import Address, parse, shown
from analyst.tools.errors import ToolError
from analyst.tools.remote import Children, within
from analyst.tools.results import Doubt, Result
from analyst.tools.sql.query import make_scratch, run_query

if TYPE_CHECKING:
    from analyst.tools.workers import Workers

MAX_EXTRACT_BYTES = 8_000_000_000
MAX_WHOLE_BYTES = 500_000_000
MAX_WHOLE_ROWS = 5_000_000

_PROFILING_SECONDS = 3.0
_LAST_RESORT_SECONDS = 2.0
"""How long after the deadline a server's own timeout stops a query whose cancellation did not arrive."""


class Databases:
    def __init__(self, workers: Workers, folder: Path, *, memory_mb: int = 2048) -> None:
        self._workers = workers
        self._folder = folder
        self._children = Children(memory_mb)
        self._addresses: list[Address] = []
        self._relations: dict[str, Relation] = {}
        self._tables: dict[str, Table] = {}

    async def open(self, url: str, name: str, *, question: str, timeout: float, taken: Collection[str] = ()) -> Catalog:
        """Profile a database without scanning it. `name` goes in front of a table's name that is `taken`."""
        address = parse(url)
        scratch = await asyncio.to_thread(make_scratch, self._folder, "database")
        async with within(timeout, f"No catalog came from {address}", "Check the host, the port and the network."):
            reply = await self._children.call(
                "analyst.tools.database.reading:survey", address, question, scratch, timeout
            )
            survey = await asyncio.to_thread(TypeAdapter(Survey).validate_python, reply)
            if not survey.relations:
                raise ToolError(f"There is no table in {address} that the user {address.user} can see.")
            measured = await self._measure(survey, question, scratch, min(_PROFILING_SECONDS, timeout / 8))
        names = name_relations(survey.relations, name, [*taken, *self._tables])
        relations = dict(zip(names, survey.relations, strict=True))
        for at, table in enumerate(names):
            relations[table].database = len(self._addresses)
            if found := measured.get(at):
                found.name = table
                settle_decimals(relations[table], found)
            self._tables[table] = table_of(table, relations, shown(url), survey.samples.get(at), found)
        self._relations |= relations
        self._addresses.append(address)
        return Catalog(tables=[self._tables[table] for table in names])

    async def query(
        self,
        sql: str,
        tables: Mapping[str, Path],
        *,
        timeout: float,
        parameters: Mapping[str, Any] | None = None,
        aliases: Mapping[str, str] | None = None,
    ) -> Result:
        """Run DuckDB SQL that names tables of databases, and the local `tables`, on all the data that it concerns."""
        advice = "No answer is given from part of the data. Filter on indexed columns, or ask for less."
        async with within(timeout, "The query on the database did not finish", advice):
            scratch = await asyncio.to_thread(make_scratch, self._folder, "database")
            finish, scans = await self._plan(sql, tables, parameters or {}, aliases or {}, scratch, timeout)
            files, rows = await self._extract(scans, scratch, MAX_EXTRACT_BYTES, timeout)
            result = await run_query(
                self._workers, finish, {**tables, **files}, self._folder, timeout=timeout + 1, parameters=parameters
            )
        doubts = [doubt for name, scan in scans.items() for doubt in self._unmatched(scan, rows[name])]
        # What the SQL worker does not find in an extract may only have been filtered out of it.
        unsure = tuple(f" in {name}{end}" for name, scan in scans.items() if scan.where or scan.limit for end in ".,")
        doubts += [doubt for doubt in result.doubts if not any(words in doubt.text for words in unsure)]
        return dataclasses.replace(result, doubts=list(dict.fromkeys(doubts)))

    async def fetch(self, name: str, *, timeout: float) -> Path:
        """All of a small table, as a local Parquet file."""
        advice = "Aggregate in SQL first, and read that step."
        if self._tables[name].rows <= MAX_WHOLE_ROWS:
            scan = whole(name, self._relations[name], MAX_WHOLE_ROWS + 1)
            async with within(timeout, f"{name} was not read", advice):
                scratch = await asyncio.to_thread(make_scratch, self._folder, "database")
                files, counts = await self._extract({name: scan}, scratch, MAX_WHOLE_BYTES, timeout)
            if counts[name] <= MAX_WHOLE_ROWS:
                return files[name]
        raise ToolError(f"{name} has over {MAX_WHOLE_ROWS:,} rows, too many to load whole. {advice}")

    async def aclose(self) -> None:
        await self._children.aclose()

    async def _measure(self, survey: Survey, question: str, scratch: Path, seconds: float) -> dict[int, Table]:
        extracts = [
            _layout(whole(str(at), survey.relations[at]), {str(at): survey.relations[at]}, sample.path)
            for at, sample in survey.samples.items()
        ]
        payload = {"folder": str(scratch), "extracts": extracts, "question": question, "seconds": seconds}
        with suppress(ToolError):  # the catalog alone is enough to work with
            found = await self._workers.call(
                "analyst.tools.database.extracts:profile", payload, read=[], write=scratch, timeout=4 * seconds
            )
            return {int(at): Table.model_validate(table) for at, table in found.items()}
        return {}

    async def _plan(
        self,
        sql: str,
        tables: Mapping[str, Path],
        parameters: Mapping[str, Any],
        aliases: Mapping[str, str],
        scratch: Path,
        timeout: float,
    ) -> tuple[str, dict[str, Scan]]:
        words = sql.lower().replace('""', '"')
        files = {name: path for name, path in tables.items() if name.lower() in words}
        spellings = {
            other: name
            for other, name in (spellings_of(self._relations) | dict(aliases)).items()
            if other.rpartition(".")[2] in words and tables.keys().isdisjoint([other, name])
        }
        named = {*spellings.values(), *(name for name in self._relations if name in words and name not in tables)}
        payload = {
            "sql": sql,
            "parameters": dict(parameters),
            "files": {name: str(path.absolute()) for name, path in files.items()},
            "relations": to_jsonable_python({name: self._relations[name] for name in sorted(named)}),
            "spellings": spellings,
            "known": [*tables, *self._relations],
            "folder": str(scratch),
        }
        try:
            reply = await self._workers.call(
                "analyst.tools.database.planning:run",
                payload,
                read=list(files.values()),
                write=scratch,
                timeout=timeout + 1,
            )
        except ToolError as error:
            if str(error).startswith("There is no table") and not all(found.postgres for found in self._addresses):
                raise ToolError(f"{error} MySQL hides the tables that its user has no right to read.") from None
            raise
        return reply["sql"], TypeAdapter(dict[str, Scan]).validate_python(reply["scans"])

    async def _extract(
        self, scans: Mapping[str, Scan], scratch: Path, max_bytes: int, timeout: float
    ) -> tuple[dict[str, Path], dict[str, int]]:
        """Each scan's rows as a Parquet file, and their number."""
        paths = {name: scratch / f"extract-{at}.csv" for at, name in enumerate(scans)}
        rows: dict[str, int] = {}
        try:
            for at, address in enumerate(self._addresses):
                if own := {n: s for n, s in scans.items() if self._relations[s.tables[0].table].database == at}:
                    counts = await self._children.call(
                        "analyst.tools.database.reading:extract",
                        address,
                        {paths[name]: scan for name, scan in own.items()},
                        {join.table: self._relations[join.table] for scan in own.values() for join in scan.tables},
                        max_bytes,
                        timeout + _LAST_RESORT_SECONDS,
                    )
                    rows |= zip(own, counts, strict=True)
            extracts = [_layout(scan, self._relations, paths[name]) for name, scan in scans.items()]
            payload = {"folder": str(scratch), "extracts": extracts}
            await self._workers.call(
                "analyst.tools.database.extracts:convert", payload, read=[], write=scratch, timeout=timeout + 1
            )
        finally:
            for path in paths.values():
                path.unlink(missing_ok=True)
        return {name: path.with_suffix(".parquet") for name, path in paths.items()}, rows

    def _unmatched(self, scan: Scan, rows: int) -> Iterator[Doubt]:
        """Filter values that the data lacks. The SQL worker cannot tell, since it sees only the rows that passed."""
        for test in (term for part in (*scan.where, *scan.totals.values()) for term in part.walk()):
            if test.op not in ("=", "in") or (subject := test.args[0]).op != "column" or subject.kind != "text":
                continue
            table = self._tables[scan.tables[subject.table].table]
            column = next(column for column in table.columns if column.name == subject.text)
            known = {value.casefold(): value for value, _ in column.values}
            for value in {arg.text for arg in test.args if arg.op == "value"} - {value for value, _ in column.values}:
                near = [known[found] for found in difflib.get_close_matches(value.casefold(), known, cutoff=0.75)]
                hint = f"Near values: {', '.join(map(repr, near))}." if near else ""
                if not column.values_cut and (near or test in scan.where):
                    yield Doubt(f"The filter {column.name} = {value!r} matches nothing in {table.name}.", hint)
                elif not rows and test in scan.where:
                    yield Doubt(f"No row of {table.name} passes the filters, such as {column.name} = {value!r}.", hint)


def _layout(scan: Scan, relations: Mapping[str, Relation], path: Path) -> dict[str, Any]:
    """What a worker needs in order to type the CSV file of a scan."""
    any_scale = [
        name
        for name, term in scan.outputs.items()
        if term.kind == "decimal"
        and (term.op != "column" or relations[scan.tables[term.table].table].field_named(term.text).any_scale)
    ]
    types = {name: term.type for name, term in scan.outputs.items()}
    return {"name": scan.tables[0].table, "path": str(path), "types": types, "any_scale": any_scale}
