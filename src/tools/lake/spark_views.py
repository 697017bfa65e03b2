"""A data set as the Spark cluster is told to read it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from analyst.tools.lake.dataset import Access, Dataset, Need, folder_keys
from analyst.tools.lake.locations import parse_s3

_ANONYMOUS = "org.apache.hadoop.fs.s3a.AnonymousAWSCredentialsProvider"


@dataclass(frozen=True)
class View:
    name: str
    paths: list[str]
    options: dict[str, str]
    schema: str
    """Packed by `schemas.pack`."""
    partitions: dict[str, str]
    """Names and SQL types."""


def view_of(access: Access, dataset: Dataset, need: Need, mounts: Sequence[str]) -> View:
    """The cluster gets the very files that were listed here. `mounts` are `bucket=path`; other buckets use s3a."""
    bucket = parse_s3(access.location).bucket
    roots = {name: root.rstrip("/") for name, _, root in (mount.partition("=") for mount in mounts)}
    root = roots.get(bucket, f"s3a://{bucket}")

    def on_cluster(path: str) -> str:
        return root + path.removeprefix(bucket)

    options = {} if bucket in roots else _s3a_options(bucket, access, dataset.region)
    if dataset.partitions:
        keyed = next(file.path for file in dataset.files if folder_keys(file.path))
        options["basePath"] = on_cluster(re.split(r"/[^/]+=", keyed)[0])
    # Hadoop reads every path as a glob.
    paths = [on_cluster(re.sub(r"[\\*?\[\]{}]", r"\\\g<0>", dataset.files[index].path)) for index in sorted(need.files)]
    partitions = {column.name: column.type for column in dataset.table.columns if column.name in dataset.partitions}
    return View(dataset.table.name, paths, options, dataset.schema, partitions)


def _s3a_options(bucket: str, access: Access, region: str | None) -> dict[str, str]:
    settings = {
        "aws.credentials.provider": None if access.signed else _ANONYMOUS,
        "endpoint": access.endpoint,
        "path.style.access": "true" if access.endpoint else None,
        "endpoint.region": region,
    }
    # A cached file system would keep the credentials that it was first made with.
    uncached = {} if access.signed else {"fs.s3a.impl.disable.cache": "true"}
    return uncached | {f"fs.s3a.bucket.{bucket}.{name}": value for name, value in settings.items() if value}
