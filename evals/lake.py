"""A generated lake of freight shipments, its upload to a test S3 server, and a proxy that slows and meters it.

    python -m evals.lake make FOLDER --files 60 --rows 60000 --upload s3://open-freight/shipments
    python -m evals.lake proxy --delay 0.05

Both use the server in ANALYST_TEST_S3, which `.ci/servers` starts.
"""

import argparse
import asyncio
import datetime as dt
import math
import os
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from itertools import islice, product
from pathlib import Path
from urllib.parse import urlsplit

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from pyarrow import fs

TEST_KEY = "test"
"""The access key and secret of the server that `.ci/servers` starts."""

_OUTCOMES = pa.array(["DELIVERED", "RETURNED", "LOST", "REFUSED"])
_BAD_DATES = ["", "unknown", "31-02-2020", None]
_EPOCH = dt.date(1970, 1, 1)


@dataclass(frozen=True)
class Layout:
    """`year=…/depot=…/dock=…/FILE_NAME`, with these quirks.

    `booked_on` is DD-MM-YYYY text, 2% of it bad. Depots are spelled like numbers with digit separators, and each file
    also has a `depot` column that the partition overrides. `label_html` takes most of the bytes. `weight` is an integer
    in some files and a float in others. The first year's files have no `outcome`, and only one file has `insured`.
    """

    files: int = 60
    rows: int = 60_000
    years: Sequence[int] = range(2015, 2025)
    depots: Sequence[str] = ("33_10", "7_2", "12_40", "9_13", "21_5")
    html_bytes: int = 600
    file_name: str = "part.parquet"
    names: Mapping[str, str] = field(default_factory=dict)
    """Other names for columns and partitions."""

    def name(self, column: str) -> str:
        return self.names.get(column, column)

    @property
    def glob(self) -> str:
        return "/".join([*(f"{self.name(key)}=*" for key in ("year", "depot", "dock")), self.file_name])


def generate(folder: Path, layout: Layout) -> None:
    """The same layout always gives the same rows."""
    docks = range(math.ceil(layout.files / (len(layout.years) * len(layout.depots))))
    places = list(islice(product(docks, layout.years, layout.depots), layout.files))
    weights = np.random.default_rng(0).uniform(0.5, 1.5, len(places))
    sizes = np.diff(np.round(np.cumsum([0, *weights]) / weights.sum() * layout.rows)).astype(int)

    def write(index: int) -> None:
        dock, year, depot = places[index]
        keys = {"year": year, "depot": depot, "dock": f"dock{dock}"}
        path = folder.joinpath(*(f"{layout.name(key)}={value}" for key, value in keys.items()), layout.file_name)
        path.parent.mkdir(parents=True, exist_ok=True)
        columns = _columns(layout, index, year, depot, int(sizes[index]))
        table = pa.table({layout.name(name): values for name, values in columns.items()})
        pq.write_table(
            table, path, use_dictionary=[name for name in table.column_names if name != layout.name("label_html")]
        )

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(write, range(len(places))))


