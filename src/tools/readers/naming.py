"""The names by which programs know tables."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Collection, Sequence
from pathlib import PurePosixPath

from analyst.tools.catalog import RAW_SUFFIX, Attachment, Link, Table
from analyst.tools.readers.parts import HIDDEN


def slug(text: str) -> str:
    """
    >>> slug("Depot-Stock (1)")
    'depot_stock__1_'
    """
    return re.sub(r"\W", "_", unicodedata.normalize("NFC", text).lower())


def stem_of(name: str) -> str:
    path = PurePosixPath(re.sub(r"(?i)(?<=.)\.(?:gz|bz2|xz)$", "", name.replace("\\", "/")))
    return slug(path.stem) or "data"


class Names:
    """Hands out names that differ from one another. A file called `<name>_raw` keeps its name, but no alias is one."""

    def __init__(self, taken: Collection[str]) -> None:
        self._taken = {name.lower() for name in taken}

    def is_free(self, name: str) -> bool:
        return name not in self._taken

    def claim(self, wanted: str) -> str:
        name, repeat = wanted, 1
        while name in self._taken:
            repeat += 1
            name = f"{wanted}_{repeat}"
        self._taken.add(name)
        return name

    def alias(self, table: Table, wanted: str) -> None:
        if wanted and self._taken.isdisjoint((wanted, wanted.removesuffix(RAW_SUFFIX))):
            table.aliases.append(self.claim(wanted))

    def reach_raw(self, table: Table) -> None:
        if table.name + RAW_SUFFIX in self._taken:
            table.raw_alias = self.claim(f"{table.name}_typed")


def name_tables(files: Sequence[tuple[Attachment, list[Table]]], taken: Collection[str]) -> None:
    """Rename tables, which come named by their labels. Aliases take what is left once every table has its name."""
    names = Names(taken)
    aliases: list[tuple[Table, str]] = []
    bare: list[tuple[Table, str]] = []
    for file, tables in files:
        labels = [slug(table.name) for table in tables]
        stems = [stem_of(name) for name in (file.name, *file.aliases)]
        for table, label, suffix in zip(tables, labels, _suffixes(labels), strict=True):
            table.name = names.claim(stems[0] + suffix)
            aliases += [(table, stem + suffix) for stem in stems[1:]]
            if label:
                aliases += [(table, f"{stem}_{label}") for stem in stems]
                bare.append((table, label))
        _resolve_links(tables, labels)
        if tables:
            bare += [(max(tables, key=_prominence), stem) for stem in stems]
    for table, alias in aliases + bare:
        names.alias(table, alias)
    for _, tables in files:
        for table in tables:
            names.reach_raw(table)


def name_family(table: Table, wanted: str, others: Sequence[Table], taken: Collection[str]) -> None:
    """A family is named last, so that every other table has the names that it would have without it."""
    used = [name for other in others for name in (other.name, other.raw_name, *other.aliases)]
    names = Names([*taken, *used, "pasted"])
    table.name = names.claim(wanted if names.is_free(wanted) else f"{wanted}_all")
    names.reach_raw(table)


def _resolve_links(tables: Sequence[Table], labels: Sequence[str]) -> None:
    """Point declared keys at the final names of tables and columns. A key to something that is not there is dropped."""
    labelled = dict(zip(labels, tables, strict=True))
    for table in tables:
        table.primary_key = _columns(table, table.primary_key)
    for table in tables:
        links, table.links = table.links, []
        for link in links:
            if target := labelled.get(slug(link.table)):
                columns, to = _columns(table, link.columns), _columns(target, link.to or target.primary_key)
                if columns and len(columns) == len(to):
                    table.links.append(Link(columns=columns, table=target.name, to=to, declared=True))


def _columns(table: Table, names: Sequence[str]) -> list[str]:
    known = {column.name.lower(): column.name for column in table.columns}
    return [known[name.lower()] for name in names] if all(name.lower() in known for name in names) else []


def _prominence(table: Table) -> tuple[bool, int]:
    return all(note.text != HIDDEN for note in table.notes), table.rows


def name_page_tables(tables: Sequence[Table], prefix: str) -> None:
    names = Names([f"{prefix}_table{number}" for number in range(1, len(tables) + 1)])
    labels = [slug(table.name) for table in tables]
    for number, table in enumerate(tables, 1):
        label, table.name = table.name, f"{prefix}_table{number}"
        if label:
            table.caption = table.caption or label
            names.alias(table, f"{prefix}_{slug(label)}")
    _resolve_links(tables, labels)


def _suffixes(labels: Sequence[str]) -> list[str]:
    """A file's only table is just its stem, and so is the only one without a label."""
    if len(labels) == 1:
        return [""]
    unlabelled = labels.count("")
    return [f"_{label}" if label else f"_table{at}" * (unlabelled > 1) for at, label in enumerate(labels, 1)]
