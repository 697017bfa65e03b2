"""DuckDB's errors, cut down to what someone needs in order to repair the query."""

import re
from collections.abc import Collection, Iterable, Mapping

import duckdb

from analyst.tools.sql.engine import quote_name

_MAX_CHARACTERS = 500
_MAX_NAMES = 40


def explain(error: duckdb.Error, tables: Collection[str], columns: Mapping[str, Iterable[str]]) -> str:
    """`tables` is all that the query could have named, and `columns` describes those that it did."""
    text = str(error).removeprefix("Invalid Input Error: ")
    if missing := re.search(r"Table with name (.+?) does not exist", text):
        return f"There is no table {missing[1]}. The tables are: {_listed(tables) or 'none'}."
    if isinstance(error, duckdb.PermissionException):
        return f"A query cannot open files or URLs. It can read these tables by name: {_listed(tables) or 'none'}."
    if "read-only mode" in text or "data-modifying statement" in text:
        return "A query cannot change a table: only one read-only SELECT is allowed."
    if isinstance(error, duckdb.OutOfMemoryException):
        return "The query ran out of memory. Filter or aggregate earlier, and check its joins."
    message, _, place = text.partition("\nLINE ")
    # An error about a function goes on to list every overload.
    message = " ".join(re.sub(r"(Candidate functions:\n(?:.*\n){3})(?:.*\n?)+", r"\1...", message).split())[
        :_MAX_CHARACTERS
    ]
    if re.search(r"column.* not found|does not have a column|column.* does not exist", message, re.IGNORECASE):
        known = "; ".join(f"{table}({_listed(names)})" for table, names in columns.items())
        return f"{message.rstrip('.')}. The columns are: {known}." if known else message
    line = place.partition(": ")[2].partition("\n")[0].strip()
    return f"{message} (in: {line})" if line.strip(")") else message


def _listed(names: Iterable[str]) -> str:
    quoted = [name if name.isidentifier() else quote_name(name) for name in names]
    more = len(quoted) - _MAX_NAMES
    return ", ".join(quoted[:_MAX_NAMES]) + (f" and {more} more" if more > 0 else "")
