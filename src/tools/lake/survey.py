"""Profiling a data set from its listing, a few footers and a few small row groups."""

import datetime as dt
import random
import re
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any, TypeVar

import pyarrow as pa
import pyarrow.parquet as pq

from analyst.tools.catalog import Column, Note, Table
from analyst.tools.errors import ToolError
from analyst.tools.lake import schemas
from analyst.tools.lake.dataset import Access, Dataset, File, Key, partitions_of
from analyst.tools.lake.locations import is_s3
from analyst.tools.lake.stores import REQUESTS_IN_FLIGHT, Footer, Store, advice_on, connect, read_footer, reading

T = TypeVar("T")
Cells = dict[str, list[str | None]]

_FOOTERS = 24
_SAMPLED_FILES = 4
_SAMPLED_ROWS = 250
_SMALL_GROUP_BYTES = 2_000_000
_COSTLY_BYTES_A_ROW = 400
_LISTED_KEYS = 1000
_DAY_FORMATS = ("%Y-%m-%d", "%d-%m-%Y", "%m-%d-%Y", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%Y/%m/%d", "%d-%b-%Y")
_DATE_FORMATS = (
    *(day + clock for clock in ("", " %H:%M:%S", " %H:%M") for day in _DAY_FORMATS),
    *("%Y-%m-%dT%H:%M:%S", "%Y-%m-%dT%H:%M:%SZ", "%d %b %Y", "%d %B %Y", "%b %d, %Y", "%B %d, %Y"),
)


def open_dataset(access: Access, name: str, question: str, folder: Path) -> Dataset:
    try:
        return survey(connect(access, folder), access.location, name, question)
    except OSError as error:
        advice = advice_on(error) or "Check the bucket, the path and s3_region."
        raise ToolError(f"{access.location} cannot be listed: {str(error).strip()[:300]} {advice}") from None


def survey(store: Store, location: str, name: str, question: str) -> Dataset:
    with ThreadPoolExecutor(REQUESTS_IN_FLIGHT) as pool:
        files = store.list(pool)
        if not files:
            raise ToolError(f"No Parquet file matches {location}. Check the bucket, the path and the glob.")
        partitions = partitions_of(files) if is_s3(location) else {}
        footers, notes = _some_footers(store, files, pool)
        kinds = schemas.gather(footer.schema for footer in footers)
        kinds = {column: found for column, found in kinds.items() if column.lower() not in partitions}
        schema = pa.schema((column, _profiled_type(column, found)) for column, found in kinds.items())
        packed, unpacked = _column_bytes(footers, packed=True), _column_bytes(footers, packed=False)
        seen_rows = sum(footer.metadata.num_rows for footer in footers)
        costly = [column for column in kinds if unpacked[column.lower()] > _COSTLY_BYTES_A_ROW * max(seen_rows, 1)]
        cheap = {column.lower() for column in kinds if column not in costly}
        samples = _sample(store, footers, cheap, pool)

    seen_bytes = sum(footer.file.size for footer in footers)
    rows_a_byte = seen_rows / seen_bytes
    shares = {column.lower(): packed[column.lower()] / seen_bytes for column in kinds}
    total_bytes = sum(file.size for file in files)
    columns = []
    for field in schema:
        cells = [cell for sample in samples.values() for cell in sample.get(field.name.lower(), []) if cell]
        columns.append(_stored_column(field, cells, question))
        if field.name in costly:
            size = f"about {total_bytes * shares[field.name.lower()] / 1e6:,.0f} MB"
            notes.append(
                Note(column=field.name, text=f"Costly to read ({size}), so not sampled. Avoid it and SELECT *.")
            )
        elif field.type == schemas.TEXT and (note := _date_note(field.name, cells)):
            notes.append(note)
    columns += [_partition_column(key, values, files, rows_a_byte, question) for key, values in partitions.items()]

    summary = f"Remote Parquet in {len(files):,} file(s), not cleaned. Values and counts come from a small sample"
    summary += (
        f", but those of {', '.join(partitions)} are complete: filters on these read less." if partitions else "."
    )
    table = Table(
        name=name,
        source=location,
        origin="lake",
        rows=round(rows_a_byte * total_bytes),
        rows_estimated=len(footers) < len(files),
        columns=columns,
        sample=[
            [sample.get(field.name.lower(), [None])[0] for field in schema]
            + [_text(values[files.index(file)]) for values in partitions.values()]
            for file, sample in samples.items()
        ],
        partitions=list(partitions),
        notes=[Note(text=summary), *notes],
    )
    return Dataset(table, files, schemas.pack(schema), shares, store.region)


def _profiled_type(column: str, kinds: list[pa.DataType]) -> pa.DataType:
    try:
        return schemas.unify(column, kinds)
    except ToolError:  # raised again by any query that reads the column
        return kinds[0]


def _spread(items: Sequence[T], count: int) -> list[T]:
    """The first, the last, and one from each stretch between. Even steps can fall in with the folders' own rhythm.

    >>> _spread(range(100), 2), len(set(_spread(range(9), 8)))
    ([0, 99], 8)
    """
    if len(items) <= count:
        return list(items)
    edges = [step * len(items) // count for step in range(count + 1)]
    choose = random.Random(0).randrange
    return [items[0], *(items[choose(start, end)] for start, end in pairwise(edges[1:-1])), items[-1]]


def _some_footers(store: Store, files: list[File], pool: Executor) -> tuple[list[Footer], list[Note]]:
    """A broken file fails only the queries that need it, so the profile is made from the others."""
    footers, faults = [], []
    for future in [pool.submit(read_footer, store, file) for file in _spread(files, _FOOTERS)]:
        try:
            footers.append(future.result())
        except ToolError as error:
            faults.append(error)
    if not footers:
        raise faults[0]
    return footers, [Note(level="warning", text=str(fault)) for fault in faults[:1]]


def _column_bytes(footers: list[Footer], *, packed: bool) -> Counter[str]:
    total: Counter[str] = Counter()
    for footer in footers:
        for group in range(footer.metadata.num_row_groups):
            for column, size in footer.sizes(group, footer.owners, packed=packed).items():
                total[column.lower()] += size
    return total


def _sample(store: Store, footers: list[Footer], wanted: set[str], pool: Executor) -> dict[File, Cells]:
    def columns(footer: Footer) -> list[str]:
        return [column for column in footer.schema.names if column.lower() in wanted]

    def size(footer: Footer) -> int:
        return footer.sizes(0, columns(footer)).total()

    def head(footer: Footer, *, whole: bool) -> Cells:
        with reading(footer.file):
            # A buffered reader fetches only the first pages of a large row group.
            buffer = 0 if whole else 262_144
            source = store.open(footer.file)
            parquet = pq.ParquetFile(source, metadata=footer.metadata, pre_buffer=whole, buffer_size=buffer)
            batch = next(parquet.iter_batches(_SAMPLED_ROWS, columns=columns(footer)))
            return {
                name.lower(): _texts(values) for name, values in zip(batch.schema.names, batch.columns, strict=True)
            }

    filled = [footer for footer in footers if footer.metadata.num_rows and columns(footer)]
    small = [footer for footer in filled if size(footer) <= _SMALL_GROUP_BYTES]
    chosen = _spread(small, _SAMPLED_FILES) or sorted(filled, key=size)[:1]
    heads = pool.map(partial(head, whole=bool(small)), chosen)
    return {footer.file: cells for footer, cells in zip(chosen, heads, strict=True)}


def _texts(values: pa.Array) -> list[str | None]:
    try:
        return [_text(value) for value in values.cast(schemas.TEXT).to_pylist()]
    except pa.ArrowException:
        return [_text(value) for value in values.to_pylist()]


def _text(value: Any) -> str | None:
    return None if value is None else str(value)[:200]


def _stored_column(field: pa.Field, cells: list[str], question: str) -> Column:
    column = Column(name=field.name, type=schemas.sql_type(field.type))
    if field.type == schemas.TEXT and cells:
        counts = Counter(cells)
        column.values = counts.most_common(20 if len(counts) < len(cells) / 5 else 3)
        column.values_cut = True
        column.matches = _mentioned(counts, question)
    return column


def _partition_column(name: str, values: list[Key], files: list[File], rows_a_byte: float, question: str) -> Column:
    sizes: Counter[Any] = Counter()
    for value, file in zip(values, files, strict=True):
        if value is not None:
            sizes[value] += file.size
    kind = schemas.key_type(values)
    ranged = kind != schemas.TEXT
    return Column(
        name=name,
        type=schemas.sql_type(kind),
        distinct=len(sizes),
        min=str(min(sizes)) if ranged else None,
        max=str(max(sizes)) if ranged else None,
        values=[(str(value), round(size * rows_a_byte)) for value, size in sizes.most_common(_LISTED_KEYS)],
        values_cut=len(sizes) > _LISTED_KEYS,
        matches=[] if ranged else _mentioned(sizes, question),
    )


def _mentioned(values: Counter[str], question: str) -> list[str]:
    asked = question.lower()
    likely = (value for value in values if len(value) > 1 and value.lower() in asked)
    return [value for value in likely if re.search(rf"(?<!\w){re.escape(value.lower())}(?!\w)", asked)][:10]


def _date_note(column: str, cells: list[str]) -> Note | None:
    spellings = [cell for cell in _spread(list(dict.fromkeys(cells)), 100) if len(cell) <= 30]
    if (
        sum(bool(re.search(r"\d{4}", cell) and re.search(r"\d[-/. ]", cell)) for cell in spellings)
        <= len(spellings) / 2
    ):
        return None
    fits = Counter({form: sum(_parses(cell, form) for cell in spellings) for form in _DATE_FORMATS})
    (best, count), (second, second_count) = fits.most_common(2)
    if count <= len(spellings) / 2:
        return None
    text = f"Dates held as text: read with try_strptime(…, '{best}'), which gives NULL for a bad one."
    if second_count == count:
        return Note(level="assumption", column=column, text=f"{text} The sample also fits '{second}'.")
    return Note(column=column, text=text)


def _parses(cell: str, form: str) -> bool:
    try:
        dt.datetime.strptime(cell, form)
    except ValueError:
        return False
    return True
