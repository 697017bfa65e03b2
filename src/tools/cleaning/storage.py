"""Apply the chosen readings to every row in DuckDB, and write the table and its raw twin as Parquet.

The readings come from a sample. The first attempt stops at any cell that does not fit, so that a tidy table of any
size takes one pass. Otherwise the misfits join the sample and the columns are judged again.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from duckdb import DuckDBPyConnection, InvalidInputException

from analyst.tools.catalog import Note
from analyst.tools.cleaning.columns import choose_readings, read_text
from analyst.tools.cleaning.missing import blank_missing, spellings
from analyst.tools.cleaning.readings import BLANKS, Cells, Habits, Reading, counted, quoted
from analyst.tools.read_options import ReadOptions
from analyst.tools.sql.engine import quote_name, quote_text

SAMPLE_ROWS = 2000
MISFIT_SHARE = 0.05
"""The most cells of a column that may become NULL for not fitting. So may one word among ten cells or more."""
RAW_ROWS = 500_000
"""A longer table that cleaning did not change is its own raw twin, which saves writing it twice."""
_ROUNDS = 4
_COLUMNS_AT_ONCE = 1000
_MISFIT = "a cell does not fit its column"
_KINDS = {"DATE": "dates", "TIMESTAMP": "dates", "BOOLEAN": "true or false"}


@dataclass
class Source:
    """A table before its cells are read. `sql` selects c0, c1, … and `keep`, false for a row that is set aside."""

    sql: str
    names: list[str]
    sample: Sequence[Sequence[str | None]]
    notes: list[Note] = field(default_factory=list)
    caption: str = ""
    native: frozenset[int] = frozenset()
    """Columns that are not text, and pass through."""
    numeric: frozenset[int] = frozenset()
    """Text columns that the file stores as numbers."""
    zoned: frozenset[int] = frozenset()
    """Native columns of times that know their zone."""
    semicolons: bool = False
    missing_codes: frozenset[str] = frozenset()
    comments: Sequence[str] = ()
    options: ReadOptions = field(default_factory=ReadOptions)
    raw_sql: str = ""
    """A SELECT of the cells as typed, where `sql` does not give them."""


@dataclass(frozen=True)
class Stored:
    path: Path
    raw_path: Path
    rows: int
    units: dict[str, str]
    notes: list[Note]
    read_with: ReadOptions


@dataclass(frozen=True)
class _Misfits:
    filled: int
    count: int
    examples: list[str]


def store(con: DuckDBPyConnection, source: Source, path: Path) -> Stored:
    columns = [_sample(source, index) for index in range(len(source.names)) if index not in source.native]
    hints = Habits(semicolons=source.semicolons, missing_codes=source.missing_codes, options=source.options)
    readings, habits = choose_readings(columns, hints)
    try:
        rows = _write(con, source, readings, path, strict=True)
    except InvalidInputException as error:
        if _MISFIT not in str(error):
            raise
        readings, habits = _settle(con, source, columns, readings, habits)
        rows = _write(con, source, readings, path, strict=False)

    notes = source.notes + [note for reading in readings for note in (*reading.cells.notes, *reading.notes)]
    raw_path = path
    if notes or source.raw_sql or rows <= RAW_ROWS:
        raw_path = path.with_suffix(".raw.parquet")
        cells = (f"CAST(c{index} AS VARCHAR) AS {quote_name(name)}" for index, name in enumerate(source.names))
        select = source.raw_sql or f"SELECT {', '.join(cells)} FROM ({source.sql})"
        _copy(con, source, select, raw_path)
    units = {reading.cells.name: reading.unit for reading in readings if reading.unit}
    return Stored(path, raw_path, rows, units, notes, _read_with(habits))


def _read_with(habits: Habits) -> ReadOptions:
    """What the cells show replaces what was given. A guess is left out, so that it stays a guess next time."""
    options = habits.options.model_copy()
    if habits.day_first is not None:
        options.dates = "day-first" if habits.day_first else "month-first"
    if habits.decimal_comma is not None:
        options.decimal = "," if habits.decimal_comma else "."
    return options


def _sample(source: Source, index: int) -> Cells:
    counts = Counter((row[index] or "").strip(BLANKS) for row in source.sample)
    del counts[""]
    return Cells(
        source.names[index],
        f"c{index}",
        f"c{index}",
        counts,
        index in source.numeric,
        sampled=len(source.sample) >= SAMPLE_ROWS,
    )


def _trimmed(ref: str) -> str:
    # The test costs a fifth of what trimming every cell does.
    padded = f"{ref} < '!' OR {ref} >= '\u00a0' OR " + " OR ".join(f"suffix({ref}, '{c}')" for c in BLANKS[:5])
    return f"CASE WHEN {padded} THEN nullif(trim({ref}, '{BLANKS}'), '') ELSE {ref} END"


def _may_be_padded(source: Source, reading: Reading) -> bool:
    """A padded number or date does not fit, so the first attempt trims them only if the sample calls for it."""
    cells = (row[int(reading.cells.ref[1:])] for row in source.sample)
    return reading.type == "VARCHAR" or any(cell is not None and cell != cell.strip(BLANKS) for cell in cells)


def _native(source: Source, index: int) -> str:
    options, ref = source.options, f"c{index}"
    if index in source.zoned and options.timezone:
        return f"timezone({quote_text(options.timezone)}, {ref})"
    if options.missing:
        return (
            f"CASE WHEN {ref}::VARCHAR NOT IN ({', '.join(map(quote_text, spellings(options.missing)))}) THEN {ref} END"
        )
    return ref


def _staged(source: Source, readings: Sequence[Reading], strict: bool = False) -> str:
    """For column N: `tcN` trimmed (unless `strict`), `cN` without its marks and null words, and `vcN` its value."""
    native = [f"c{index}" for index in source.native]
    trimmed = [f"{_native(source, index)} AS c{index}" for index in source.native] + [
        f"{_trimmed(r.cells.ref)} AS {r.cells.ref}" if not strict or _may_be_padded(source, r) else r.cells.ref
        for r in readings
    ]
    bare = native + [f"{r.cells.sql} AS {r.cells.ref}" for r in readings]
    bare += [] if strict else [f"{r.cells.ref} AS t{r.cells.ref}" for r in readings]
    values = ["*"] + [f"{reading.sql} AS v{reading.cells.ref}" for reading in readings]
    sql = f"SELECT {', '.join(trimmed)} FROM ({source.sql}) WHERE keep"
    return f"SELECT {', '.join(values)} FROM (SELECT {', '.join(bare)} FROM ({sql}))"


def _write(con: DuckDBPyConnection, source: Source, readings: Sequence[Reading], path: Path, strict: bool) -> int:
    values = {f"c{index}": f"c{index}" for index in range(len(source.names))}
    for reading in readings:
        ref = reading.cells.ref
        checked = f"CASE WHEN v{ref} IS NULL AND {ref} IS NOT NULL THEN error('{_MISFIT}') ELSE v{ref} END"
        values[ref] = checked if strict and reading.sql != ref else f"v{ref}"
    named = (f"{value} AS {quote_name(name)}" for value, name in zip(values.values(), source.names, strict=True))
    select = f"SELECT {', '.join(named)} FROM ({_staged(source, readings, strict)})"
    return _copy(con, source, select, path)


def _copy(con: DuckDBPyConnection, source: Source, select: str, path: Path) -> int:
    # A dictionary is slow to build, and pays only for many rows with few values.
    entries = 4096 if len(source.sample) > SAMPLE_ROWS // 2 else 0
    options = f"FORMAT parquet, USE_TMP_FILE false, WRITE_BLOOM_FILTER false, DICTIONARY_SIZE_LIMIT {entries}"
    return int(con.execute(f"COPY ({select}) TO {quote_text(path)} ({options})").fetchall()[0][0])


def _find_misfits(con: DuckDBPyConnection, source: Source, readings: Sequence[Reading]) -> list[_Misfits]:
    if len(readings) > _COLUMNS_AT_ONCE:
        first, rest = readings[:_COLUMNS_AT_ONCE], readings[_COLUMNS_AT_ONCE:]
        return _find_misfits(con, source, first) + _find_misfits(con, source, rest)
    measures = []
    for ref in (reading.cells.ref for reading in readings):
        # Not FILTER: each one reserves so much address space that a wide table runs out of memory.
        misfit = f"CASE WHEN v{ref} IS NULL AND {ref} IS NOT NULL THEN t{ref} END"
        measures.append(f"count({ref}), count({misfit}), approx_top_k({misfit}, 200)")
    row = con.execute(f"SELECT {', '.join(measures)} FROM ({_staged(source, readings)})").fetchall()[0]
    return [_Misfits(row[at], row[at + 1], row[at + 2] or []) for at in range(0, len(row), 3)]


def _settle(
    con: DuckDBPyConnection, source: Source, columns: list[Cells], readings: list[Reading], habits: Habits
) -> tuple[list[Reading], Habits]:
    misfits = _find_misfits(con, source, readings)
    for _ in range(_ROUNDS):
        columns = [
            replace(cells, counts=cells.counts | Counter(found.examples))
            for cells, found in zip(columns, misfits, strict=True)
        ]
        before, (readings, habits) = readings, choose_readings(columns, habits)
        if [(r.sql, r.cells.sql) for r in readings] == [(r.sql, r.cells.sql) for r in before]:
            break
        misfits = _find_misfits(con, source, readings)
    columns = [blank_missing(cells, source.options.missing or ()) for cells in columns]
    return [_judge(*column) for column in zip(columns, readings, misfits, strict=True)], habits


def _judge(cells: Cells, reading: Reading, misfits: _Misfits) -> Reading:
    if not misfits.count:
        return reading
    if not reading.tolerant:
        return read_text(cells)
    kind, examples = _KINDS.get(reading.type, "numbers"), quoted(misfits.examples)
    lone_word = misfits.count == 1 and misfits.filled >= 10 and not any(map(str.isdigit, misfits.examples[0]))
    if misfits.count <= MISFIT_SHARE * misfits.filled or lone_word:
        text = f"{counted(misfits.count, 'cell')} among the {kind} would not parse and became null: {examples}"
        warning = Note(level="warning", text=text, column=cells.name, shows_cells=True)
        return replace(reading, notes=(*reading.notes, warning))
    text = f"kept as text, because {misfits.count:,} of {misfits.filled:,} cells do not read as {kind}: {examples}"
    note = Note(text=text, column=cells.name, shows_cells=True)
    if 5 * misfits.count <= misfits.filled:
        note.level = "warning"
    return replace(read_text(cells), notes=(note,))
