"""Show the top of a file as it stands, so that a misread can be seen and put right. This runs in a worker."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

from analyst.tools.catalog import Attachment, Problem
from analyst.tools.errors import ToolError
from analyst.tools.read_options import ReadOptions
from analyst.tools.readers.decoding import open_text
from analyst.tools.readers.dialects import SAMPLE_CHARS, Splitter, sniff
from analyst.tools.readers.formats import identify
from analyst.tools.readers.messages import ParseRequest, cause_of
from analyst.tools.readers.parts import Grid, Member, Part, Query, Records, Text
from analyst.tools.sql.engine import connect

LINES = 25
WIDTH = 240
_MAX_CHARS = 8000
_PLAIN = ("JSON", "XML", "SQL", "Markdown", "text")


def peek(payload: Any) -> str:
    request = ParseRequest.model_validate(payload)
    shown: list[str] = []
    try:
        for line in _lines(request.file, request.folder):
            if sum(map(len, shown)) > _MAX_CHARS:
                return "\n".join([*shown, "… and more"])
            shown.append(line if len(line) <= WIDTH else line[:WIDTH] + "…")
    except (ToolError, MemoryError):
        raise
    except Exception as error:  # Parsers raise all kinds of errors on a damaged file.
        raise ToolError(cause_of(error, "it could not be read, and may be corrupt: ")) from None
    return "\n".join(shown)


def _lines(file: Attachment, folder: Path) -> Iterator[str]:
    found = identify(file, folder)
    if found.format.name not in ("CSV", *_PLAIN):
        for part in found.format.read(found.path, file.name, folder, ReadOptions(sheet=file.options.sheet)):
            yield from _part(part, file, folder)
        return
    with open_text(found.path) as text:
        sample = text.read(SAMPLE_CHARS)
        text.seek(0)
        lines = list(islice(iter(lambda: text.readline(SAMPLE_CHARS), ""), 4 * LINES))
    if found.format.name == "CSV":
        lines = list(_records(lines, Splitter(sniff(sample, file.options.delimiter))))
    yield from _numbered(line.rstrip("\r\n").replace("\n", "\\n") for line in lines)


def _records(lines: list[str], splitter: Splitter) -> Iterator[str]:
    """A quoted cell may hold line breaks, and its row still counts once."""
    start = 0
    for _ in splitter.split(lines):
        yield "".join(lines[start : splitter.line])
        start = splitter.line


def _part(part: Part, file: Attachment, folder: Path) -> Iterator[str]:
    if isinstance(part, Grid | Records | Query):
        yield f"[{part.label or part.caption or 'table'}]"
    match part:
        case Grid():
            yield from _numbered(map(_joined, part.rows))
        case Records():
            yield from map(_joined, [part.names, *islice(part.rows, 5)])
        case Query():
            rows = connect(folder, [file.path]).execute(f"SELECT COLUMNS(*)::VARCHAR FROM ({part.sql}) LIMIT 5")
            yield from map(_joined, [[name for name, *_ in rows.description], *rows.fetchall()])
        case Text():
            yield from islice(filter(None, part.text.splitlines()), LINES // 2)
        case Member():
            yield f"[{part.name}]"
            member = Attachment(name=part.name, path=part.path, options=file.options)
            try:
                yield from _lines(member, Path(mkdtemp(dir=folder)))
            except ToolError as error:
                yield str(error)
        case Problem():
            yield f"{part.source}: {part.cause}"


def _joined(cells: Iterable[object]) -> str:
    return " | ".join("" if cell is None else " ".join(str(cell).split())[:40] for cell in cells).rstrip(" |")


def _numbered(lines: Iterable[str]) -> Iterator[str]:
    return (f"{number}: {line}" for number, line in enumerate(islice(lines, LINES), 1))
