"""Tell which encoding a text is in.

Detectors made for prose misjudge a table with two accented names in it. This one asks of each everyday encoding
whether the words that it gives are words at all.
"""

from __future__ import annotations

import codecs
import re
from dataclasses import dataclass
from pathlib import Path
from typing import TextIO

from analyst.tools.catalog import Note

_SAMPLE_BYTES = 4 << 20
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF8, "utf-8-sig"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
# The first bytes of each code's everyday characters. A tie goes to the earlier encoding.
_WIDE = {"cp949": (0xB0, 0xC8), "gb18030": (0xB0, 0xD7), "cp932": (0x81, 0x98), "cp950": (0xA4, 0xC6)}
_LATIN = ("cp1252", "cp1250", "cp1254", "mac_roman", "cp850")
_OTHER_ALPHABETS = ("cp1251", "koi8_r", "cp1253", "cp1255", "cp1256")
_SYMBOLS = "€£¥°±²³µ§©®™–—‘’“”„«»…•·×½¼¾¿¡ºª№\u00a0"
_RARE_LETTERS = "ÐðÞþÿŸƒˆıﬁﬂ"
_STRAY_BYTES = "analyst-cp1252"


def _as_windows(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    return error.object[error.start : error.end].decode("cp1252", "replace"), error.end


codecs.register_error(_STRAY_BYTES, _as_windows)


@dataclass(frozen=True)
class Encoding:
    name: str
    guessed: bool = False

    @property
    def errors(self) -> str:
        """Files get pasted together, so that a byte which is not UTF-8 is read as Windows would have written it."""
        return _STRAY_BYTES if self.name.startswith("utf-8") else "replace"

    def open(self, path: Path) -> TextIO:
        return path.open(encoding=self.name, errors=self.errors, newline="")

    def notes(self) -> list[Note]:
        text = f"the file is not UTF-8, and was read as {self.name}"
        return [Note(level="assumption", text=text)] if self.guessed else []


def read_text(path: Path) -> str:
    with encoding_of(path).open(path) as file:
        return file.read()


def encoding_of(path: Path) -> Encoding:
    with path.open("rb") as file:
        return detect(file.read(_SAMPLE_BYTES))


def detect(data: bytes) -> Encoding:
    """
    >>> [detect(text.encode(code)).name for text, code in (("Zoë,5 €", "cp1252"), ("北京,上海", "gbk"))]
    ['cp1252', 'gb18030']
    """
    for mark, name in _MARKS:
        if data.startswith(mark):
            return Encoding(name)
    even, odd = data[:2000:2].count(0), data[1:2000:2].count(0)
    if max(even, odd) > max(len(data[:2000]) / 8, 4 * min(even, odd)):
        return Encoding("utf-16-be" if even > odd else "utf-16-le")
    if data.isascii():
        return Encoding("utf-8")
    text = codecs.getincrementaldecoder("utf-8")("ignore").decode(data)
    stray = len(data) - len(text.encode())
    if stray == 0 or len(text) - len(text.encode("ascii", "ignore")) >= 2 * stray:
        return Encoding("utf-8")
    # No byte below "0" is the second half of a character, so these pieces hold whole characters.
    pieces = [piece for piece in dict.fromkeys(re.split(rb"[\x00-/;]+", data)) if not piece.isascii()][:300]
    scores = {name: _score(pieces, name) for name in (_LATIN[0], *_WIDE, *_OTHER_ALPHABETS, *_LATIN[1:])}
    scores["cp1252"] += 0.05
    if sum(map(len, pieces)) < 12:
        scores["gb18030"] += 0.01  # A word or two of Chinese is often valid Korean, too.
    best = max(scores, key=scores.__getitem__)
    return Encoding(best, guessed=best != "cp1252" or scores[best] < 1)


def _score(pieces: list[bytes], name: str) -> float:
    """The share of the characters beyond ASCII that stand in plausible words."""
    good = total = 0
    for piece in pieces:
        for word in re.findall(r"[A-Za-z\x80-\U0010ffff]+", piece.decode(name, "replace")):
            foreign = [char for char in word if not char.isascii()]
            total += len(foreign)
            if name in _WIDE:
                inside_latin = len(foreign) == 1 and len(word) > 1
                good += sum(_is_everyday(char, name) and not inside_latin for char in foreign)
            elif _is_word(word, latin=name in _LATIN):
                good += len(foreign)
    return good / max(total, 1)


def _is_everyday(char: str, name: str) -> bool:
    code, (low, high) = char.encode(name, "replace"), _WIDE[name]
    return len(code) == 2 and (low <= code[0] <= high or "\u3000" <= char <= "\u303f" or "\uff01" <= char <= "\uff20")


def _is_word(word: str, latin: bool) -> bool:
    core = word.strip(_SYMBOLS)
    if len(word) - len(core) > 2 or (not core.isascii() and re.search("[£¥±²³§¼½¾]", word)):
        return False
    for part in filter(None, re.split("[’–—\u00a0]", core)):
        plain = sum(char.isascii() for char in part)
        if plain == len(part):
            continue
        if not part.isalpha() or not (part.isupper() or part[1:] == part[1:].lower()):
            return False
        if latin and (len(part) - plain > 3 * plain + (len(part) == 1) or any(c in _RARE_LETTERS for c in part)):
            return False
        if not latin and plain:
            return False
    return True
