"""Questions on a slow S3 server, beside a tuned pyarrow scan of the same files and columns."""

import asyncio
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from uuid import uuid4

from analyst.tools.lake import Lake
from analyst.tools.web import Web
from analyst.tools.workers import Workers
from evals.bench.measures import peak_memory
from evals.lake import Layout, Meter, generate, proxy, upload

_WAIT = "avg(delivered_on - try_strptime(booked_on, '%d-%m-%Y')::DATE)"
_CASES = {
    "full": [f"SELECT depot, year, count(*), {_WAIT} FROM lake1 GROUP BY ALL"],
    "pruned": [
        "SELECT depot FROM lake1 WHERE year BETWEEN 2019 AND 2022 GROUP BY 1 ORDER BY count(*) DESC LIMIT 1",
        f"SELECT year, {_WAIT} FROM lake1 WHERE depot = '33_10' GROUP BY 1",
    ],
}
# It only scans: no profile, no check of the files' schemas, and no query.
_BASELINE = """
import sys, pyarrow as pa, pyarrow.dataset as ds
from pyarrow import fs
endpoint, root, case = sys.argv[1:]
pa.set_io_thread_count(32)
system = fs.S3FileSystem(anonymous=True, region="us-east-1", endpoint_override=endpoint)
keys = ds.partitioning(pa.schema({"year": pa.int64(), "depot": pa.string(), "dock": pa.string()}), flavor="hive")
lake = ds.dataset(root, filesystem=system, partitioning=keys)
year, dates = ds.field("year"), ["year", "booked_on", "delivered_on"]
scans = {
    "full": [(["depot", *dates], None)],
    "pruned": [(["depot"], (year >= 2019) & (year <= 2022)), (dates, ds.field("depot") == "33_10")],
}
for columns, keep in scans[case]:
    assert sum(batch.num_rows for batch in lake.to_batches(columns=columns, filter=keep, fragment_readahead=32))
"""


def measure(files: int = 1000, rows: int = 16_000_000, delay: float = 0.05) -> dict[str, float]:
    """Seconds, MB fetched and peak MB of memory, as `<case>_<figure>` and `<case>_baseline_<figure>`.

    The case `full` reads two columns of every file. `pruned` is two questions that filter on partitions.
    """
    endpoint = os.environ.get("ANALYST_TEST_S3")
    if not endpoint:
        raise RuntimeError("ANALYST_TEST_S3 is not set. Run this under `.ci/servers s3 --`.")
    layout, root = Layout(files, rows), f"open-{uuid4().hex[:8]}/shipments"
    with tempfile.TemporaryDirectory() as folder:
        generate(Path(folder), layout)
        upload(Path(folder), endpoint, f"s3://{root}")
    return compare(endpoint, root, layout, delay)


def compare(endpoint: str, root: str, layout: Layout, delay: float) -> dict[str, float]:
    figures = {}
    with proxy(endpoint, delay) as meter:
        for case, queries in _CASES.items():
            baseline = partial(_baseline, meter.url, root, case)
            product = partial(_product, meter.url, f"s3://{root}/{layout.glob}", queries)
            baseline()  # warms the server's caches for both
            for label, work in ((f"{case}_baseline", baseline), (case, product)):
                figures |= {f"{label}_{name}": value for name, value in _watch(work, meter).items()}
    return figures


def _baseline(endpoint: str, root: str, case: str) -> None:
    environment = os.environ | {"AWS_EC2_METADATA_DISABLED": "true"}
    subprocess.run([sys.executable, "-c", _BASELINE, endpoint, root, case], env=environment, check=True)


def _product(endpoint: str, location: str, queries: list[str]) -> None:
    async def answer(folder: Path) -> None:
        workers = Workers()
        workers.start("data")
        web = Web(allow_hosts=[], max_bytes=0, contact=None, chromium=None)
        lake = Lake(workers, folder, web=web, endpoint=endpoint, buckets=[], spark_url=None)
        try:
            await lake.open(location, "lake1", question="", timeout=170)
            lake.expect(queries)
            await asyncio.gather(*(lake.query(sql, {}, dialect="duckdb", timeout=170) for sql in queries))
        finally:
            await lake.aclose()
            await workers.aclose()

    with tempfile.TemporaryDirectory() as folder:
        asyncio.run(answer(Path(folder)))


def _watch(work: Callable[[], None], meter: Meter) -> dict[str, float]:
    meter.reset()
    with peak_memory() as peak:
        started = time.perf_counter()
        work()
        seconds = time.perf_counter() - started
    return {"seconds": seconds, "fetched_mb": meter.received / 1e6, "peak_mb": peak()}
