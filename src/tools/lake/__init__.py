"""Remote Parquet data sets as lazy tables. Importing this loads no pyarrow, sqlglot or pyspark."""

from tools.lake.locations import find_locations
from tools.lake.session import Lake

__all__ = ["Lake", "find_locations"]
