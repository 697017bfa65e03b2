"""The values that a query names as `$name`. They are bound, never written into its text."""

from collections.abc import Mapping
from typing import Any

import duckdb

from analyst.tools.errors import ToolError


def named_in(connection: duckdb.DuckDBPyConnection, sql: str, parameters: Mapping[str, Any]) -> dict[str, Any]:
    """Those of `parameters`, whose names are in lower case, that the query uses: DuckDB refuses any others."""
    if "$" not in sql:
        return {}
    names = sorted({name for statement in connection.extract_statements(sql) for name in statement.named_parameters})
    if missing := [name for name in names if name.lower() not in parameters]:
        known = f"The parameters are: {', '.join(parameters)}." if parameters else "The plan has no parameters."
        raise ToolError(f"The query uses ${missing[0]}, which has no value. {known}")
    return {name: parameters[name.lower()] for name in names}
