"""Split an SQL dump into statements, with its strings and names respelled as SQLite wants them."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from analyst.tools.errors import ToolError

Dialect = Literal["sqlite", "mysql", "postgres"]

_ESCAPES = {"n": "\n", "t": "\t", "r": "\r", "0": "", "b": "\b", "f": "\f", "v": "\v", "Z": "\x1a"}
_PLAIN = r"'(?:[^']++|'')*+'"
_ESCAPED = r"'(?:[^'\\]++|\\.|'')*+'"
_OTHERS = (
    r"""|(?P<name>"(?:[^"]++|"")*+"|`[^`]*`|\[[^\]\['\n,]+\])|(?P<dollar>\$(?P<tag>\w*)\$.*?\$(?P=tag)\$)"""
    r"|(?P<word>[\w.]+|::|[^\s'])|(?P<open>')"
)
_SKIPPED = r"\s*(?:(?P<skip>--[^\n]*|/\*.*?\*/|(?<![^\n])(?:[#\\][^\n]*|GO\r?(?=\n))|(?:_binary|_utf8\w*|N)\s*(?='))"
_TOKENS = {
    escaping: re.compile(
        rf"{_SKIPPED}|(?P<escaped>E{'?' * escaping}{_ESCAPED})|(?P<plain>{_PLAIN}){_OTHERS})", re.DOTALL | re.I
    )
    for escaping in (False, True)
}
_COPY_END = re.compile(r"(?m)^\\\.$")


@dataclass
class Statement:
    tokens: list[str]
    offset: int
    copied: str = ""
    """The lines of data that follow a COPY."""

    def words(self, count: int) -> str:
        return " ".join(self.tokens[:count]).upper()


def dialect_of(text: str) -> Dialect:
    if re.search(r"(?i)PostgreSQL database dump|FROM stdin;|pg_catalog|\b(?:BIG)?SERIAL\b[ ,]", text[:100_000]):
        return "postgres"
    mysql = r"(?i)(?:MySQL|MariaDB|phpMyAdmin SQL) dump|/\*!\d|\)\s*ENGINE\s*=|\bAUTO_INCREMENT\b"
    quoting = "`" in text[:100_000] and re.search(r"\w\\'\w", text)
    return "mysql" if quoting or re.search(mysql, text[:100_000]) else "sqlite"


def unescape(text: str) -> str:
    return re.sub(r"\\(.)", lambda found: _ESCAPES.get(found[1], found[1]), text, flags=re.DOTALL)


def split_statements(text: str, dialect: Dialect) -> Iterator[Statement]:
    pattern = _TOKENS[dialect == "mysql"]
    statement, position = Statement([], 0), 0
    while found := pattern.match(text, position):
        kind, position = found.lastgroup or "", found.end()
        token = found[kind]
        if kind == "open":
            line = text.count("\n", 0, position) + 1
            raise ToolError(f"a string that begins on line {line} never ends, so the dump is cut short")
        if not statement.tokens:
            statement.offset = found.start(kind)
        if kind == "escaped":
            inside = re.sub(r"(?s)\\.|''", lambda m: "\\'" if m[0] == "''" else m[0], token[token.index("'") + 1 : -1])
            statement.tokens.append(_string(unescape(inside)))
        elif kind == "dollar":
            statement.tokens.append(_string(token[len(found["tag"]) + 2 : -len(found["tag"]) - 2]))
        elif token == ";" and not _inside_trigger(statement, dialect):
            if statement.words(1) == "COPY" and "STDIN" in map(str.upper, statement.tokens):
                if not (end := _COPY_END.search(text, position)):
                    raise ToolError("a COPY block never ends, so the dump is cut short")
                statement.copied, position = text[text.index("\n", position) + 1 : end.start()], end.end()
            if statement.tokens:
                yield statement
            statement = Statement([], position)
        elif kind != "skip":
            statement.tokens.append(token)
    if statement.tokens:
        yield statement


def _inside_trigger(statement: Statement, dialect: Dialect) -> bool:
    """The statements in a routine's body must not run as if they were the dump's own."""
    if dialect == "postgres" or not re.match(
        r"(?:DELIMITER .*)?CREATE\b.*\b(?:TRIGGER|PROCEDURE|FUNCTION)\b", statement.words(12)
    ):
        return False
    words = [token.upper() for token in statement.tokens]
    return "BEGIN" in words and words[-1] not in ("END", "DELIMITER")


def _string(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"
