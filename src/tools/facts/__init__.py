"""Facts about tables that a query can get wrong, and the doubts that they cast on a query."""

from __future__ import annotations

from collections.abc import Mapping

from analyst.tools.catalog import Catalog
from analyst.tools.facts.links import link_tables
from analyst.tools.facts.statements import statements
from analyst.tools.results import Doubt

__all__ = ["find_doubts", "link_tables", "statements"]


def find_doubts(
    sql: str, catalog: Catalog, *, steps: Mapping[str, str] | None = None, question: str = ""
) -> list[Doubt]:
    """Hold a DuckDB query against the facts of the tables that it reads. SQL that cannot be read has no doubts.

    `steps` maps earlier steps' ids to their SQL: a query is traced through them, and their own doubts are left out.
    `question` is what this query answers. The narrower it is, the fewer doubts are false.
    """
    from analyst.tools.facts.doubts import doubts_of

    try:
        return doubts_of(sql, catalog, steps or {}, question)
    except Exception:  # A check must never cost the answer.
        return []
