"""Tell the members of a family apart. Files with the same columns may be months of one thing, or different things."""

from __future__ import annotations

import posixpath
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from analyst.tools.catalog import Table

_FEW = 8
_LONG_PREFIX = 20


class Family(Table):
    """A family as the profile shows it."""

    parts: list[Table]

    @classmethod
    def of(cls, table: Table, parts: Sequence[Table]) -> Family:
        """The long start that its paths share becomes "…", or their ends would be what is clipped."""
        start = posixpath.commonprefix([part.source for part in parts])
        start = start[: max(map(start.rfind, "/_ ")) + 1]

        def short(path: str) -> str:
            return "…" + path.removeprefix(start) if len(start) > _LONG_PREFIX else path

        *columns, last = table.columns
        paths = {"values": [(short(cell), n) for cell, n in last.values], "matches": list(map(short, last.matches))}
        shown: dict[str, Any] = {
            "columns": [*columns, last.model_copy(update=paths)],
            "sample": [[*row[:-1], short(row[-1] or "")] for row in table.sample],
            "parts": [part.model_copy(update={"source": short(part.source)}) for part in parts],
        }
        return cls.model_construct(**dict(table) | shown)

    def groups(self, values: bool) -> dict[str, list[str]]:
        """The members' names by their titles or else their folders, if those are few and differ."""
        titles, folders = defaultdict(list), defaultdict(list)
        for part in self.parts:
            titles[f"titled {part.caption}" if values and part.caption else "untitled"].append(part.name)
            folders[f"in {posixpath.dirname(part.source)}/"].append(part.name)
        return next((groups for groups in (titles, folders) if 1 < len(groups) <= _FEW), {})
