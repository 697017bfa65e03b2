"""Read one file into tables, documents, pictures and archive members. This runs in a worker."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any

import duckdb

from analyst.tools.catalog import Attachment, Document, Note, Picture, Problem
from analyst.tools.errors import ToolError
from analyst.tools.readers.decoding import detect
from analyst.tools.readers.formats import Identified, identify
from analyst.tools.readers.limits import MAX_TABLES
from analyst.tools.readers.messages import BatchRequest, Parsed, ParseRequest, cause_of
from analyst.tools.readers.parts import Member, Part, Scan, TablePart, Text
from analyst.tools.readers.pasted import pasted_tables
from analyst.tools.readers.tables import make_tables
from analyst.tools.sql.engine import connect, quote_text

_PLAIN_FORMATS = ("CSV", "JSON", "Markdown", "text")

detect(b"warm")  # Loads chardet's models in the fork server, and not again in each worker.


def read_file(payload: Any) -> Any:
    request = ParseRequest.model_validate(payload)
    try:
        found = identify(request.file, request.folder, request.content_type)
    except OSError as error:
        raise ToolError(cause_of(error)) from None
    return _Collector(request).collect_file(found)


def read_batch(payload: Any) -> list[Any]:
    """None stands for a file that is left to a worker of its own: one that is refused, or is not plain text."""
    batch = BatchRequest.model_validate(payload)
    con = connect(batch.folder, [file.path for file in batch.files], small=True)
    answers = [None] * len(batch.files)
    for at, file in enumerate(batch.files):
        request = ParseRequest(file=file, folder=batch.folder / str(at), question=batch.question)
        with suppress(ToolError, OSError):
            request.folder.mkdir()
            if (found := identify(file, request.folder)).format.name in _PLAIN_FORMATS:
                answers[at] = _Collector(request, con).collect_file(found)
    return answers


def read_pasted(payload: Any) -> Any:
    request = ParseRequest.model_validate(payload)
    return _Collector(request).collect("a table", pasted_tables(request.question))


class _Collector:
    def __init__(self, request: ParseRequest, con: duckdb.DuckDBPyConnection | None = None) -> None:
        self._request = request
        self._shared = con
        self._name = request.file.name
        self._parsed = Parsed()

    def collect_file(self, found: Identified) -> Any:
        request, file = self._request, self._request.file
        if zone := file.options.timezone:
            _check_zone(self._connection, zone)
        parts = found.format.read(found.path, file.name, request.folder, file.options)
        return self.collect(found.format.name, parts, found.notes)

    def collect(self, format_name: str, parts: Iterable[Part], notes: Sequence[Note] = ()) -> Any:
        """The tables that were read before a failure are kept, and marked as incomplete."""
        cause = ""
        try:
            for part in parts:
                self._add(part)
        except ToolError as error:
            cause = str(error)
        except MemoryError:
            raise
        except Exception as error:  # Parsers raise all kinds of errors on a damaged file.
            cause = cause_of(error, f"it could not be read as {format_name}, and may be corrupt: ")
        if cause:
            self._report(cause)
        for table in self._parsed.catalog.tables:
            table.notes, table.incomplete = [*notes, *table.notes], cause
        return self._parsed.model_dump(mode="json")

    def _add(self, part: Part) -> None:
        catalog = self._parsed.catalog
        match part:
            case Text():
                path = self._request.folder / f"text{len(catalog.documents)}.txt"
                path.write_text(part.text, encoding="utf-8", errors="replace")
                document = Document(source=self._name, path=path, digest=self._digest, passages=part.passages)
                catalog.documents.append(document)
            case Scan():
                picture = Picture(
                    source=self._name, page=part.page, path=part.path, mime=part.mime, digest=self._digest
                )
                catalog.pictures.append(picture)
            case Member():
                self._parsed.members.append(
                    Attachment(name=part.name, path=part.path, options=self._request.file.options)
                )
                self._parsed.unpacked_bytes += part.path.stat().st_size
            case Problem():
                catalog.problems.append(part)
            case _:
                self._add_tables(part)

    def _add_tables(self, part: TablePart) -> None:
        request, tables = self._request, self._parsed.catalog.tables
        if len(tables) >= MAX_TABLES:
            raise ToolError(f"it holds more than {MAX_TABLES:,} tables, and the rest were not read")
        try:
            tables += make_tables(
                self._connection, part, self._name, request.folder, request.question, request.file.options
            )
        except (ToolError, duckdb.Error) as error:
            label = getattr(part, "label", "") or len(tables) + 1
            self._report(cause_of(error, f"table {label} could not be read: "))

    def _report(self, cause: str) -> None:
        self._parsed.catalog.problems.append(Problem(source=self._name, cause=cause))

    @cached_property
    def _connection(self) -> duckdb.DuckDBPyConnection:
        return self._shared or connect(self._request.folder, [self._request.file.path])

    @cached_property
    def _digest(self) -> str:
        with self._request.file.path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()


def _check_zone(con: duckdb.DuckDBPyConnection, zone: str) -> None:
    if not con.execute(f"SELECT 1 FROM pg_timezone_names() WHERE lower(name) = lower({quote_text(zone)})").fetchall():
        raise ToolError(f'there is no time zone "{zone}"; give one such as Europe/London or UTC')
