"""Copying the files and columns that a query needs into one local Parquet file.

Footers come first, so that the schema is settled and a hopeless scan is refused before any data moves. Row groups
are then fetched many at a time and written in source order.
"""

import shutil
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from analyst.tools.errors import ToolError
from analyst.tools.lake import schemas
from analyst.tools.lake.dataset import Access, Dataset, Key, Need, folder_keys
from analyst.tools.lake.stores import REQUESTS_IN_FLIGHT, Footer, Store, connect, read_footer, reading

MAX_SCAN_BYTES = 8_000_000_000

_BATCH_ROWS = 131_072
_BATCH_BYTES = 8_000_000
_WINDOW_BYTES = 128_000_000


@dataclass(frozen=True)
class _Piece:
    """Neighbouring row groups of one file."""

    footer: Footer
    groups: list[int]
    columns: list[str]
    keys: dict[str, Key]
    rows: int
    stored: Counter[str]
    unpacked: int


def scan_dataset(access: Access, dataset: Dataset, need: Need, target: Path) -> list[str]:
    limit = min(MAX_SCAN_BYTES, shutil.disk_usage(target.parent).free // 2)
    return scan(connect(access, target.parent, dataset.region), dataset, need, target, limit)


def scan(store: Store, dataset: Dataset, need: Need, target: Path, max_bytes: int) -> list[str]:
    """Write all that `need` asks for to `target` and return warnings, or raise."""
    pool = ThreadPoolExecutor(REQUESTS_IN_FLIGHT)
    try:
        indexes = sorted(need.files)
        footers = list(pool.map(partial(read_footer, store), (dataset.files[index] for index in indexes)))
        pieces = [piece for pair in zip(indexes, footers, strict=True) for piece in _pieces(dataset, need, *pair)]
        _refuse_large(dataset.table.name, pieces, max_bytes)
        profiled = schemas.unpack(dataset.schema)
        kinds = schemas.gather([profiled, *(footer.schema for footer in footers)])
        schema = _schema(dataset, need, profiled, kinds)
        while True:
            try:
                _write(_batches(store, pieces, schema, pool), schema, target, max_bytes)
                break
            except schemas.Misfit as misfit:
                field = schema.field(misfit.column)
                if field.type == schemas.TEXT or pa.types.is_nested(field.type):
                    raise schemas.clash(field.name, kinds[field.name]) from None
                schema = schema.set(schema.get_field_index(field.name), field.with_type(schemas.TEXT))
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
    return [
        f"The column {field.name} of {dataset.table.name} is {' or '.join(map(schemas.sql_type, kinds[field.name]))}, "
        "depending on the file, so it was read as VARCHAR. Use TRY_CAST to compute with it."
        for field in schema
        if field.type == schemas.TEXT and len(kinds.get(field.name, [])) > 1 and field.name not in dataset.partitions
    ]


def _pieces(dataset: Dataset, need: Need, index: int, footer: Footer) -> Iterator[_Piece]:
    in_path = folder_keys(footer.file.path)
    keys = {name: values[index] for name, values in dataset.partitions.items() if name in in_path}
    columns = [name for name in footer.schema.names if need.reads(name.lower()) and name.lower() not in keys]
    if len({name.lower() for name in columns}) < len(columns):
        raise ToolError(f"{footer.file.path} has columns whose names differ only in case, if at all. Rename one.")
    groups, rows, stored, unpacked = [], 0, Counter[str](), 0
    for group in range(footer.metadata.num_row_groups):
        groups.append(group)
        rows += footer.metadata.row_group(group).num_rows
        stored += footer.sizes(group, columns)
        unpacked += footer.sizes(group, columns, packed=False).total()
        if rows >= _BATCH_ROWS or unpacked >= _BATCH_BYTES or group == footer.metadata.num_row_groups - 1:
            if rows:
                yield _Piece(footer, groups, columns, keys, rows, stored, unpacked)
            groups, rows, stored, unpacked = [], 0, Counter[str](), 0


def _refuse_large(name: str, pieces: list[_Piece], max_bytes: int) -> None:
    sizes: Counter[str] = Counter()
    for piece in pieces:
        sizes.update(piece.stored)
    if sizes.total() > max_bytes:
        column, size = sizes.most_common(1)[0]
        raise ToolError(
            f"The query would read {sizes.total() / 1e6:,.0f} MB of {name}, {size / 1e6:,.0f} MB of it the column "
            f"{column}, and the limit is {max_bytes / 1e6:,.0f} MB. Name fewer columns, or filter on partition columns."
        )


def _schema(dataset: Dataset, need: Need, profiled: pa.Schema, kinds: dict[str, list[pa.DataType]]) -> pa.Schema:
    fields = {}
    for name, found in kinds.items():
        if name.lower() not in dataset.partitions and (need.reads(name.lower()) or name.lower() in need.blank):
            if name in profiled.names and profiled.field(name).type not in (schemas.TEXT, pa.null()):
                # The query was written for the profile's type, so stray text is converted if all of it will go.
                found = [kind for kind in found if kind != schemas.TEXT]
            kind = schemas.unify(name, found) if need.reads(name.lower()) else pa.null()
            fields[name] = schemas.TEXT if pa.types.is_null(kind) else kind
    for name, values in dataset.partitions.items():
        if need.reads(name) or name in need.blank:
            fields[name] = schemas.key_type(values)
    if not any(need.reads(name.lower()) for name in fields):
        fields["_row"] = pa.bool_()  # Parquet cannot hold rows without a column, and count(*) needs nothing else
    return pa.schema(fields)


def _batches(store: Store, pieces: list[_Piece], schema: pa.Schema, pool: Executor) -> Iterator[pa.RecordBatch]:
    def start(piece: _Piece) -> Iterator[pa.RecordBatch]:
        # Only the first batch is decoded ahead, so a huge row group does not have to fit in memory.
        batches = _read(store, piece, schema)
        return chain(list(islice(batches, 1)), batches)

    window: deque[tuple[int, Future[Iterator[pa.RecordBatch]]]] = deque()
    held = 0
    for piece in pieces:
        weight = piece.unpacked + min(piece.rows, _BATCH_ROWS) * 12 * len(schema)
        while window and held + weight > _WINDOW_BYTES:
            freed, oldest = window.popleft()
            yield from oldest.result()
            held -= freed
        window.append((weight, pool.submit(start, piece)))
        held += weight
    while window:
        yield from window.popleft()[1].result()


def _read(store: Store, piece: _Piece, schema: pa.Schema) -> Iterator[pa.RecordBatch]:
    def complete(rows: int, stored: dict[str, pa.Array]) -> pa.RecordBatch:
        arrays = [
            schemas.conform(stored[field.name.lower()], field)
            if field.name.lower() in stored
            else pa.repeat(pa.scalar(piece.keys.get(field.name), field.type), rows)
            for field in schema
        ]
        return pa.RecordBatch.from_arrays(arrays, schema=schema)

    size = max(1, min(_BATCH_ROWS, _BATCH_BYTES * piece.rows // max(piece.unpacked, 1)))
    if not piece.columns:
        yield from (complete(min(size, piece.rows - done), {}) for done in range(0, piece.rows, size))
        return
    with reading(piece.footer.file):
        rows = 0
        for batch in _stored_batches(store, piece, size):
            rows += batch.num_rows
            yield complete(batch.num_rows, dict(zip(map(str.lower, batch.schema.names), batch.columns, strict=True)))
        if rows != piece.rows:
            raise OSError(f"Its footer promises {piece.rows:,} rows where it holds {rows:,}.")


def _stored_batches(store: Store, piece: _Piece, size: int) -> Iterable[pa.RecordBatch]:
    footer = piece.footer
    batches: Iterable[pa.RecordBatch]
    if piece.rows == footer.metadata.num_rows <= size:
        # One request fewer, which counts when files are many and small, but it decodes whole row groups at once.
        batches = footer.fragment.to_table(columns=piece.columns, use_threads=False).to_batches()
    else:
        parquet = pq.ParquetFile(store.open(footer.file), metadata=footer.metadata, pre_buffer=True)
        batches = parquet.iter_batches(size, piece.groups, piece.columns, use_threads=False)
    return batches


def _write(batches: Iterator[pa.RecordBatch], schema: pa.Schema, target: Path, max_bytes: int) -> None:
    with pq.ParquetWriter(target, schema, compression="snappy", write_statistics=False) as writer:
        pending, rows, size = [], 0, 0
        for batch in batches:
            pending.append(batch)
            rows, size = rows + batch.num_rows, size + batch.get_total_buffer_size()
            if rows >= _BATCH_ROWS or size >= 4 * _BATCH_BYTES:
                writer.write_table(pa.Table.from_batches(pending))
                pending, rows, size = [], 0, 0
                if target.stat().st_size > max_bytes:
                    raise ToolError(
                        f"The scan passed {max_bytes / 1e6:,.0f} MB on disk. Read fewer columns or partitions."
                    )
        writer.write_table(pa.Table.from_batches(pending, schema))
