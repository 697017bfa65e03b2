"""Remote Parquet data sets as lazy tables. Importing this loads no pyarrow, sqlglot or pyspark."""

from analyst.tools.lake.locations import find_locations
from analyst.tools.lake.session import Lake

__all__ = ["Lake", "find_locations"]
