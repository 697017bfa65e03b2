"""Where a data set's bytes come from, and reading its files' footers."""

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
from analyst.tools.lake.listing import list_files
from analyst.tools.lake.locations import S3Location, is_s3, parse_s3

REQUESTS_IN_FLIGHT = 64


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

    def list(self, pool: Executor) -> list[File]:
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
    region = region or location.region or ("us-east-1" if access.endpoint else fs.resolve_s3_region(location.bucket))
    system = fs.S3FileSystem(
        anonymous=not access.signed,
        region=region,
        endpoint_override=access.endpoint,
        connect_timeout=5,
        request_timeout=20,
        retry_strategy=fs.AwsStandardS3RetryStrategy(max_attempts=3),
    )
    return Bucket(system, location, region)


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
        raise ToolError(
            f"{file.path} cannot be read as Parquet: {str(error).strip()[:300]} "
            "No answer is given from the other files. Mend it, or leave it out with a narrower location or filter."
        ) from None
