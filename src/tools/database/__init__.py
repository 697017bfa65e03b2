"""Live PostgreSQL, MySQL and MariaDB databases as tables. Importing this loads no driver and no DuckDB.

A query passes through three places. A confined worker splits it into scans and the SQL that finishes it (`planning`).
A process that holds the password writes each scan as SQL, and runs it (`reading`). Workers then finish the query.
"""

from analyst.tools.database.session import Databases
from analyst.tools.database.urls import is_database_url, without_secrets

__all__ = ["Databases", "is_database_url", "without_secrets"]
