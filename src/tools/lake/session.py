"""One run's remote data sets: opening them, and answering queries that name them."""

from __future__ import annotations

import asyncio
import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple
from uuid import uuid4

from pydantic import TypeAdapter

from analyst.tools.catalog import Table
from analyst.tools.errors import ToolError
from analyst.tools.lake.dataset import Access, Dataset, Need
from analyst.tools.lake.locations import address, is_s3, name_tables, parse_s3
from analyst.tools.lake.sharing import Extract, Scans
from analyst.tools.remote import Children, within
from analyst.tools.results import Result
from analyst.tools.sql.query import Pruned, run_query

if TYPE_CHECKING:
    from analyst.tools.web import Web
    from analyst.tools.workers import Workers

MAX_WHOLE_BYTES = 100_000_000
MAX_WHOLE_ROWS = 5_000_000
RETRY_SECONDS = 30


@dataclass(frozen=True)
class _Source:
    access: Access
    dataset: Dataset
    scans: Scans


class _Query(NamedTuple):
    sql: str
    tables: Mapping[str, Path]
    parameters: Mapping[str, Any]


class Lake:
    def __init__(
        self,
        workers: Workers,
        folder: Path,
        *,
        web: Web,
        endpoint: str | None,
        buckets: Sequence[str],
        spark_url: str | None,
        spark_paths: Sequence[str] = (),
        memory_mb: int = 2048,
    ) -> None:
        """`buckets` may use the machine's credentials. `spark_paths` are `bucket=path`, as the cluster sees them."""
        self._workers = workers
        self._folder = folder
        self._web = web
        self._endpoint = endpoint
        self._buckets = buckets
        self._spark_url = spark_url
        self._spark_paths = spark_paths
        self._children = Children(memory_mb)
        self._sources: dict[str, _Source] = {}
        self._expected: Sequence[str] = ()

    async def open(self, location: str, name: str, *, question: str, timeout: float) -> Table:
        """Profile a location as the table `name`, without scanning it."""
        if is_s3(location):
            access = Access(location, self._endpoint, signed=parse_s3(location).bucket in self._buckets)
        else:
            web = self._web
            access = Access(location, allow_hosts=web.allow_hosts, contact=web.contact, max_download=web.max_bytes)
        access = dataclasses.replace(access, retry_seconds=min(RETRY_SECONDS, timeout / 2))
        async with within(timeout, f"{location} was not listed and profiled", "Check it, or narrow its glob."):
            reply = await self._children.call(
                "analyst.tools.lake.survey:open_dataset",
                access,
                name,
                question,
                self._folder,
                variables=_variables(access),
            )
        dataset = await asyncio.to_thread(lambda: TypeAdapter(Dataset).validate_python(reply))
        self._sources[name] = _Source(access, dataset, Scans(partial(self._scan, access, dataset), dataset.cost))
        return dataset.table

    def rewrite(self, sql: str) -> str:
        """`sql` with `read_parquet('<an opened location>')` replaced by that table's name."""
        return name_tables(sql, {address(source.access.location): name for name, source in self._sources.items()})

    def expect(self, queries: Sequence[str]) -> None:
        """Say which queries are to come, so that one scan can serve several."""
        self._expected = [self.rewrite(sql) for sql in queries]

    async def query(
        self,
        sql: str,
        tables: Mapping[str, Path],
        *,
        dialect: Literal["duckdb", "spark"],
        timeout: float,
        parameters: Mapping[str, Any] | None = None,
    ) -> Result:
        """Run SQL that names remote tables, and the local `tables`, on all the data that it concerns."""
        sql, parameters = self.rewrite(sql), parameters or {}
        advice = "No answer is given from part of the data. Filter on partition columns, or name fewer columns."
        async with within(timeout, "The query on remote data did not finish", advice):
            needs = await asyncio.to_thread(self._needs, sql, tables, dialect, parameters)
            run = self._query_cluster if dialect == "spark" else self._query_here
            result = await run(_Query(sql, tables, parameters), needs, timeout)
        unmatched = [_no_files(self._sources[name].dataset, need) for name, need in needs.items() if not need.files]
        return dataclasses.replace(result, warnings=[*unmatched, *result.warnings])

    async def fetch(self, name: str, *, timeout: float) -> Path:
        """All of a small remote table, as a local Parquet file."""
        source = self._sources[name]
        files, rows = source.dataset.files, source.dataset.table.rows
        size = sum(file.size for file in files)
        if size > MAX_WHOLE_BYTES or rows > MAX_WHOLE_ROWS:
            raise ToolError(
                f"{name} has about {rows:,} rows in {size / 1e6:,.0f} MB, too much to load whole: "
                "aggregate in SQL first, and read that step."
            )
        async with within(timeout, f"{name} was not read", "Aggregate in SQL first."):
            return (await source.scans.get(Need(frozenset(range(len(files))), every_column=True))).path

    async def aclose(self) -> None:
        for source in self._sources.values():
            await source.scans.aclose()
        await self._children.aclose()

    async def _query_here(self, query: _Query, needs: dict[str, Need], timeout: float) -> Result:
        sql, tables, parameters = query
        others = await asyncio.to_thread(
            lambda: [self._needs(other, {}, "duckdb", parameters) for other in self._expected]
        )
        extracts = {
            name: await self._sources[name].scans.get(need, [other[name] for other in others if name in other])
            for name, need in needs.items()
        }
        warnings = [warning for extract in extracts.values() for warning in extract.warnings]
        files = {**tables, **{name: extract.path for name, extract in extracts.items()}}
        pruned = await asyncio.to_thread(self._pruned, needs)
        try:
            result = await run_query(
                self._workers, sql, files, self._folder, timeout=timeout, pruned=pruned, parameters=parameters
            )
        except ToolError as error:
            raise ToolError(" ".join([str(error), *warnings, *self._hints(sql, str(error), needs)])) from None
        return dataclasses.replace(result, warnings=[*warnings, *result.warnings])

    async def _query_cluster(self, query: _Query, needs: dict[str, Need], timeout: float) -> Result:
        sql, tables, parameters = query
        if not self._spark_url:
            raise ToolError("This step is in Spark SQL, but ANALYST_SPARK_URL is not set. Set it, or plan again.")
        if find_spec("pyspark") is None:
            raise ToolError("ANALYST_SPARK_URL is set, but pyspark is not installed. Install the `spark` extra.")
        from analyst.tools.lake.spark_guard import check_query
        from analyst.tools.lake.spark_views import view_of
        from analyst.tools.lake.syntax import with_literals

        names = [*tables, *self._sources]
        sql = await asyncio.to_thread(lambda: check_query(with_literals(sql, parameters, "spark"), names))
        views, uploads = [], dict(tables)
        for name, need in needs.items():
            source = self._sources[name]
            if is_s3(source.access.location):
                views.append(view_of(source.access, source.dataset, need, self._spark_paths))
            else:  # the cluster is outside the fetch guard
                uploads[name] = (await source.scans.get(need)).path
        target = self._new_file()
        await self._children.call(
            "analyst.tools.lake.cluster:run",
            self._spark_url,
            sql,
            views,
            uploads,
            target,
            variables=("SPARK_", "GRPC_"),
        )
        return await run_query(
            self._workers, "FROM spark_result", {"spark_result": target}, self._folder, timeout=timeout
        )

    def _needs(
        self, sql: str, local: Mapping[str, Path], dialect: str, parameters: Mapping[str, Any]
    ) -> dict[str, Need]:
        from analyst.tools.lake.needs import need_of
        from analyst.tools.lake.syntax import with_literals

        sql = with_literals(sql, parameters, dialect)
        remote = {name: source.dataset for name, source in self._sources.items() if name not in local}
        return {name: need for name, dataset in remote.items() if (need := need_of(sql, dataset, dialect))}

    def _hints(self, sql: str, error: str, needs: Mapping[str, Need]) -> list[str]:
        """What the SQL worker cannot know, since it saw only an extract."""
        if "://" in sql:
            names = "; ".join(f"{name} for {source.access.location}" for name, source in self._sources.items())
            return [f"A query cannot read a location itself. Name its table: {names}."]
        columns = {name: [column.name for column in self._sources[name].dataset.table.columns] for name in needs}
        return [f"{name} has the columns {', '.join(names)}." for name, names in columns.items() if "olumn" in error]

    def _pruned(self, needs: Mapping[str, Need]) -> Pruned:
        datasets = {name: self._sources[name].dataset for name in needs}
        return {
            name: {column: list(set(values) - {None}) for column, values in dataset.partitions.items()}
            for name, dataset in datasets.items()
            if len(needs[name].files) < len(dataset.files)
        }

    async def _scan(self, access: Access, dataset: Dataset, need: Need) -> Extract:
        target = self._new_file()
        try:
            warnings = await self._children.call(
                "analyst.tools.lake.scan:scan_dataset", access, dataset, need, target, variables=_variables(access)
            )
        except BaseException:
            target.unlink(missing_ok=True)
            raise
        return Extract(target, warnings)

    def _new_file(self) -> Path:
        return self._folder / f"lake-{uuid4().hex}.parquet"


def _no_files(dataset: Dataset, need: Need) -> str:
    """The SQL worker's own check for a misspelt value says nothing of an empty table."""
    keys = [column for column in dataset.table.columns if column.name in need.columns & dataset.partitions.keys()]
    known = (f" {key.name} has values such as {', '.join(value for value, _ in key.values[:5])}." for key in keys)
    return f"The filter on partition columns matches no file of {dataset.table.name}.{''.join(known)}"


def _variables(access: Access) -> tuple[str, ...]:
    """Only a process that reads a listed bucket is shown the way to the machine's credentials."""
    return ("AWS_", "HOME") if access.signed else ()
