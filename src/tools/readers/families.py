"""Find the files that have the same columns, and so are also one table."""

from __future__ import annotations

import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from analyst.tools.catalog import Problem, Table
from analyst.tools.cleaning.readings import OPEN_MARK, OPEN_ORDER
from analyst.tools.readers.naming import slug, stem_of

_UNNAMED = re.compile(r"column[0-9]+|key|value")


@dataclass
class Family:
    members: list[Table]
    label: str
    """The sheet or table that they are in each file, where a file has several."""
    folder: str
    stem: str
    name: str = ""

    def settled(self) -> Iterator[tuple[Table, dict[str, str]]]:
        """Each member, with the options that the others' cells agree on and its own left open to another reading."""
        orders = {table.read_with.dates for table in self.members if table.read_with.dates}
        marks = {table.read_with.decimal for table in self.members if table.read_with.decimal}
        for table in self.members:
            said, options = " ".join(note.text for note in table.notes), dict[str, str]()
            if len(orders) == 1 and OPEN_ORDER in said:
                [options["dates"]] = orders
            # A point is taken for the decimal mark without a note.
            if len(marks) == 1 and not table.read_with.decimal and (marks == {","} or OPEN_MARK in said):
                [options["decimal"]] = marks
            yield table, options

    def gap(self, problems: Sequence[Problem], read: set[str]) -> str:
        """Why it may lack rows: a member was cut short, or a file named like the members was not read at all."""
        causes = [f"{table.source}: {table.incomplete}" for table in self.members if table.incomplete]
        suffixes = {posixpath.splitext(table.source)[1] for table in self.members}
        folders = {posixpath.dirname(table.source) for table in self.members}
        for problem in problems:
            alike = posixpath.splitext(problem.source)[1] in suffixes and posixpath.dirname(problem.source) in folders
            if alike and problem.source not in read and stem_of(problem.source).startswith(self.stem):
                causes.append(f"{problem.source}: {problem.cause}")
        return causes[0] if causes else ""


def find_families(files: Sequence[Sequence[Table]]) -> list[Family]:
    """`files` holds each file's tables, still named by their labels."""
    groups: dict[tuple[str, frozenset[str]], list[Table]] = defaultdict(list)
    for tables in files:
        shapes = [frozenset(column.name.lower() for column in table.columns) for table in tables]
        repeats = Counter(shapes)
        for table, shape in zip(tables, shapes, strict=True):
            groups[slug(table.name) if repeats[shape] > 1 else "", shape].append(table)
    labels = {id(table): slug(table.name) if len(tables) > 1 else "" for tables in files for table in tables}
    owners = {id(table): at for at, tables in enumerate(files) for table in tables}
    families = []
    for (_, shape), members in groups.items():
        if len({owners[id(table)] for table in members}) == 1:
            continue
        sources = [table.source for table in members]
        label = {labels[id(table)] for table in members}
        family = Family(members, label.pop() if len(label) == 1 else "", _folder(sources), common_stem(sources))
        # Columns without names of their own say nothing about what the files hold.
        if family.folder or family.stem or not all(map(_UNNAMED.fullmatch, shape)):
            families.append(family)
    sharing = Counter((family.folder, family.label) for family in families)
    for family in families:
        shared = sharing[family.folder, family.label] > 1
        base = (family.stem or family.folder) if shared else (family.folder or family.stem)
        family.name = "_".join(filter(None, (base, family.label))) or "combined"
    return families


def _folder(sources: Sequence[str]) -> str:
    shared = posixpath.commonprefix([source.split("/")[:-1] for source in sources])
    return slug(shared[-1]) if shared else ""


def common_stem(sources: Sequence[str]) -> str:
    """The words that the names begin with, else end with, without the numbers that follow them.

    >>> common_stem(["Sales-2024-01.csv", "Sales-2024-02.csv"]), common_stem(["may_orders.csv", "march_orders.csv"])
    ('sales', 'orders')
    """
    words = [re.findall(r"[^\W\d_]+|\d+|_+", stem_of(source)) for source in sources]
    start = "".join(posixpath.commonprefix(words))
    end = "".join(reversed(posixpath.commonprefix([each[::-1] for each in words])))
    return start.rstrip("_0123456789") or end.strip("_0123456789")
