"""Zip, tar and single compressed files. A member's name is only ever a label: it is unpacked under a number."""

from __future__ import annotations

import bz2
import gzip
import lzma
import tarfile
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path, PurePosixPath
from typing import IO, cast

from analyst.tools.catalog import Problem
from analyst.tools.errors import ToolError
from analyst.tools.readers.decoding import decode
from analyst.tools.readers.limits import FREE_EXPANSION_BYTES, MAX_EXPANSION, MAX_MEMBERS, MAX_UNPACKED_BYTES, MB
from analyst.tools.readers.parts import Member, Part

_LITTER = {"__MACOSX", ".DS_Store", "Thumbs.db", "desktop.ini", ".git"}
_ENCRYPTED, _UTF8_NAMES = 0x1, 0x800


class _Unpacker:
    def __init__(self, archive: Path, folder: Path) -> None:
        self._folder = folder
        self._limit = min(MAX_UNPACKED_BYTES, max(FREE_EXPANSION_BYTES, MAX_EXPANSION * archive.stat().st_size))
        self._size = self._count = 0

    def expect(self, count: int, size: int) -> None:
        if self._count + count > MAX_MEMBERS:
            raise ToolError(f"it holds more than {MAX_MEMBERS:,} files; send fewer at a time")
        if self._size + size > self._limit:
            raise ToolError(f"it unpacks to more than {self._limit // MB:,} MB, the limit for an archive of its size")

    def unpack(self, name: str, stream: IO[bytes]) -> Member:
        self._count += 1
        path = self._folder / f"member{self._count}"
        with stream, path.open("wb") as file:
            while chunk := stream.read(MB):
                self.expect(0, len(chunk))
                self._size += file.write(chunk)
        return Member(name, path)


def read_zip(path: Path, name: str, folder: Path) -> Iterable[Part]:
    unpacker = _Unpacker(path, folder)
    with zipfile.ZipFile(path) as archive:
        entries = [(label, e) for e in archive.infolist() if not e.is_dir() and (label := _label(_zip_name(e)))]
        unpacker.expect(len(entries), sum(entry.file_size for _, entry in entries))
        for label, entry in entries:
            if entry.flag_bits & _ENCRYPTED:
                yield Problem(source=label, cause=f"it is encrypted in {name}; send it without a password")
                continue
            try:
                yield unpacker.unpack(label, archive.open(entry))
            except (zipfile.BadZipFile, zlib.error, NotImplementedError, EOFError) as error:
                yield Problem(source=label, cause=f"it could not be unpacked from {name}: {error}")


def _zip_name(entry: zipfile.ZipInfo) -> str:
    """Old archivers write names in the machine's own encoding, which Python takes for cp437."""
    if entry.flag_bits & _UTF8_NAMES:
        return entry.filename
    return decode(entry.filename.encode("cp437", "replace"))


def read_tar(path: Path, name: str, folder: Path) -> Iterable[Part]:
    with path.open("rb") as file:
        yield from list(_untar(file, _Unpacker(path, folder)))  # All of it or none: a part would pass for the whole.


def _untar(stream: IO[bytes], unpacker: _Unpacker) -> Iterator[Part]:
    with tarfile.open(fileobj=stream, mode="r|", errors="replace") as archive:
        for seen, entry in enumerate(archive):
            unpacker.expect(max(1, seen // 20), entry.size)  # Folders and links count, too, for a little.
            if entry.isdir() or not (label := _label(entry.name)):
                continue
            if entry.isfile() and (member := archive.extractfile(entry)):
                yield unpacker.unpack(label, member)
            else:
                yield Problem(source=label, cause="it is a link or a device in the archive, not a file")


def read_compressed(path: Path, name: str, folder: Path) -> Iterable[Part]:
    with _decompressed(path) as stream:
        is_tar = stream.read(262)[257:] == b"ustar"
    with _decompressed(path) as stream:
        if is_tar:
            return list(_untar(stream, _Unpacker(path, folder)))
        suffix = PurePosixPath(name).suffix
        inner = name.removesuffix(suffix) if suffix.lower() in (".gz", ".bz2", ".xz") else name
        return [_Unpacker(path, folder).unpack(inner, stream)]


def _decompressed(path: Path) -> IO[bytes]:
    with path.open("rb") as file:
        first = file.read(1)
    return cast("IO[bytes]", {b"\x1f": gzip.GzipFile, b"B": bz2.BZ2File}.get(first, lzma.LZMAFile)(path))


def _label(name: str) -> str:
    """The relative path, or nothing for what an operating system left behind."""
    parts = [part for part in name.replace("\\", "/").split("/") if part not in ("", ".", "..")]
    return "" if any(part in _LITTER or part.startswith(("._", "~$")) for part in parts) else "/".join(parts)
