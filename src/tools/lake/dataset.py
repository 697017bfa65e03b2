"""What is known of a remote data set once it is opened, and what a query needs of it."""

from __future__ import annotations

import datetime as dt
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from urllib.parse import unquote

from analyst.tools.catalog import Table

Key = int | dt.date | str | None
"""A partition value."""

_NULL_KEYS = ("__HIVE_DEFAULT_PARTITION__", "NULL", "")
_FOOTER_BYTES = 65_536


@dataclass(frozen=True)
class Access:
    """How to reach a location. Everything but the location comes from the operator."""

    location: str
    endpoint: str | None = None
    signed: bool = False
    allow_hosts: Sequence[str] = ()
    contact: str | None = None
    max_download: int = 0
    retry_seconds: float = 0
    """How long one request is repeated while the server says that it is busy."""


@dataclass(frozen=True)
class File:
    path: str
    size: int


@dataclass(frozen=True)
class Need:
    """The part of a data set that a query can see. Column names are in lower case."""

    files: frozenset[int]
    """Positions in `Dataset.files`."""
    columns: frozenset[str] = frozenset()
    every_column: bool = False
    blank: frozenset[str] = frozenset()
    """Columns that a query only excludes from its `*`: they must exist, but are never read."""

    def reads(self, column: str) -> bool:
        return column in self.columns or (self.every_column and column not in self.blank)

    def covers(self, other: Need) -> bool:
        if other.every_column and not (self.every_column and self.blank <= other.blank):
            return False
        present = self.every_column or other.blank <= self.columns | self.blank
        return present and other.files <= self.files and all(map(self.reads, other.columns))

    def __or__(self, other: Need) -> Need:
        blank = frozenset(name for name in self.blank | other.blank if not (self.reads(name) or other.reads(name)))
        return Need(
            self.files | other.files, self.columns | other.columns, self.every_column | other.every_column, blank
        )


@dataclass
class Dataset:
    table: Table
    files: list[File]
    schema: str
    """The sampled files' unified Arrow schema, packed by `schemas.pack`."""
    shares: dict[str, float] = field(default_factory=dict)
    """The fraction of the sampled files' bytes that each column takes."""
    region: str | None = None

    @cached_property
    def partitions(self) -> dict[str, list[Key]]:
        return partitions_of(self.files) if self.table.partitions else {}

    def cost(self, need: Need) -> float:
        """Roughly the bytes that a scan for `need` would fetch."""
        share = sum(share for column, share in self.shares.items() if need.reads(column))
        return sum(_FOOTER_BYTES + self.files[index].size * share for index in need.files)


def folder_keys(path: str) -> dict[str, str]:
    """
    >>> folder_keys("tides/Port=Le%20Havre/raw/a=b.parquet")
    {'port': 'Le Havre'}
    """
    pairs = (folder.partition("=") for folder in path.split("/")[:-1])
    return {unquote(name).lower(): unquote(value) for name, equals, value in pairs if name and equals}


def partitions_of(files: Sequence[File]) -> dict[str, list[Key]]:
    """For each `name=value` folder level, every file's value."""
    keys = [folder_keys(file.path) for file in files]
    names = dict.fromkeys(name for found in keys for name in found)
    return {name: _typed([found.get(name, "") for found in keys]) for name in names}


def _typed(texts: list[str]) -> list[Key]:
    """Integers or dates only where every value is spelled exactly as one.

    >>> _typed(["2021", "NULL"]), _typed(["7", "4_2"]), _typed(["07"])
    ([2021, None], ['7', '4_2'], ['07'])
    """
    present = set(texts).difference(_NULL_KEYS)
    values: dict[str, Key] = {text: text for text in present}
    if all(re.fullmatch(r"0|-?[1-9][0-9]{0,17}", text) for text in present):
        values = {text: int(text) for text in present}
    elif all(map(iso_date, present)):
        values = {text: iso_date(text) for text in present}
    return [values.get(text) for text in texts]


def iso_date(text: str) -> dt.date | None:
    try:
        return dt.date.fromisoformat(text) if re.fullmatch(r"\d{4}-\d\d-\d\d", text) else None
    except ValueError:
        return None
