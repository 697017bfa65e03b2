"""What every way in does with a caller's bytes and options before there is a job."""

import math
import re
from pathlib import Path
from typing import BinaryIO

from analyst.agent.errors import BadRequest

MOST_SECONDS = 86_400


def decode_question(data: bytes, name: str) -> str:
    """
    >>> decode_question("Café sales?\\r\\n".encode("cp1252"), "questions.txt")
    'Café sales?\\n'
    """
    from analyst.tools.readers.decoding import decode

    text = decode(data)
    if "\ufffd" in text or any(character < " " and character not in "\t\n\r\f" for character in text):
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
    text = without_passwords(" ".join(str(given).split()))
    return text if len(text) <= 200 else f"{text[:100]}…{text[-60:]}"


def without_passwords(text: str) -> str:
    """Also in a URL of a kind that we cannot read, and in one that was taken for a path and lost a slash.

    >>> without_passwords("Not mssql://ann:secret@db/shop, nor /home/postgresql:/ann:secret@db?password=secret")
    'Not mssql://ann@db/shop, nor /home/postgresql:/ann@db'
    """
    if ":/" not in text:
        return text
    from analyst.tools.database import without_secrets

    text = re.sub(r"(:/+[^\s:/@]*):\S*@", r"\1@", without_secrets(text))
    return re.sub(r"(?i)[?&;](?:password|pwd)=\S*", "", text)


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
