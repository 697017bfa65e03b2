"""Expanding a key, a prefix or a glob into files, in few round trips."""

import re
from concurrent.futures import Executor
from fnmatch import fnmatchcase
from functools import partial

from pyarrow import fs

from analyst.tools.errors import ToolError
from analyst.tools.lake.dataset import File

MAX_FILES = 200_000

_GLOB = re.compile(r"[*?\[{]")
_ANY_FOLDER = re.compile(r"\*\*?|[^*?\[{]+=\*")
_PARQUET_NAME = re.compile(r"[^.]+|.*\.(parquet|parq|pq)(\.\w+)?", re.I)
_TABLE_LOGS = {
    "a Delta Lake": re.compile(r"/_delta_log$"),
    "a Hudi": re.compile(r"/\.hoodie$"),
    "an Iceberg": re.compile(r"/metadata/(v\d+|\d+-[\da-f-]+)(\.gz)?\.metadata\.json(\.gz)?$"),
}
_ROOTS_CHECKED = 64


def list_files(system: fs.FileSystem, bucket: str, pattern: str, pool: Executor) -> list[File]:
    """The Parquet files that `pattern` names, in order of their paths."""
    parts = pattern.split("/") if pattern else []
    if not _GLOB.search(pattern):
        try:
            if parts and (info := system.get_file_info(f"{bucket}/{pattern}")).is_file:
                return [File(info.path, info.size)]
        except OSError as error:
            # Rights that are limited to "data/*" do not cover asking whether "data" is a file.
            if is_denied(error) and (inside := list_files(system, bucket, f"{pattern}/**", pool)):
                return inside
            raise
        parts.append("**")
    elif parts[-1].endswith("=*"):
        parts.append("**")
    if parts[-1] == "**":
        parts.append("*")

    folders, listed = [bucket], False
    while len(parts) > 1 and parts[0] != "**":
        if not _GLOB.search(parts[0]):
            folders = [f"{folder}/{parts[0]}" for folder in folders]
        elif listed and all(_ANY_FOLDER.fullmatch(part) for part in parts[:-1]):
            break  # no folder below is excluded, and one deep listing returns 1,000 keys a request
        else:
            entries = (info for found in pool.map(partial(_entries, system, False), folders) for info in found)
            folders = [info.path for info in entries if not info.is_file and _fits(info.base_name, parts[0])]
            listed = True
        parts = parts[1:]

    deep = len(parts) > 1
    files = []
    for folder, found in zip(folders, pool.map(partial(_entries, system, deep), folders), strict=True):
        for info in found:
            if info.is_file and _matches(info.path[len(folder) + 1 :].split("/"), parts) and _is_data(info, parts[-1]):
                files.append(File(info.path, info.size))
        if len(files) > MAX_FILES:
            raise ToolError(f"The location matches more than {MAX_FILES:,} files. Narrow its glob.")
    files.sort(key=lambda file: file.path)
    # Iceberg's log stands beside its data/ folder, where a location that names data/ never lists it.
    roots = dict.fromkeys(file.path.rpartition("/data/")[0] for file in files if "/data/" in file.path)
    list(pool.map(partial(_look_for_iceberg, system), list(roots)[:_ROOTS_CHECKED]))
    return files


def is_denied(error: Exception) -> bool:
    return bool(re.search(r"ACCESS_DENIED|HTTP status 403", str(error)))


def is_busy(error: Exception) -> bool:
    return bool(re.search(r"SLOW_DOWN|THROTTLING|SERVICE_UNAVAILABLE|INTERNAL_FAILURE|HTTP status (429|5)", str(error)))


def _look_for_iceberg(system: fs.FileSystem, root: str) -> None:
    try:
        _entries(system, False, f"{root}/metadata")
    except OSError as error:  # the right to list may cover the location alone
        if is_busy(error):
            raise


def _entries(system: fs.FileSystem, deep: bool, folder: str) -> list[fs.FileInfo]:
    entries: list[fs.FileInfo] = system.get_file_info(fs.FileSelector(folder, recursive=deep, allow_not_found=True))
    for info in entries:
        for kind, log in _TABLE_LOGS.items():
            if found := log.search(info.path):
                raise ToolError(
                    f"{info.path[: found.start()]} is {kind} table, whose files also hold deleted rows. "
                    "Export it as plain Parquet."
                )
    return entries


def _matches(names: list[str], parts: list[str]) -> bool:
    if not names or not parts:
        return not names and not parts
    if parts[0] == "**":
        return _matches(names, parts[1:]) or (_fits(names[0], "*") and _matches(names[1:], parts))
    return _fits(names[0], parts[0]) and _matches(names[1:], parts[1:])


def _fits(name: str, part: str) -> bool:
    """Wildcards pass over writers' own markers and unfinished output, such as `_SUCCESS` and `_temporary`.

    >>> _fits("y=2021", "y={2020,2021}"), _fits("_temporary", "*")
    (True, False)
    """
    if name.startswith(("_", ".")) and "=" not in name and name[0] != part[0]:
        return False
    if choice := re.search(r"\{([^{}]*)\}", part):
        return any(_fits(name, part[: choice.start()] + word + part[choice.end() :]) for word in choice[1].split(","))
    return fnmatchcase(name, part)


def _is_data(info: fs.FileInfo, last_part: str) -> bool:
    """Where the pattern leaves the suffix open, other formats and empty folder markers are passed over."""
    if not last_part.endswith("*"):
        return True
    return bool(_PARQUET_NAME.fullmatch(info.base_name)) and (info.size > 0 or "." in info.base_name)
