"""Tables as CSV and Markdown. Text stays text in a spreadsheet."""

import csv
import io
import re
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from analyst.agent.deliverables.conversion import as_text
from analyst.tools.results import Frame

_READING = threading.Lock()
_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_SIGNED_FIGURE = re.compile(r"[+-](?:[$€£]?[\d.,]+(?:[eE][+-]?\d+)?%?)?")


class Sheet(NamedTuple):
    columns: list[str]
    rows: list[list[Any]]


def csv_bytes(columns: Sequence[str], rows: Sequence[Sequence[Any]], delimiter: str = ",") -> bytes:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe.

    >>> csv_bytes(["a", "b"], [["=SUM(A1)", -200]]).decode().splitlines()
    ['a,b', "'=SUM(A1),-200"]
    """
    out = io.StringIO()
    writer = csv.writer(out, delimiter=delimiter, lineterminator="\n")
    quoted = csv.writer(out, delimiter=delimiter, lineterminator="\n", quoting=csv.QUOTE_ALL)
    for row in (columns, *rows) if columns else rows:
        cells = [inert(as_text(cell)) for cell in row]
        # The csv module leaves a lone carriage return unquoted, which would start a new row.
        (quoted if any("\r" in cell for cell in cells) else writer).writerow(cells)
    return out.getvalue().encode()


def csv_rows(text: str, delimiter: str = ",") -> list[list[str]]:
    """The limit on a cell's length belongs to the whole process, which may be a caller's, so it is put back."""
    with _READING:
        limit = csv.field_size_limit(max(csv.field_size_limit(), len(text)))
        try:
            return list(csv.reader(io.StringIO(text, newline=""), delimiter=delimiter))
        finally:
            csv.field_size_limit(limit)


def write_csv(job: dict[str, Any]) -> None:
    """The first rows of a result's Parquet file, as a worker's job."""
    frame = Frame(Path(job["path"]), job["columns"], job["rows"], [])
    Path(job["target"]).write_bytes(csv_bytes(frame.columns, frame.all_rows()))


def inert(text: str) -> str:
    return f"'{text}" if _FORMULA.match(text) and not _SIGNED_FIGURE.fullmatch(text) else text


def markdown_table(sheet: Sheet) -> str:
    def line(cells: Sequence[Any]) -> str:
        texts = (re.sub(r"[\\|<\[`*]", r"\\\g<0>", " ".join(as_text(cell).split())) for cell in cells)
        return f"| {' | '.join(texts)} |"

    return "\n".join([line(sheet.columns), line(["---"] * len(sheet.columns)), *map(line, sheet.rows)])
