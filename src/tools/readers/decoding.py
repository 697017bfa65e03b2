"""Turn bytes into text. Readers are given UTF-8, so a file in any other encoding is copied into it first."""

from __future__ import annotations

import re
import shutil
from pathlib import Path
from typing import TextIO

from analyst.tools.errors import ToolError

_SAMPLE_BYTES = 1 << 16
_TELLING = re.compile(rb"(?i)[\0\x80-\xff]|charset=|encoding=")
_MAC = ("cyrillic", "greek", "iceland", "latin2", "turkish")
_RARE = [*(f"iso8859-{part}" for part in (3, 4, 10, 13, 14, 16)), *(f"mac-{name}" for name in _MAC)]
_WESTERN_ODDS = 1.3
"""A table has few words, so Latin code pages score nearly alike, and Windows-1252 is by far the commonest."""


def detect(data: bytes) -> str:
    """
    >>> [detect(text.encode(code)) for text, code in (("item,price\\nTea,£5", "cp1252"), ("北京,上海", "utf-8"))]
    ['cp1252', 'utf-8']
    """
    from chardet import EncodingEra, detect_all  # Slow to import, and the API process seldom needs it.

    era = EncodingEra.MODERN_WEB | EncodingEra.LEGACY_ISO | EncodingEra.LEGACY_MAC
    # It judges by the start of what it is given, where plain lines would crowd out the few that tell.
    telling = b"".join(filter(_TELLING.search, data.splitlines(keepends=True))) or data
    guesses = detect_all(telling, ignore_threshold=True, encoding_era=era, exclude_encodings=_RARE, compat_names=False)
    best = max(guesses, key=lambda guess: guess["confidence"] * (_WESTERN_ODDS if guess["encoding"] == "cp1252" else 1))
    return {"ascii": "utf-8", "iso8859-1": "cp1252"}.get(name := best["encoding"] or "utf-8", name)


def decode(data: bytes) -> str:
    return data.decode(detect(data), "replace")


def encoding_of(path: Path) -> str:
    """Judged by its start, and the first block that is not plain ASCII, which may be far into the file."""
    with path.open("rb") as file:
        first = block = file.read(_SAMPLE_BYTES)
        while block and block.isascii():
            block = file.read(_SAMPLE_BYTES)
        return detect(first + (b"" if block is first else block) + file.readline(_SAMPLE_BYTES))


def as_utf8(path: Path, encoding: str, folder: Path, *, strict: bool) -> Path:
    if encoding in ("utf-8", "utf-8-sig") and not strict:
        return path
    copy = folder / "decoded"
    try:
        with (
            path.open(encoding=encoding, errors="strict" if strict else "replace", newline="") as source,
            copy.open("w", encoding="utf-8", newline="") as target,
        ):
            shutil.copyfileobj(source, target)
    except LookupError:
        raise ToolError(f'there is no encoding "{encoding}"; give one such as utf-8, cp1252 or shift_jis') from None
    except UnicodeError:
        raise ToolError(f'it is not in the encoding "{encoding}"; give another, or leave the option out') from None
    return copy


def open_text(path: Path) -> TextIO:
    """Line ends are left as they are."""
    return path.open(encoding="utf-8-sig", errors="replace", newline="")


def read_text(path: Path) -> str:
    return path.read_text(encoding="utf-8-sig", errors="replace")
