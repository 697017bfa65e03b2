"""SQL dumps from SQLite, MySQL and Postgres. What makes or changes rows is replayed in a private SQLite database."""

from __future__ import annotations

import re
import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import closing, suppress
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

from analyst.tools.catalog import Link
from analyst.tools.errors import ToolError
from analyst.tools.readers import text as plain_text
from analyst.tools.readers.databases import sqlite_tables
from analyst.tools.readers.decoding import read_text
from analyst.tools.readers.parts import Keys, Part, Records
from analyst.tools.readers.statements import Dialect, Statement, dialect_of, split_statements, unescape

_CREATE = re.compile(r"CREATE (?:OR REPLACE |(?:GLOBAL )?TEMP(?:ORARY)? |UNLOGGED )*TABLE (?:IF NOT EXISTS )?")
_INSERT = re.compile(r"(?:INSERT|REPLACE) (?:OR \w+ |IGNORE )?(?:INTO )?")
_CHANGE = re.compile(r"UPDATE (?:ONLY )?|DELETE FROM (?:ONLY )?|DROP TABLE (?:IF EXISTS )?|TRUNCATE (?:TABLE )?")
_OPTIONAL = re.compile(r"ALTER TABLE (?:ONLY )?|CREATE VIEW (?:IF NOT EXISTS )?")
_CONSTRAINTS = {"PRIMARY", "FOREIGN", "UNIQUE", "CONSTRAINT", "CHECK", "FULLTEXT", "SPATIAL", "EXCLUDE"}
_NUMBERED = re.compile(r"(?i)\b(?:(?:BIG|SMALL)?SERIAL|AUTO_?INCREMENT|IDENTITY)\b")
_NUMERIC = re.compile(r"\w*INT(?:EGER|\d)?|DECIMAL|NUMERIC|REAL|FLOAT\d?|DOUBLE")
_TYPE_WORDS = {"VARYING", "PRECISION", "WITH", "WITHOUT", "TIME", "ZONE", "[", "]"}


def read(path: Path, name: str, folder: Path) -> Iterable[Part]:
    text = read_text(path)
    dialect = dialect_of(text)
    failures = []
    keys: dict[str, Keys] = defaultdict(Keys)
    with closing(sqlite3.connect(":memory:", isolation_level=None)) as database:
        database.setlimit(sqlite3.SQLITE_LIMIT_ATTACHED, 0)
        for statement in split_statements(text, dialect):
            try:
                _replay(database, statement, dialect, keys)
            except (sqlite3.Error, ValueError, IndexError) as error:
                failures.append((statement.offset, str(error)))
        parts = list(sqlite_tables(database, name))
        yield from (replace(p, keys=keys[p.label.lower()]) if isinstance(p, Records) else p for p in parts)
    if not parts:
        yield from plain_text.read(path, name, folder)  # Queries, not a dump.
    if failures:
        offset, reason = failures[0]
        line = text.count("\n", 0, offset) + 1
        raise ToolError(
            f"{len(failures)} of its statements failed, so rows may be missing; first, on line {line}: {reason}"
        )


def _replay(database: sqlite3.Connection, statement: Statement, dialect: Dialect, keys: dict[str, Keys]) -> None:
    """Any other statement (SET, GRANT, ATTACH, PRAGMA, an index, a trigger) is passed over."""
    opening = statement.words(10) + " "
    found = _CREATE.match(opening) or _INSERT.match(opening) or _CHANGE.match(opening) or _OPTIONAL.match(opening)
    if not found and not statement.copied:
        return
    verb = found[0] if found else "COPY "
    table, rest = _split_name(statement.tokens[verb.count(" ") :])
    if table.strip('"`').lower().startswith("sqlite_"):
        return
    if verb.startswith("ALTER") or (found and found.re is _CREATE and rest[:1] == ["("]):
        for item in _items(["(", *rest, ")"] if verb.startswith("ALTER") else rest):
            _note_keys(item, keys[_plain(table).lower()])
    if not found:
        _copy(database, table, rest, statement.copied)
    elif found.re is _CREATE:
        _create(database, table, rest, dialect)
    elif found.re is _INSERT:
        _insert(database, verb, table, list(_without_casts(rest)))
    elif found.re is _OPTIONAL:
        with suppress(sqlite3.Error):
            database.execute(f"{verb} {table} {_sql(rest)}")
    elif verb.startswith("DROP"):
        database.execute(f"DROP TABLE IF EXISTS {table}")
    elif verb.startswith("TRUNCATE"):
        database.execute(f"DELETE FROM {table}")
    else:
        database.execute(f"{verb.replace('ONLY ', '')} {table} {_sql(_without_casts(rest))}")


def _sql(tokens: Iterable[str]) -> str:
    """Only words need a space between them; operators such as >= and numbers such as 1e-5 must have none."""
    pieces, previous = [], " "
    for token in tokens:
        apart = (previous[-1].isalnum() or previous[-1] in "_'\"`]") and (token[0].isalnum() or token[0] in "_'\"`[")
        pieces.append(" " * (apart and (previous.lower(), token[0]) != ("x", "'")) + token)
        previous = token
    return "".join(pieces)


