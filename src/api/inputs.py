"""What every way in does with a caller's bytes and options before there is a job."""

import codecs
import math
from pathlib import Path
from typing import BinaryIO

from analyst.agent.errors import BadRequest

MOST_SECONDS = 86_400

_MARKS = ((codecs.BOM_UTF8, "utf-8-sig"), (codecs.BOM_UTF16_LE, "utf-16"), (codecs.BOM_UTF16_BE, "utf-16"))


def decode_question(data: bytes, name: str) -> str:
    """UTF-8, UTF-16 with its mark, or Windows-1252 that reads as text.

    >>> decode_question("Café sales?\\r\\n".encode("cp1252"), "questions.txt")
    'Café sales?\\n'
    """
    encoding = next((encoding for mark, encoding in _MARKS if data.startswith(mark)), "utf-8")
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError:
        text = data.decode("cp1252", errors="replace")
        if encoding != "utf-8" or "\ufffd" in text or sum(byte > 127 for byte in data) > len(data) / 5:
            text = "\0"
    if any(character < " " and character not in "\t\n\r\f" for character in text):
        raise BadRequest(f"{name} is not text that can be decoded. Save it as UTF-8.")
    if not text.strip():
        raise BadRequest(f"{name} is empty. Write your questions in it.")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def checked_seconds(seconds: float) -> float:
    if not (math.isfinite(seconds) and 0 < seconds <= MOST_SECONDS):
        raise BadRequest(f"The deadline must be more than 0 and at most {MOST_SECONDS:,} seconds.")
    return seconds


def read_file(path: Path, what: str, most_bytes: int) -> bytes:
    try:
        with path.open("rb") as file:
            return read_stream(file, what, most_bytes)
    except OSError as error:
        raise BadRequest(f"Cannot read {what} {brief(path)}: {cause_of(error)}. Check the path.") from None


def read_stream(stream: BinaryIO, what: str, most_bytes: int) -> bytes:
    if len(data := stream.read(most_bytes + 1)) > most_bytes:
        raise BadRequest(f"There are more than {most_bytes:,} bytes in {what}. Give data as files of its own.")
    return data


def cause_of(error: Exception) -> str:
    return getattr(error, "strerror", None) or str(error)


def brief(given: object) -> str:
    """What a caller gave, short enough to quote in one line.

    >>> brief("two\\nlines")
    'two lines'
    """
    text = " ".join(str(given).split())
    return text if len(text) <= 200 else f"{text[:100]}…{text[-60:]}"
