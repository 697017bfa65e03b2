"""A folder standing in for a bucket, so that listing, profiling and scanning are tested without a server."""

import os

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
from pyarrow import fs

from analyst.tools.lake.locations import parse_s3
from analyst.tools.lake.needs import need_of
from analyst.tools.lake.scan import scan
from analyst.tools.lake.stores import Bucket
from analyst.tools.lake.survey import survey
from tests.support.needs import need


class FolderLake:
    """The table `lake1` at `s3://…`, where the bucket is a folder under `root`."""

    def __init__(self, root, location, question=""):
        self.root = root
        self.store = Bucket(fs.SubTreeFileSystem(str(root), fs.LocalFileSystem()), parse_s3(location))
        self.dataset = survey(self.store, location, "lake1", question)
        self.warnings = []

    def query(self, sql, max_bytes=10**9):
        target = self.root / "extract.parquet"
        self.warnings = scan(self.store, self.dataset, need_of(sql, self.dataset), target, max_bytes)
        with duckdb.connect() as connection:
            connection.execute(f"CREATE VIEW lake1 AS FROM read_parquet('{target}', hive_partitioning = false)")
            return connection.execute(sql).fetchall()


def write(path, **columns):
    path.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.table(columns), path)


def server(variable):
    """The address of a server that `.ci/servers` started."""
    need(os.environ.get(variable), f"{variable} is not set; run under .ci/servers")
    return os.environ[variable]
