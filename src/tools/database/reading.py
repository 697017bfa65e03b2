"""All talk with a server. It runs in a process that can be stopped, which alone is given the password."""

import shutil
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from analyst.tools.database.connection import Connection
from analyst.tools.database.rendering import render
from analyst.tools.database.scans import ROW_COUNT, Relation, Sample, Scan, Survey, Term, whole
from analyst.tools.database.urls import Address
from analyst.tools.errors import ToolError
from analyst.tools.remote import on_stop
from analyst.tools.words import Wording

MAX_SAMPLED_TABLES = 30
SAMPLE_ROWS = 20_000
SAMPLE_CELLS = 400_000
SAMPLE_BYTES = 20_000_000
SAMPLING_SECONDS = 3.0
MAX_COUNTED_ROWS = 1_000_000

_STATEMENT_SECONDS = 1.5


class _TooLarge(ToolError):
    def __init__(self, rows: int, max_bytes: int) -> None:
        super().__init__(
            f"More than {max_bytes / 1e6:,.0f} MB would have to be copied out of the database. No answer is given from "
            "part of the data. Aggregate or filter in SQL, or name fewer columns."
        )
        self.rows = rows


def extract(
    address: Address, scans: Mapping[Path, Scan], relations: Mapping[str, Relation], max_bytes: int, seconds: float
) -> list[int]:
    """Write each scan's rows to its CSV file, all from one snapshot, and count them."""
    deadline, counts = time.monotonic() + seconds, []
    with _connected(address, seconds) as server:
        for path, scan in scans.items():
            sql = render(scan, [relations[join.table] for join in scan.tables], server)
            room = min(max_bytes, shutil.disk_usage(path.parent).free // 3)
            counts.append(_write(server.lines(sql, deadline - time.monotonic()), path, room))
    return counts


def survey(address: Address, question: str, folder: Path, seconds: float) -> Survey:
    """The catalog, and samples of the tables that bear most on the question, for as long as there is time."""
    with _connected(address, seconds) as server:
        relations = [relation for relation in server.relations() if relation.fields]
    waiting = _by_relevance(relations, question)[:MAX_SAMPLED_TABLES]
    deadline = time.monotonic() + min(SAMPLING_SECONDS, seconds / 4)
    samples: dict[int, Sample] = {}
    while waiting and time.monotonic() < deadline:
        # A slow view or a locked table costs its own sample and the connection, and no more.
        with _connected(address, seconds) as server, suppress(ToolError):
            while waiting and time.monotonic() < deadline:
                at = waiting.pop(0)
                samples[at] = sample = Sample(folder / f"sample-{at}.csv")
                _fill(sample, relations[at], server)
    return Survey(relations, {at: sample for at, sample in samples.items() if sample.rows is not None})


def _fill(sample: Sample, relation: Relation, server: Connection) -> None:
    """What was learnt before a failure stays in `sample`."""
    wanted = min(SAMPLE_ROWS, SAMPLE_CELLS // len(relation.fields))
    scan = whole(relation.name, relation, wanted + 1)
    clause = server.sample_clause(relation, wanted * 3 // 4)
    sql = render(scan, [relation], server, sample=clause)
    try:
        sample.rows = _write(server.lines(sql, _STATEMENT_SECONDS), sample.path, SAMPLE_BYTES)
    except _TooLarge as error:
        sample.rows = error.rows
        raise
    sample.whole = sample.rows <= wanted and not clause
    if sample.whole or relation.view or (relation.rows or 0) > MAX_COUNTED_ROWS:
        return
    dates = [term for term in scan.columns.values() if term.kind in ("date", "timestamp")]
    ends = {f"{op} {term.text}": Term(op, term.type, (term,)) for term in dates for op in ("min", "max")}
    sql = render(Scan(scan.tables, {}, totals={"": ROW_COUNT} | ends), [relation], server)
    for line in server.lines(sql, _STATEMENT_SECONDS / 2):
        count, *cells = bytes(line).decode().strip().replace('"', "").split(",")
        sample.counted = int(count)
        sample.ranges = {term.text: (cells[2 * at], cells[2 * at + 1]) for at, term in enumerate(dates)}


def _by_relevance(relations: list[Relation], question: str) -> list[int]:
    """Positions in `relations`. A table also bears on the question if one that does refers to it."""
    overlap = Wording(question).overlap
    scores = {
        (found.schema, found.name): 3 * overlap(found.name)
        + overlap(found.comment)
        + sum(sorted(overlap(column.name) for column in found.fields)[-3:]) / 2
        for found in relations
    }
    for found in relations:
        for key in found.foreign_keys:
            other = key.schema, key.table
            scores[other] = max(scores.get(other, 0), scores[found.schema, found.name] / 2)
    ranks = {at: (scores[r.schema, r.name], r.rows or 0) for at, r in enumerate(relations) if r.readable}
    return sorted(ranks, key=ranks.__getitem__, reverse=True)


def _write(lines: Iterator[bytes | memoryview], path: Path, max_bytes: int) -> int:
    rows = size = 0
    with path.open("wb") as file:
        for line in lines:
            rows, size = rows + 1, size + file.write(line)
            if size > max_bytes:
                raise _TooLarge(rows, max_bytes)
    return rows


@contextmanager
def _connected(address: Address, seconds: float) -> Iterator[Connection]:
    server: Connection
    if address.postgres:
        from analyst.tools.database.postgres import Postgres

        server = Postgres(address, seconds)
    else:
        from analyst.tools.database.mysql import MySQL

        server = MySQL(address, seconds)
    on_stop.append(server.cancel)
    try:
        yield server
    finally:
        on_stop.remove(server.cancel)
        server.close()
