"""What the QUESTIONS argument is: standard input, a file, the text itself, or a path that was mistyped."""

import os
import re
import sys
import time
from dataclasses import replace
from pathlib import Path

from analyst.agent.errors import BadRequest
from analyst.agent.settings import Settings
from analyst.api.inputs import brief, decode_question, read_stream
from analyst.api.local.request import Request, question_bytes
from analyst.tools.database import is_database_url

_DATA_SUFFIXES = (".csv", ".tsv", ".xlsx", ".xls", ".ods", ".parquet", ".sqlite", ".db", ".duckdb", ".zip", ".gz")
_ONE_WORD_PATH = re.compile(r"[\w.~/-]+\.[a-z]\w{0,7}|[\w.~-]*/[\w./-]*", re.ASCII | re.IGNORECASE)
_NAME_OF_TEXT = re.compile(r"(?:[^\s?:]+ ){0,2}[^\s?:]+\.(?:txt|md)|(?:\.{0,2}|~)/[^\n?]+\.\w{1,4}", re.IGNORECASE)


def with_question(request: Request, settings: Settings) -> Request:
    """`request.question` is the argument as typed."""
    given = str(request.question)
    if given == "-":
        if sys.stdin is None:
            raise BadRequest("Standard input is closed. Give the questions as a file or as text.")
        data = read_stream(sys.stdin.buffer, "standard input", question_bytes(settings))
        # Time spent typing is not the run's.
        started = time.monotonic() if sys.stdin.isatty() else request.started
        return replace(request, question=decode_question(data, "Standard input"), started=started)
    is_database = is_database_url(given) and len(given.split()) == 1
    if is_database or os.path.exists(given):  # noqa: PTH110 (never raises, however long the text)
        if is_database or given.lower().endswith(_DATA_SUFFIXES) or Path(given).is_dir():
            raise BadRequest(f"{brief(given)} is data, not questions. The order is: analyst ask QUESTIONS [FILE…]")
        return replace(request, question=Path(given))
    if is_mistyped_path(given, [Path(source.path).name for source in request.sources]):
        return replace(request, question=Path(given))  # reading it says what is wrong
    return request


def is_mistyped_path(text: str, attached: list[str]) -> bool:
    """
    >>> [is_mistyped_path(text, ["notes.md"]) for text in ("qestions.txt", "my questions.txt", "tasks/q")]
    [True, True, True]
    >>> [is_mistyped_path(text, ["notes.md"]) for text in ("Summarise notes.md", "Count the rows of a.csv", "rows?")]
    [False, False, False]
    """
    if len(text) > 1000 or any(name and name != text and name in text.split() for name in attached):
        return False
    return bool(_ONE_WORD_PATH.fullmatch(text) or _NAME_OF_TEXT.fullmatch(text))
