"""Durations in Parquet, whose own INTERVAL cannot be negative, is cut to milliseconds, and is unknown to Arrow.

Such a column is stored as whole microseconds, and named in a JSON list under this key of the file's metadata.
"""

METADATA_KEY = "analyst.durations"