def _split_name(tokens: list[str]) -> tuple[str, list[str]]:
    """The table's name without its schema, and what follows it."""
    while tokens[0].endswith(".") or (len(tokens) > 1 and tokens[1].startswith(".")):
        tokens = tokens[1:]
    name = tokens[0] if tokens[0][0] in '"`[' else f'"{tokens[0].rpartition(".")[2]}"'
    return name, tokens[1:]


def _items(tokens: list[str]) -> Iterator[list[str]]:
    """What the commas part, in the bracket with which `tokens` begins."""
    item: list[str] = []
    depth = 0
    for token in tokens[1:]:
        if depth == 0 and token in ",)":
            yield item
            if token == ")":
                return
            item = []
        else:
            depth += (token == "(") - (token == ")")
            item.append(token)
    raise ValueError("a bracket is not closed")


def _create(database: sqlite3.Connection, table: str, rest: list[str], dialect: Dialect) -> None:
    if dialect == "sqlite" or rest[0] != "(":
        with suppress(sqlite3.OperationalError):
            database.execute(f"CREATE TABLE IF NOT EXISTS {table} {_sql(rest)}")
            return
    columns = [_column(item) for item in _items(rest) if not _is_constraint(item)]
    database.execute(f"CREATE TABLE IF NOT EXISTS {table} ({', '.join(columns)})")


def _note_keys(item: list[str], keys: Keys) -> None:
    """From a column's definition, a table's constraint, or a clause of ALTER TABLE."""
    words = [token.upper() for token in item]

    def columns(after: str) -> list[str]:
        """Those in brackets after `after KEY`, else the column that is being defined."""
        if after in words and (after == "FOREIGN" or words[words.index(after) + 2 :][:1] in (["("], ["CLUSTERED"])):
            return [_plain(name) for name, *_ in _items(item[words.index("(", words.index(after)) :])]
        return [_plain(next(token for token in item if token.upper() not in ("ADD", "COLUMN", "MODIFY")))]

    if ("PRIMARY", "KEY") in pairwise(words):
        keys.primary = columns("PRIMARY")
    if "REFERENCES" in words[1:-1]:
        target, rest = _split_name(item[words.index("REFERENCES", 1) + 1 :])
        to = [_plain(name) for name, *_ in _items(rest)] if rest[:1] == ["("] else []
        keys.links.append(Link(columns=columns("FOREIGN"), table=_plain(target), to=to))


def _plain(name: str) -> str:
    return name.strip('"`[]')


def _is_constraint(item: list[str]) -> bool:
    if item[0].upper() in ("KEY", "INDEX"):  # In Postgres these may be columns.
        return "(" in item[1:3] and not item[item.index("(") + 1].isdigit()
    return item[0].upper() in _CONSTRAINTS


def _column(item: list[str]) -> str:
    """Without a type, SQLite keeps values as they were written."""
    name, *words = item
    name = name if name[0] in '"`[' else f'"{name}"'
    if _NUMBERED.search(" ".join(word for word in words if word[0] != "'")):
        return f"{name} INTEGER PRIMARY KEY"
    declared = words[0].upper() if words else ""
    type_ = "BOOLEAN" if declared.startswith("BOOL") else "NUMERIC" if _NUMERIC.fullmatch(declared) else ""
    default = re.search(r"(?i)\bDEFAULT ?('(?:[^']|'')*'|-?[0-9.]+|true|false)", _sql(words))
    return f"{name} {type_}" + (f" DEFAULT {default[1]}" if default else "")


def _without_casts(tokens: list[str]) -> Iterator[str]:
    """Postgres's 'x'::date and DATE 'x' are just their text here."""
    in_cast = False
    for at, token in enumerate(tokens):
        in_cast = token == "::" or (in_cast and (tokens[at - 1] == "::" or token.upper() in _TYPE_WORDS))
        typed = token in ("DATE", "TIMESTAMP", "date", "timestamp") and "".join(tokens[at + 1 : at + 2])[:1] == "'"
        if not in_cast and not typed:
            yield token


def _insert(database: sqlite3.Connection, verb: str, table: str, rest: list[str]) -> None:
    if rest[0] == "(":  # A dump of data alone has no CREATE TABLE.
        database.execute(f"CREATE TABLE IF NOT EXISTS {table} ({', '.join(item[0] for item in _items(rest))})")
    verb = verb.replace("INSERT IGNORE", "INSERT OR IGNORE").removesuffix("INTO ")
    values = _sql("NULL" if token.upper() == "DEFAULT" else token for token in rest)
    database.execute(f"{verb} INTO {table} {values.replace(')OVERRIDING SYSTEM VALUE ', ')', 1)}")


def _copy(database: sqlite3.Connection, table: str, rest: list[str], lines: str) -> None:
    rows = [[None if cell == r"\N" else unescape(cell) for cell in line.split("\t")] for line in lines.split("\n")[:-1]]
    if "CSV" in map(str.upper, rest):
        raise ValueError("COPY in CSV format cannot be read")
    columns = "(" + ", ".join(_column(item[:1]) for item in _items(rest)) + ")" if rest[0] == "(" else ""
    if columns:
        database.execute(f"CREATE TABLE IF NOT EXISTS {table} {columns}")
    database.executemany(f"INSERT INTO {table} {columns} VALUES ({', '.join('?' * len(rows[0]))})", rows)
