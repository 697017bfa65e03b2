"""A first analyst.toml for some data. It quotes no cell and no password, since such a file is often shared."""

import json
import os
import re
import textwrap
from collections.abc import Iterator
from pathlib import PurePosixPath

from analyst.api.inputs import count
from analyst.tools.catalog import Catalog, Table
from analyst.tools.database.urls import database_name, shown
from analyst.tools.facts import statements
from analyst.tools.facts.finding import facts_of

_MOST_TABLES = 20
_MOST_COLUMNS = 30
_MOST_METRICS = 3
_NOT_TEXT = re.compile("[\0-\x1f\x7f-\x9f\ud800-\udfff]")

_HEAD = """\
# Analyst reads this file on every run in this folder. Remove the "# " before the lines that you want.
version = 1

# What someone new to this data should know. A model is given it with every question.
notes = ""
"""
_METRICS = """\
# A metric is a measure with an agreed meaning: one SQL aggregate over one table, such as
# sum(price * quantity) FILTER (status <> 'returned'). Those below are guesses from the columns."""
_FILES = """\
# How to read a file, or each that fits a pattern such as "export*.csv". What is left out is worked out from the file.
# The options: sheet, range, header_row, delimiter, encoding, decimal, dates, timezone, missing."""


def first_project(catalog: Catalog, database_urls: list[str]) -> str:
    """Only what cannot change an answer is in force. Every guess is a comment."""
    members = {name for table in catalog.tables for name in table.members}
    tables = [table for table in catalog.tables if table.name not in members]
    listed = tables[:_MOST_TABLES]
    files = {table.source: table for table in catalog.tables if table.path and not table.members}
    unlisted = [f"{problem.source} was not read." for problem in catalog.problems]
    unlisted += [f"And {count(len(tables) - len(listed), 'more table')}."] * (len(tables) > len(listed))
    parts = [
        _HEAD.rstrip(),
        *("\n".join(_description(table)) for table in listed),
        "\n".join(map(_prose, unlisted)),
        _METRICS,
        *(_commented(metric) for table in listed for metric in _metrics(table)),
        _FILES * bool(files),
        *("\n".join(_options(table)) for table in list(files.values())[:_MOST_TABLES] if "://" not in table.source),
        *_databases(database_urls),
    ]
    return "\n\n".join(filter(None, parts)) + "\n"


def _description(table: Table) -> Iterator[str]:
    columns = [f"{column.name} ({column.kind})" for column in table.columns]
    columns[_MOST_COLUMNS:] = ["…"] * (len(columns) > _MOST_COLUMNS)
    yield _prose(f"The table {table.name}: {count(table.rows, 'row')}, from {table.source}")
    yield from (_prose(text, "#   ") for text in [", ".join(columns), *statements(table, values=False)])


def _metrics(table: Table) -> Iterator[list[str]]:
    unsummed = {name for fact in facts_of(table) for name in [fact.column, *fact.amounts]}
    unsummed |= {*table.primary_key, *(name for link in table.links for name in link.columns)}
    amounts = [column.name for column in table.columns if column.kind == "number" and column.name not in unsummed]
    sums = {f"total_{name}": 'sum("{}")'.format(name.replace('"', '""')) for name in amounts[:_MOST_METRICS]}
    for name, sql in (sums or {"count": "count(*)"}).items():
        key = _key(re.sub(r"\W+", "_", f"{table.name}_{name}".lower()).strip("_"))
        yield [f"[metrics.{key}]", f"table = {_value(table.name)}", f"sql = {_value(sql)}", 'about = ""']


def _options(table: Table) -> Iterator[str]:
    for note in table.notes:
        if note.level != "change" and not note.shows_cells:
            yield _prose(f"Check: {f'{note.column}: ' * bool(note.column)}{note.text}")
    options: dict[str, object] = {"missing": []} | table.read_with.model_dump(exclude_none=True)
    head = f"[files.{_value(PurePosixPath(table.source).as_posix())}]"
    yield _commented([head, *(f"{name} = {_value(value)}" for name, value in options.items())])


def _databases(urls: list[str]) -> Iterator[str]:
    names: set[str] = set()
    for url in dict.fromkeys(urls):
        name = database_name(url)
        name += f"_{len(names) + 1}" * (name in names)
        names.add(name)
        head = f"[databases.{_key(name)}]"
        if variable := next((key for key, value in os.environ.items() if value == url and len(key) > 1), None):
            yield f"{head}\nurl_env = {_value(variable)}"
        elif shown(url) == url:
            yield f"{head}\nurl = {_value(url)}"
        else:
            yield _prose(f"To use {shown(url)} in every run, put its URL, with the password, in this variable.")
            yield _commented([head, f"url_env = {_value(f'{name.upper()}_DATABASE_URL')}"])


def _key(name: str) -> str:
    return name if re.fullmatch(r"\w+", name, re.ASCII) else _value(name)


def _value(value: object) -> str:
    """JSON's texts, numbers and lists are TOML's too."""
    return _NOT_TEXT.sub(" ", json.dumps(value, ensure_ascii=False))


def _commented(lines: list[str]) -> str:
    return "\n".join(f"# {line}" for line in lines)


def _prose(text: str, start: str = "# ") -> str:
    return textwrap.fill(_NOT_TEXT.sub(" ", text), 118, initial_indent=start, subsequent_indent=start)