def _columns(layout: Layout, index: int, year: int, depot: str, rows: int) -> dict[str, pa.Array]:
    random = np.random.default_rng(index)
    new_year = (dt.date(year, 1, 1) - _EPOCH).days
    delivered = new_year + random.integers(0, 365, rows)
    usual_wait = 20 + 6 * (year - layout.years[0]) + 10 * layout.depots.index(depot)
    booked = delivered - np.minimum(random.exponential(usual_wait, rows).astype(int), 999)
    days = range(new_year - 999, new_year + 365)
    spellings = pa.array([f"{_EPOCH + dt.timedelta(day):%d-%m-%Y}" for day in days] + _BAD_DATES)
    chosen = np.where(random.random(rows) < 0.02, len(days) + random.integers(0, 4, rows), booked - days[0])
    # Repeats inside a cell make it compress about as well as real markup does.
    noise = random.integers(97, 123, (rows, 1, max(layout.html_bytes // 12, 1)), dtype=np.uint8)
    opening = np.tile(np.frombuffer(b"<td>", np.uint8), (rows, 1, 1))
    html = np.tile(np.concatenate([opening, noise], axis=2), (1, 12, 1))
    columns = {
        "shipment": pa.array(index * 10**7 + np.arange(rows)),
        "booked_on": spellings.take(chosen),
        "delivered_on": pa.array(delivered.astype(np.int32)).cast(pa.date32()),
        "outcome": _OUTCOMES.take(random.choice(4, rows, p=[0.85, 0.1, 0.01, 0.04])),
        "depot": pa.repeat(f"Depot {depot.replace('_', '~')}", rows),
        "label_html": _texts(html),
        "weight": pa.array(random.integers(1, 90, rows) / 2 if index % 3 == 1 else random.integers(1, 45, rows)),
    }
    if year == layout.years[0]:
        del columns["outcome"]
    if index == 1:
        columns["insured"] = pa.array(random.random(rows) < 0.5)
    return columns


def _texts(letters: np.ndarray) -> pa.Array:
    width = math.prod(letters.shape[1:])
    fixed = pa.Array.from_buffers(pa.binary(width), len(letters), [None, pa.py_buffer(letters.tobytes())])
    return fixed.cast(pa.binary()).cast(pa.string())


def upload(folder: Path, endpoint: str, destination: str) -> None:
    """Copy a folder to `s3://bucket/prefix` on a test server."""
    os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
    system = fs.S3FileSystem(
        endpoint_override=endpoint,
        region="us-east-1",
        access_key=TEST_KEY,
        secret_key=TEST_KEY,
        allow_bucket_creation=True,
    )
    root = destination.removeprefix("s3://").rstrip("/")

    def put(path: Path) -> None:
        for tries_left in reversed(range(20)):  # a new bucket has no volume for its first seconds
            try:
                with system.open_output_stream(
                    f"{root}/{path.relative_to(folder).as_posix()}", compression=None
                ) as out:
                    out.write(path.read_bytes())
                return
            except OSError:
                if not tries_left:
                    raise
                time.sleep(0.5)

    system.create_dir(root.partition("/")[0])
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(put, (path for path in folder.rglob("*") if path.is_file())))


@dataclass
class Meter:
    url: str = ""
    delay: float = 0.0
    """Seconds added to each request."""
    received: int = 0
    """Bytes that came back from the server."""
    requests: list[str] = field(default_factory=list)
    """Each request's first line."""

    def reset(self) -> None:
        self.received, self.requests = 0, []


@contextmanager
def proxy(endpoint: str, delay: float = 0.0) -> Iterator[Meter]:
    """A loopback proxy in front of `endpoint`, for requests without a body."""
    meter, upstream = Meter(delay=delay), urlsplit(endpoint)
    stop = asyncio.Event()

    async def forward(source: asyncio.StreamReader, sink: asyncio.StreamWriter) -> None:
        while head := await source.readuntil(b"\r\n\r\n"):
            meter.requests.append(head.partition(b"\r\n")[0].decode())
            await asyncio.sleep(meter.delay)
            sink.write(head)

    async def back(source: asyncio.StreamReader, sink: asyncio.StreamWriter) -> None:
        while data := await source.read(1 << 20):
            meter.received += len(data)
            sink.write(data)
            await sink.drain()
        raise EOFError

    async def connection(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        server_reader, server_writer = await asyncio.open_connection(upstream.hostname, upstream.port, limit=1 << 20)
        with suppress(ExceptionGroup, asyncio.CancelledError):  # either side hung up
            async with asyncio.TaskGroup() as directions:
                directions.create_task(forward(reader, server_writer))
                directions.create_task(back(server_reader, writer))
        server_writer.close()
        writer.close()

    with asyncio.Runner(loop_factory=asyncio.new_event_loop) as runner, ThreadPoolExecutor(1) as thread:
        server = thread.submit(runner.run, asyncio.start_server(connection, "127.0.0.1", 0, backlog=512)).result()
        meter.url = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}"
        thread.submit(runner.run, stop.wait())
        try:
            yield meter
        finally:
            runner.get_loop().call_soon_threadsafe(server.close)
            runner.get_loop().call_soon_threadsafe(stop.set)
            thread.submit(runner.close).result()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    commands = parser.add_subparsers(dest="command", required=True)
    make = commands.add_parser("make", help="write a lake to a folder")
    make.add_argument("folder", type=Path)
    make.add_argument("--files", type=int, default=Layout.files)
    make.add_argument("--rows", type=int, default=Layout.rows)
    make.add_argument("--file-name", default=Layout.file_name)
    make.add_argument("--rename", nargs="*", default=[], metavar="OLD=NEW")
    make.add_argument("--upload", metavar="s3://BUCKET/PREFIX")
    commands.add_parser("proxy", help="serve until interrupted").add_argument("--delay", type=float, default=0.05)
    options = parser.parse_args()
    endpoint = os.environ.get("ANALYST_TEST_S3", "")
    if not endpoint and (options.command == "proxy" or options.upload):
        parser.error("ANALYST_TEST_S3 is not set. Run this under `.ci/servers s3 --`.")
    if options.command == "proxy":
        with proxy(endpoint, options.delay) as meter, suppress(KeyboardInterrupt):
            print(meter.url, flush=True)
            threading.Event().wait()
        return
    names = dict(pair.split("=", 1) for pair in options.rename)
    generate(options.folder, Layout(options.files, options.rows, file_name=options.file_name, names=names))
    if options.upload:
        upload(options.folder, endpoint, options.upload)


if __name__ == "__main__":
    main()
