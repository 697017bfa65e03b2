"""Read files as a parser worker does, but in the test's own process, which is quicker."""

import tempfile
from pathlib import Path

import duckdb
import openpyxl

from analyst.tools.catalog import Attachment
from analyst.tools.readers.messages import Parsed
from analyst.tools.readers.naming import name_tables
from analyst.tools.readers.parsing import read_file
from analyst.tools.sql import engine

_database = duckdb.connect(config={"threads": 1})
_database.execute("SET GLOBAL TimeZone = 'UTC'")


def share_one_database(monkeypatch):
    """Opening a database costs more than reading a small file does."""
    monkeypatch.setattr("analyst.tools.readers.parsing.connect", lambda *_: _database.cursor())


def write(folder, name, content, **options):
    path = Path(tempfile.mkdtemp(dir=folder)) / Path(name).name
    if callable(content):
        content(path)
    else:
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    return Attachment(name=name, path=path, options=options)


def read(folder, name, content, question="", **options):
    """The catalog of one file. `content` is text, bytes, or a function that writes to a path."""
    file = write(folder, name, content, **options)
    request = {"file": file.model_dump(), "folder": tempfile.mkdtemp(dir=folder), "question": question}
    catalog = Parsed.model_validate(read_file(request)).catalog
    name_tables([(file, catalog.tables)], ())
    return catalog


def read_table(folder, content, name="data.csv", question="", **options):
    catalog = read(folder, name, content, question, **options)
    assert not catalog.problems
    [table] = catalog.tables
    return table


def query(table, sql="FROM t", raw=False):
    path = engine.quote_text(table.raw_path if raw else table.path)
    return _database.execute(f"WITH t AS (FROM read_parquet({path})) {sql}").fetchall()


def column(table, name):
    return [value for (value,) in query(table, f"SELECT {engine.quote_name(name)} FROM t")]


def names(table):
    return [each.name for each in table.columns]


def types(table):
    return [each.type for each in table.columns]


def notes(table, level=None):
    return " | ".join(note.text for note in table.notes if level in (None, note.level))


def workbook(**sheets):
    """A function that saves these sheets, each a list of rows, as xlsx."""

    def save(path):
        book = openpyxl.Workbook()
        book.remove(book.active)
        for name, rows in sheets.items():
            sheet = book.create_sheet(name)
            for row in rows:
                sheet.append(row)
        book.save(path)

    return save
