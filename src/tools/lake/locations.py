"""Finding the Parquet locations in a text, and checking what one may say."""

import re
from bisect import bisect_left
from dataclasses import dataclass
from urllib.parse import parse_qsl

from analyst.tools.errors import ToolError

# Brackets are part of a location only as a pair, so that a glob keeps them and a Markdown link does not.
_CANDIDATE = re.compile(r"""\b(?:s3a?|https?)://(?:[^\s'"`<>|()\[\]‘’“”]|\[[^\s\[\]'"]+\]|\([\w-]*\))+""", re.I)
_PARQUET = re.compile(r"\.(parquet|parq|pq)$", re.I)
_OTHER_FORMAT = re.compile(r"\.(csv|tsv|txt|json|jsonl|ndjson|xml|html|pdf|xlsx?|png|jpe?g|gz|tar|zip|avro|orc)$", re.I)
_BUCKET = re.compile(r"[a-z0-9][a-z0-9.-]{1,61}[a-z0-9]")
_REGION = re.compile(r"[A-Za-z][A-Za-z0-9-]{1,30}")
_OPTIONS = re.compile(r"\?(?=\w+=[^/?]*$|s3_\w+=)")


@dataclass(frozen=True)
class S3Location:
    bucket: str
    pattern: str
    """A key, a prefix or a glob, without the bucket."""
    region: str | None = None


def find_locations(text: str) -> list[str]:
    """The Parquet locations in a text, in order and once each.

    >>> find_locations("Count `s3://tides/y=*/*.parquet` (see https://example.org/gauges.parquet).")
    ['s3://tides/y=*/*.parquet', 'https://example.org/gauges.parquet']
    """
    found: dict[str, str] = {}
    for match in _CANDIDATE.finditer(text):
        location = match.group().rstrip(".,;:!?\\")
        if text.endswith("**", 0, match.start()):
            location = location.removesuffix("**").rstrip(".,;:")
        if is_s3(location) or _PARQUET.search(re.split(r"[?#]", location)[0]):
            known = found.setdefault(address(location), location)
            found[address(location)] = max(known, location, key=len)  # the mention that gives the region
    # Another format on S3 is kept only when it is all there is, so that opening it says why it cannot be read.
    parquet = [path for path in found if not (is_s3(path) and _OTHER_FORMAT.search(path))] or list(found)
    # "The bucket s3://x holds s3://x/a/*.parquet" names one data set.
    ordered = sorted(parquet)
    return [found[path] for path in parquet if not _starts_one(f"{path}/", ordered)]


def _starts_one(prefix: str, ordered: list[str]) -> bool:
    at = bisect_left(ordered, prefix)
    return at < len(ordered) and ordered[at].startswith(prefix)


def is_s3(location: str) -> bool:
    return location.lower().startswith(("s3://", "s3a://"))


def address(location: str) -> str:
    """What two spellings of one location share.

    >>> address("s3a://tides/daily/?s3_region=eu-west-1")
    's3://tides/daily'
    """
    if not is_s3(location):
        return location
    return "s3://" + _OPTIONS.split(location.partition("://")[2], 1)[0].rstrip("/")


def parse_s3(location: str) -> S3Location:
    """
    >>> parse_s3("s3://tides/y=202?/*.parquet?s3_region=eu-west-1")
    S3Location(bucket='tides', pattern='y=202?/*.parquet', region='eu-west-1')
    """
    path, *query = _OPTIONS.split(location.partition("://")[2], 1)
    bucket, _, pattern = path.partition("/")
    options = dict(parse_qsl("".join(query), keep_blank_values=True))
    region = options.pop("s3_region", None) or options.pop("region", None)
    if options:
        raise ToolError(
            f"The location sets {', '.join(options)}, but only s3_region may be given there. "
            "The operator sets the endpoint (AWS_ENDPOINT_URL) and the credentials (ANALYST_S3_BUCKETS)."
        )
    if not _BUCKET.fullmatch(bucket) or ".." in bucket:
        raise ToolError(
            "The location has no valid bucket name. Write it as s3://bucket/path, with no glob in the bucket."
        )
    if region is not None and not _REGION.fullmatch(region):
        raise ToolError(f"{region!r} is not an S3 region. Give one such as eu-west-1, or leave s3_region out.")
    parts = [part for part in pattern.split("/") if part]
    if {".", ".."} & set(parts):
        raise ToolError("The location's path holds '.' or '..'. Give the full path inside the bucket.")
    if _OTHER_FORMAT.search(pattern):
        raise ToolError(f"Only Parquet is read from S3, and {parts[-1]} is not Parquet. Attach the file instead.")
    return S3Location(bucket, "/".join(parts), region)


def name_tables(sql: str, names: dict[str, str]) -> str:
    """`sql` with each direct read of a location replaced by its table. `names` maps addresses to tables.

    >>> name_tables("FROM read_parquet('s3://tides/*.parquet', hive_partitioning=1) t", {"s3://tides/*.parquet": "a"})
    'FROM a t'
    """
    # Other options, such as filename=true, change the columns, so those calls are left to fail.
    harmless = r"(?:\s*,\s*(?:hive_partitioning|union_by_name)\s*:?=\s*(?:true|1))*"
    call = rf"\b(?:read_parquet|parquet_scan)\s*\(\s*\[?\s*'([^']+)'\s*\]?{harmless}\s*\)"
    sql = re.sub(call, lambda found: names.get(address(found[1]), found[0]), sql, flags=re.I)

    def bare(found: re.Match[str]) -> str:
        name = names.get(address(found[2]))
        return f"{found[1]} {name}" if name else found[0]

    return re.sub(r"(?<!distinct )\b(from|join)\s*'([^']+)'", bare, sql, flags=re.I)
