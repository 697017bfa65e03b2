"""One read-only DuckDB query over a run's tables, in a worker."""

from analyst.tools.sql.query import run_query

__all__ = ["run_query"]
