"""Put the tables of a family of files into one. This runs in a worker."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import groupby
from typing import Any

from analyst.tools.catalog import Catalog, Column, Note, Table
from analyst.tools.cleaning.headers import distinct_names
from analyst.tools.read_options import ReadOptions
from analyst.tools.readers.messages import FamilyRequest, Parsed
from analyst.tools.readers.parts import Query
from analyst.tools.readers.staging import stage_query
from analyst.tools.readers.tables import make_table
from analyst.tools.sql.engine import connect, quote_name, quote_text

_MAX_NOTES = 12


def combine(payload: Any) -> Any:
    """A column that the members typed differently is put together as text, and cleaned again as a whole."""
    request = FamilyRequest.model_validate(payload)
    members = request.members
    columns: dict[str, list[Column]] = defaultdict(list)
    for member in members:
        for column in member.columns:
            columns[column.name.lower()] += [column] * (column.nulls != member.rows)
    names = [column.name for column in members[0].columns]
    marked = {name for name in names if len({column.unit for column in columns[name.lower()]} - {None}) > 1}
    mixed = marked | {name for name in names if len({column.kind for column in columns[name.lower()]}) > 1}
    origin = distinct_names([*names, "source_file"])[-1]

    def cells(member: Table) -> dict[str, str]:
        """What is selected from a member, with the kinds of its columns: one scan reads only files that agree."""
        own = {column.name.lower(): column for column in member.columns}
        selected: dict[str, str] = {}
        for name in names:
            column, value = own[name.lower()], quote_name(name)
            if column.nulls == member.rows and columns[name.lower()]:
                value = "NULL"  # An empty column is text, which would make the others text too.
            elif name in mixed:
                value += "::VARCHAR" + (
                    f" || {quote_text(' ' + column.unit)}" if name in marked and column.unit else ""
                )
            selected[f"{value} AS {quote_name(name)}"] = column.kind
        return selected

    con = connect(request.folder, [request.folder.parent])
    runs = ((list(run), each) for each, run in groupby(members, cells))
    union = " UNION ALL ".join(_select(run, each, origin, raw=False) for run, each in runs)
    staged = stage_query(con, Query(union, notes=_doubts(members)), verbatim={*names, origin} - mixed)
    raw_sql = _select(members, [f"{quote_name(name)}::VARCHAR AS {quote_name(name)}" for name in names], origin, True)
    source = f"{members[0].source} and {len(members) - 1:,} more with the same columns"
    table = make_table(con, replace(staged, raw_sql=raw_sql), "", source, request.folder, request.question)
    for column in table.columns:
        theirs = columns[column.name.lower()]
        if column.name not in mixed:
            column.unit = next((other.unit for other in theirs if other.unit), None)
        column.comment = theirs[0].comment if theirs else ""
    table.read_with = _shared_options(members)
    return Parsed(catalog=Catalog(tables=[table])).model_dump(mode="json")


def _select(members: Sequence[Table], cells: Iterable[str], origin: str, raw: bool) -> str:
    paths = ", ".join(quote_text(member.raw_path if raw else member.path) for member in members)
    sources = ", ".join(quote_text(member.source) for member in members)
    return (
        f"SELECT {', '.join(cells)}, [{sources}][file_index::INTEGER + 1] AS {quote_name(origin)} "
        f"FROM read_parquet([{paths}], union_by_name=true, hive_partitioning=false)"
    )


def _doubts(members: Sequence[Table]) -> list[Note]:
    """The members' warnings and assumptions, each once, with the first file that has it."""
    found = [(member, note) for member in members for note in member.notes if note.level != "change"]
    counts = Counter((note.text, note.column) for _, note in found)
    notes = []
    for member, note in sorted(found, key=lambda pair: pair[1].level != "warning"):
        if count := counts.pop((note.text, note.column), 0):
            where = member.source + f" and {count - 1:,} more" * (count > 1)
            notes.append(note.model_copy(update={"text": f"{note.text} (in {where})"}))
    if (more := len(notes) - _MAX_NOTES) > 0:
        notes[_MAX_NOTES:] = [Note(level=notes[_MAX_NOTES].level, text=f"its files have {more:,} more such notes")]
    return notes


def _shared_options(members: Sequence[Table]) -> ReadOptions:
    shared = {}
    for option in ReadOptions.model_fields:
        values = [value for member in members if (value := getattr(member.read_with, option)) is not None]
        if values and all(value == values[0] for value in values):
            shared[option] = values[0]
    return ReadOptions.model_validate(shared)
