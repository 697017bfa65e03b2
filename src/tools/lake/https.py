"""One Parquet file on the web, read in ranges under the fetch guard."""

import asyncio
import hashlib
import io
import threading
import time
from concurrent.futures import Executor
from itertools import count
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.dataset as ds

from analyst.tools.errors import ToolError
from analyst.tools.lake.dataset import Access, File
from analyst.tools.web.fetcher import Fetcher, Response, StatusError
from analyst.tools.web.guard import Guard

_CONNECTIONS = 8
_ERROR_PAGE_BYTES = 2**20
_REQUEST_SECONDS = 600
"""The caller's deadline is what really ends a request."""


class WebFile:
    region: str | None = None

    def __init__(self, access: Access, folder: Path) -> None:
        self._url = access.location
        self._copy = folder / f"download-{hashlib.sha256(self._url.encode()).hexdigest()[:16]}.parquet"
        self._fetcher = Fetcher(Guard(access.allow_hosts), max_bytes=access.max_download, contact=access.contact)
        self._retry_seconds = access.retry_seconds
        self._turns = threading.Semaphore(_CONNECTIONS)
        self._loop = asyncio.new_event_loop()
        threading.Thread(target=self._loop.run_forever, daemon=True).start()

    def list(self, pool: Executor) -> list[File]:
        reply = self._get(0, 0, limit=None)
        size = _whole_size(reply)
        if reply.status == 206 and size is not None:
            return [File(self._url, size)]
        if reply.status != 200:
            raise ToolError(f"{self._url} cannot be fetched: {StatusError(reply)}.")
        self._copy.write_bytes(reply.body)  # the server knows no ranges, and sent it all
        return [File(self._url, len(reply.body))]

    def open(self, file: File) -> Any:
        return pa.OSFile(str(self._copy)) if self._copy.exists() else _Ranges(self, file.size)

    def fragment(self, file: File) -> ds.ParquetFileFragment:
        return ds.ParquetFileFormat().make_fragment(self.open(file))

    def read(self, start: int, length: int, size: int) -> bytes:
        reply = self._get(start, start + length - 1, limit=max(length, _ERROR_PAGE_BYTES))
        if reply.status != 206:
            raise ToolError(f"{self._url} cannot be fetched: {StatusError(reply)}.")
        wanted = f"bytes {start}-{start + length - 1}/{size}"
        if reply.headers.get("content-range") != wanted or len(reply.body) != length:
            raise ToolError(f"{self._url} changed while it was being read. Ask again.")
        return reply.body

    def _get(self, first: int, last: int, limit: int | None) -> Response:
        headers = {"Range": f"bytes={first}-{last}"}
        with self._turns:
            end = time.monotonic() + self._retry_seconds
            for retries in count():
                request = self._fetcher.request(self._url, headers=headers, timeout=_REQUEST_SECONDS, limit=limit)
                try:
                    reply = asyncio.run_coroutine_threadsafe(request, self._loop).result()
                except ToolError as error:
                    raise ToolError(f"{self._url} cannot be fetched: {error}.") from None
                if (pause := reply.pause(retries)) is None or time.monotonic() + pause >= end:
                    break
                time.sleep(max(pause, 0.1))
        return reply


def _whole_size(reply: Response) -> int | None:
    size = reply.headers.get("content-range", "").rpartition("/")[2]
    return int(size) if size.isdecimal() else None


class _Ranges(io.RawIOBase):
    def __init__(self, source: WebFile, size: int) -> None:
        self._source = source
        self._size = size
        self._position = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = offset + (0, self._position, self._size)[whence]
        return self._position

    def read(self, size: int = -1) -> bytes:
        left = self._size - self._position
        length = left if size < 0 else min(size, left)
        data = self._source.read(self._position, length, self._size) if length > 0 else b""
        self._position += len(data)
        return data
