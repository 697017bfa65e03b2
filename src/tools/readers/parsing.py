"""Read one file into tables, documents, pictures and archive members. This runs in a worker."""

from __future__ import annotations

import hashlib
import re
import shutil
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import Any

import duckdb

from analyst.tools.catalog import Attachment, Document, Picture, Problem
from analyst.tools.errors import ToolError
from analyst.tools.readers.formats import identify
from analyst.tools.readers.limits import MAX_TABLES
from analyst.tools.readers.messages import Reply, Request
from analyst.tools.readers.parts import Member, Part, Scan, TablePart, Text
from analyst.tools.readers.pasted import pasted_tables
from analyst.tools.readers.tables import make_tables
from analyst.tools.sql.engine import connect


def read_file(payload: Any) -> Any:
    request = Request.model_validate(payload)
    file = request.file
    if re.search(r"[*?\[]", str(file.path)):  # DuckDB would take the path for a pattern.
        file.path = Path(shutil.copyfile(file.path, request.folder / "source"))
    format_ = identify(file.path, file.name, request.content_type)
    return _Collector(request).collect(format_.name, format_.read(file.path, file.name, request.folder))


def read_pasted(payload: Any) -> Any:
    request = Request.model_validate(payload)
    return _Collector(request).collect("a table", pasted_tables(request.question))


class _Collector:
    def __init__(self, request: Request) -> None:
        self._request = request
        self._name = request.file.name
        self._reply = Reply()

    def collect(self, format_name: str, parts: Iterable[Part]) -> Any:
        """What was read before a failure is kept."""
        try:
            for part in parts:
                self._add(part)
        except ToolError as error:
            self._report(str(error))
        except MemoryError:
            raise
        except Exception as error:  # Parsers raise all kinds of errors on a damaged file.
            self._report(f"it could not be read as {format_name}, and may be corrupt: {_brief(error)}")
        return self._reply.model_dump(mode="json")

    def _add(self, part: Part) -> None:
        catalog = self._reply.catalog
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
                self._reply.members.append(Attachment(name=part.name, path=part.path))
                self._reply.unpacked_bytes += part.path.stat().st_size
            case Problem():
                catalog.problems.append(part)
            case _:
                self._add_tables(part)

    def _add_tables(self, part: TablePart) -> None:
        request, tables = self._request, self._reply.catalog.tables
        if len(tables) >= MAX_TABLES:
            raise ToolError(f"it holds more than {MAX_TABLES:,} tables, and the rest were not read")
        try:
            tables += make_tables(self._connection, part, self._name, request.folder, request.question)
        except (ToolError, duckdb.Error) as error:
            self._report(f"table {getattr(part, 'label', '') or len(tables) + 1} could not be read: {_brief(error)}")

    def _report(self, cause: str) -> None:
        self._reply.catalog.problems.append(Problem(source=self._name, cause=cause))

    @cached_property
    def _connection(self) -> duckdb.DuckDBPyConnection:
        return connect(self._request.folder, [self._request.file.path])

    @cached_property
    def _digest(self) -> str:
        with self._request.file.path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()


def _brief(error: Exception) -> str:
    """Its first line, without the paths of the run's private files."""
    return re.sub(r"(?<![\w:])/(?:[^\s/'\"]+/)+", "", str(error).partition("\n")[0])[:200] or type(error).__name__
