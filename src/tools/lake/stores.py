"""Where a data set's bytes come from, and reading its files' footers."""

import math
import os
import re
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import Executor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq
from pyarrow import fs

from analyst.tools.errors import ToolError
from analyst.tools.lake.dataset import Access, File
from analyst.tools.lake.listing import is_busy, is_denied, list_files
from analyst.tools.lake.locations import S3Location, is_s3, parse_s3

REQUESTS_IN_FLIGHT = 64

_AWS_REGION = re.compile(r"[a-z]{2,4}(-[a-z]+){1,2}-\d{1,2}")
_FIRST_PAUSE = 0.025  # of the AWS client, which doubles it at each retry


class Store(Protocol):
    region: str | None

    def list(self, pool: Executor) -> list[File]: ...

    def open(self, file: File) -> Any:
        """A seekable binary file."""

    def fragment(self, file: File) -> ds.ParquetFileFragment: ...


@dataclass
class Bucket:
    system: fs.FileSystem
    location: S3Location
    region: str | None = None
    few_retries: fs.FileSystem | None = None
    """Asked first, so that an endpoint that cannot be reached fails at once, and only a busy one is waited for."""

    def list(self, pool: Executor) -> list[File]:
        try:
            return list_files(self.few_retries or self.system, self.location.bucket, self.location.pattern, pool)
        except OSError as error:
            if not is_busy(error):
                raise
        return list_files(self.system, self.location.bucket, self.location.pattern, pool)

    def open(self, file: File) -> Any:
        return self.system.open_input_file(file.path)

    def fragment(self, file: File) -> ds.ParquetFileFragment:
        """Unlike `open`, this takes the size from the listing, and so makes no HEAD request."""
        return ds.ParquetFileFormat().make_fragment(file.path, self.system, file_size=file.size)


def connect(access: Access, folder: Path, region: str | None = None) -> Store:
    pa.set_io_thread_count(REQUESTS_IN_FLIGHT)
    if not is_s3(access.location):
        from analyst.tools.lake.https import WebFile

        return WebFile(access, folder)
    location = parse_s3(access.location)
    region = region or _region(location, access.endpoint)

    def system(retries: int) -> fs.FileSystem:
        return fs.S3FileSystem(
            anonymous=not access.signed,
            region=region,
            endpoint_override=access.endpoint,
            connect_timeout=5,
            request_timeout=20,
            retry_strategy=fs.AwsDefaultS3RetryStrategy(max_attempts=retries),
        )

    return Bucket(system(int(math.log2(access.retry_seconds / _FIRST_PAUSE + 4))), location, region, system(2))


def _region(location: S3Location, endpoint: str | None) -> str:
    if endpoint:
        return location.region or os.environ.get("AWS_REGION") or os.environ.get("AWS_DEFAULT_REGION") or "us-east-1"
    if location.region and not _AWS_REGION.fullmatch(location.region):  # it becomes part of a host name
        raise ToolError(
            f"{location.region!r} is not a region of AWS. Give one such as eu-west-1, or leave s3_region out. "
            "For another S3 service, the operator sets AWS_ENDPOINT_URL."
        )
    return location.region or str(fs.resolve_s3_region(location.bucket))


def advice_on(error: Exception) -> str | None:
    """What to do about a request that the S3 server refused."""
    if is_denied(error):
        return (
            "Only the buckets in ANALYST_S3_BUCKETS are read with the machine's credentials, which must allow "
            "listing and reading the location. Requester-pays buckets are not supported."
        )
    return "The server stayed busy, so try again later." if is_busy(error) else None


@dataclass(frozen=True)
class Footer:
    file: File
    fragment: ds.ParquetFileFragment
    metadata: pq.FileMetaData
    schema: pa.Schema
    owners: list[str]
    """For each Parquet leaf column, the top-level column that it belongs to."""

    def sizes(self, group: int, columns: list[str], *, packed: bool = True) -> Counter[str]:
        """The bytes that each of `columns` takes in a row group, as stored or after decompression."""
        chunks, wanted = self.metadata.row_group(group), set(columns)
        sizes: Counter[str] = Counter()
        for index, owner in enumerate(self.owners):
            if owner in wanted:
                chunk = chunks.column(index)
                sizes[owner] += chunk.total_compressed_size if packed else chunk.total_uncompressed_size
        return sizes


def read_footer(store: Store, file: File) -> Footer:
    with reading(file):
        fragment = store.fragment(file)
        metadata, schema = fragment.metadata, fragment.physical_schema
    return Footer(
        file, fragment, metadata, schema, [field.name for field in schema for _ in range(_leaves(field.type))]
    )


def _leaves(kind: pa.DataType) -> int:
    kind = getattr(kind, "storage_type", kind)
    return sum(_leaves(kind.field(index).type) for index in range(kind.num_fields)) or 1


@contextmanager
def reading(file: File) -> Iterator[None]:
    try:
        yield
    except (OSError, pa.ArrowException) as error:
        cause, rule = str(error).strip()[:300], "No answer is given from the other files."
        if "AWS Error" in str(error):
            advice = advice_on(error) or "Check the network, and ask again."
            raise ToolError(f"{file.path} cannot be fetched: {cause} {rule} {advice}") from None
        advice = "Mend it, or leave it out with a narrower location or filter."
        raise ToolError(f"{file.path} cannot be read as Parquet: {cause} {rule} {advice}") from None
