"""What a program gives back: a value, a table or an image."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

HEAD_ROWS = 1000
MAX_PIXELS = 25_000_000

ImageFormat = Literal["png", "webp", "jpeg"]


@dataclass(frozen=True)
class Frame:
    """A result table: all of it in a Parquet file, and its first `HEAD_ROWS` rows as Python values."""

    path: Path
    columns: list[str]
    rows: int
    head: list[list[Any]]

    def all_rows(self, limit: int | None = None) -> list[list[Any]]:
        """Blocks on the disk when more rows are wanted than the head holds."""
        wanted = self.rows if limit is None else min(limit, self.rows)
        if wanted <= len(self.head):
            return self.head[:wanted]
        import pyarrow as pa
        import pyarrow.parquet as pq

        from analyst.tools.sql.arrow_rows import rows_of, with_durations

        rows: list[list[Any]] = []
        with pq.ParquetFile(self.path) as file:
            for batch in file.iter_batches(batch_size=10_000):
                rows += rows_of(with_durations(pa.table(batch), file))
                if len(rows) >= wanted:
                    break
        return rows[:wanted]

    def records(self) -> list[dict[str, Any]]:
        return [dict(zip(self.columns, row, strict=True)) for row in self.all_rows()]


@dataclass(frozen=True)
class Image:
    data: bytes
    format: ImageFormat
    engine: str = "matplotlib"
    figure: dict[str, Any] | None = None
    """The plotly figure as JSON, for an interactive view."""


@dataclass(frozen=True)
class Citation:
    """A quotation that was found verbatim in its source."""

    source: str
    quote: str
    passage: str
    heading: str = ""
    page: int | None = None
    question: str = ""


@dataclass(frozen=True)
class Doubt:
    """A reason to think that a query does not compute what was meant."""

    text: str
    """It quotes no cell, so that a model may always be shown it."""
    cells: str = ""
    """The values that show it."""

    def __str__(self) -> str:
        return f"{self.text} {self.cells}".strip()


@dataclass(frozen=True)
class Result:
    """`kind` says which field is the result. A value or an image may also carry a `frame`, for later SQL."""

    kind: Literal["value", "table", "image"]
    value: Any = None
    frame: Frame | None = None
    image: Image | None = None
    warnings: list[str] = field(default_factory=list)
    doubts: list[Doubt] = field(default_factory=list)
    """What the data showed as the query ran. These are not among `warnings`."""
    citations: list[Citation] = field(default_factory=list)
    own_warnings: dict[str, list[str]] = field(default_factory=dict)
    """Where the value answers several questions: those of `warnings` that are about one alone, by its name."""

    def warnings_on_others(self, name: str) -> set[str]:
        return {text for texts in self.own_warnings.values() for text in texts} - set(self.own_warnings.get(name, ()))

    def plain(self) -> Any:
        """As ordinary Python: a table of one cell is that cell, and any other table is a list of row dicts."""
        if self.kind != "table" or self.frame is None:
            return self.value
        if self.frame.rows == 1 and len(self.frame.columns) == 1:
            return self.frame.head[0][0]
        return self.frame.records()
