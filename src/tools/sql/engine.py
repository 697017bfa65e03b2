"""A locked DuckDB connection, for use inside a worker."""

import os
import random
from collections.abc import Sequence
from pathlib import Path

import duckdb

from analyst.tools.sql import quantiles
from analyst.tools.sql.macros import MACROS
from analyst.tools.workers import limits

_MEMORY_SHARE = 0.6
"""DuckDB's own limit is soft and leaves out strings in flight, so it spills well before the worker would be killed."""

_prepared: list[duckdb.DuckDBPyConnection] = []


def quote_name(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def quote_text(text: object) -> str:
    return "'" + str(text).replace("'", "''") + "'"


def prepare() -> None:
    """Open an empty database in a fork server, so that each child starts with its own copy of it.

    Opening one costs more than a small query does, and so does its first query, for which DuckDB loads parts of its
    catalogue. It survives a fork only because it has no threads yet.
    """
    database = _open()
    database.execute("SELECT setseed(0); SELECT a::VARCHAR FROM range(9) t(a) GROUP BY 1 ORDER BY sum(a)").fetchall()
    _prepared.append(database)


def _open() -> duckdb.DuckDBPyConnection:
    database = duckdb.connect(
        config={
            "threads": 1,
            "async_threads": 0,
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
        }
    )
    database.execute(f"SET GLOBAL TimeZone = 'UTC'; SET GLOBAL python_enable_replacements = false; {MACROS}")
    database.execute(quantiles.MACRO)
    return database


def connect(folder: Path, readable: Sequence[Path] = (), *, small: bool = False) -> duckdb.DuckDBPyConnection:
    """It reaches `folder`, where it also spills, and the `readable` files and folders. Its limits are final.

    If the data is known to be `small`, it starts no threads to compute, which would cost more than they save. It still
    needs one to read: with none, a recursive query on a Parquet file never ends.
    """
    connection = _prepared.pop() if _prepared else _open()
    folders = [folder, *(path for path in readable if path.is_dir())]
    files = [path for path in readable if not path.is_dir()]
    connection.execute(f"""
        SELECT setseed({random.uniform(-1, 1)});
        {"SET async_threads = 1;" if small else "RESET threads; RESET async_threads;"}
        SET enable_progress_bar = false;
        SET temp_directory = {quote_text(folder / f"spill-{os.urandom(6).hex()}")};
        SET memory_limit = '{int(limits.current.memory_mb * _MEMORY_SHARE)}MiB';
        SET allowed_directories = [{", ".join(map(quote_text, folders))}];
        SET allowed_paths = [{", ".join(map(quote_text, files))}];
        SET enable_external_access = false;
        SET allowed_configs = ['enable_optimizer'];
        SET lock_configuration = true;
    """)
    return connection
