"""Stream a request's body to disk, within the limits on its size, its files and its time."""

import asyncio
import hashlib
from collections.abc import AsyncIterator
from dataclasses import dataclass
from io import BufferedWriter
from pathlib import Path

from fastapi import HTTPException, Request
from python_multipart.exceptions import FormParserError
from python_multipart.multipart import MultipartParser, parse_options_header

from analyst.agent.deadline import Deadline

IDLE_SECONDS = 60
MB = 2**20

_NOT_FILES = 3  # the question, the plan and the schema


@dataclass(frozen=True)
class Part:
    """One named piece of a request, on disk. The names are as the caller wrote them."""

    field: str
    filename: str | None
    path: Path
    size: int
    digest: str


class Spool:
    """Writes parts into a folder, one after another. Every method blocks on the disk."""

    def __init__(self, folder: Path, max_files: int) -> None:
        self.folder, self.max_files = folder, max_files
        self.parts: list[Part] = []
        self._begun = 0
        self._file: BufferedWriter | None = None

    def begin(self, field: str, filename: str | None) -> None:
        if len(self.parts) >= self.max_files + _NOT_FILES:
            raise too_many_files(self.max_files)
        self._begun += 1
        self._names, self._hash = (field, filename), hashlib.sha256()
        self._file = (self.folder / f"part{self._begun}").open("xb")

    def write(self, data: bytes | memoryview) -> None:
        assert self._file
        self._file.write(data)
        self._hash.update(data)

    def end(self) -> None:
        assert self._file
        self.parts.append(Part(*self._names, Path(self._file.name), self._file.tell(), self._hash.hexdigest()))
        self.close()

    def add(self, field: str, data: bytes) -> None:
        self.begin(field, None)
        self.write(data)
        self.end()

    def close(self) -> None:
        file, self._file = self._file, None
        if file:
            file.close()


def too_many_files(most: int) -> HTTPException:
    return HTTPException(413, f"The request has more than {most:,} files. Send fewer, or raise ANALYST_MAX_FILES.")


def media_type(request: Request) -> str:
    return request.headers.get("content-type", "").partition(";")[0].strip().lower()


async def spool_multipart(request: Request, spool: Spool, limit: int, deadline: Deadline) -> None:
    boundary = parse_options_header(request.headers["content-type"])[1].get(b"boundary")
    if not boundary:
        raise HTTPException(400, "The multipart Content-Type has no boundary. Let your client set that header itself.")
    try:
        form = _Form(boundary, spool)
        async for block in blocks(request, limit, deadline):
            await asyncio.to_thread(form.parser.write, block)
    except FormParserError as error:
        raise HTTPException(400, f"The multipart body is malformed ({error}). Send it as curl -F does.") from None
    if not form.ended:
        raise HTTPException(400, "The multipart body ends before its closing boundary. Send the whole request again.")


async def spool_whole(request: Request, spool: Spool, limit: int, deadline: Deadline) -> None:
    await asyncio.to_thread(spool.begin, "body", None)
    async for block in blocks(request, limit, deadline):
        await asyncio.to_thread(spool.write, block)
    await asyncio.to_thread(spool.end)


async def blocks(request: Request, limit: int, deadline: Deadline) -> AsyncIterator[bytes]:
    """The body, about a megabyte at a time. Only the waits for the caller are ever cut short, never a write."""
    if request.headers.get("content-encoding", "identity").lower() != "identity":
        raise HTTPException(400, "A body with a Content-Encoding is not read. Send it plain, or attach a .gz or .zip.")
    too_large = HTTPException(
        413, f"The body is larger than the limit of {limit // MB:,} MB. Send less, or compress the files first."
    )
    if declared_size(request) > limit:
        raise too_large
    stream, block, size = request.stream(), bytearray(), 0
    while chunk := await _next_chunk(stream, deadline):
        size += len(chunk)
        if size > limit:
            raise too_large
        block += chunk
        if len(block) >= MB:
            yield bytes(block)
            block.clear()
    yield bytes(block)


def declared_size(request: Request) -> int:
    length = request.headers.get("content-length", "")
    return int(length) if length.isdecimal() else 0


async def _next_chunk(stream: AsyncIterator[bytes], deadline: Deadline) -> bytes:
    try:
        # Even a tiny deadline lets in a body that is already here, so that the reply can have its shape.
        async with asyncio.timeout(min(IDLE_SECONDS, deadline.sooner(-0.5).left)):
            return await anext(stream, b"")
    except TimeoutError:
        why = f"stalled for {IDLE_SECONDS} s" if deadline.left else f"outlasted the deadline of {deadline.seconds:g} s"
        advice = "Send it again, with smaller files or a longer ?deadline=."
        raise HTTPException(408, f"The upload {why}. {advice}", {"Connection": "close"}) from None


class _Form:
    """Turns the multipart parser's callbacks into parts of the spool."""

    def __init__(self, boundary: bytes, spool: Spool) -> None:
        self.ended = False
        self._spool = spool
        self._name = self._value = self._disposition = b""
        self.parser = MultipartParser(
            boundary,
            {
                "on_header_field": self._header_name,
                "on_header_value": self._header_value,
                "on_header_end": self._header_end,
                "on_headers_finished": self._begin,
                "on_part_data": lambda data, start, end: spool.write(memoryview(data)[start:end]),
                "on_part_end": spool.end,
                "on_end": self._end,
            },
        )

    def _header_name(self, data: bytes, start: int, end: int) -> None:
        self._name += data[start:end]

    def _header_value(self, data: bytes, start: int, end: int) -> None:
        self._value += data[start:end]

    def _header_end(self) -> None:
        if self._name.lower() == b"content-disposition":
            self._disposition = self._value
        self._name = self._value = b""

    def _begin(self) -> None:
        options = parse_options_header(self._disposition)[1]
        self._disposition = b""
        filename = _text(options[b"filename"]) if b"filename" in options else None
        self._spool.begin(_text(options.get(b"name", b"")), filename)

    def _end(self) -> None:
        self.ended = True


def _text(name: bytes) -> str:
    name = name.replace(b"%22", b'"')  # how browsers and curl write a quotation mark
    try:
        return name.decode()
    except UnicodeDecodeError:
        return name.decode("cp1252", errors="replace")
