"""Running a checked query on a Spark Connect cluster, in a session of its own."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from analyst.tools.errors import ToolError
from analyst.tools.lake import schemas
from analyst.tools.lake.spark_views import View
from analyst.tools.remote import on_stop

MAX_RESULT_ROWS = 1_000_000
MAX_UPLOAD_BYTES = 64_000_000

_SETTINGS = {
    "spark.sql.runSQLOnFiles": "false",
    "spark.sql.variable.substitute": "false",
    "spark.sql.session.timeZone": "UTC",
    "spark.sql.ansi.enabled": "true",
    "spark.sql.caseSensitive": "false",
    "spark.sql.parser.escapedStringLiterals": "false",
    # Whatever the cluster's defaults, a bad file is an error and a bad date is NULL under try_to_date.
    "spark.sql.files.ignoreCorruptFiles": "false",
    "spark.sql.files.ignoreMissingFiles": "false",
    "spark.sql.legacy.timeParserPolicy": "CORRECTED",
}
_KEY_TYPES = {"BIGINT": pa.int64(), "DATE": pa.date32(), "VARCHAR": pa.string()}


def run(url: str, sql: str, views: Sequence[View], uploads: Mapping[str, Path], target: Path) -> None:
    """Write the query's result to `target`."""
    from pyspark.errors import PySparkException  # an optional extra
    from pyspark.sql.connect.client.retries import DefaultPolicy
    from pyspark.sql.connect.session import SparkSession

    tables = {name: _small_table(name, path) for name, path in uploads.items()}
    try:
        spark = SparkSession(url)
        # The default policy would retry a dead server for ten minutes.
        spark.client.set_retry_policies([DefaultPolicy(max_retries=3)])
        for name, value in _SETTINGS.items():
            spark.conf.set(name, value)
        on_stop.extend([spark.interruptAll, spark.client.release_session])
        for view in views:
            _read(spark, view).createOrReplaceTempView(_quoted(view.name))
        for name, table in tables.items():
            spark.createDataFrame(table).createOrReplaceTempView(_quoted(name))
        result = spark.sql(sql).limit(MAX_RESULT_ROWS + 1).toArrow()
    except PySparkException as error:
        raise ToolError(_explain(str(error))) from None
    if result.num_rows > MAX_RESULT_ROWS:
        raise ToolError(f"The query returns more than {MAX_RESULT_ROWS:,} rows. Aggregate on the cluster.")
    for field in result.schema:
        if pa.types.is_duration(field.type) or pa.types.is_interval(field.type):  # it would arrive as microseconds
            raise ToolError(f"The result's column {field.name} is an interval. Make it a number, as datediff does.")
    pq.write_table(result, target)


def _read(spark: Any, view: View) -> Any:
    from pyspark.sql.pandas.types import from_arrow_schema

    stored = [(field.name, _spark_ready(field.type)) for field in schemas.unpack(view.schema)]
    keys = [(name, _KEY_TYPES[kind]) for name, kind in view.partitions.items()]
    schema = from_arrow_schema(pa.schema(stored + keys), prefer_timestamp_ntz=True)
    if not view.paths:
        return spark.createDataFrame([], schema)
    return spark.read.schema(schema).options(**view.options).parquet(*view.paths)


def _spark_ready(kind: pa.DataType) -> pa.DataType:
    """Spark has no unsigned types, and reads each as the next wider one."""
    if pa.types.is_unsigned_integer(kind):
        return {8: pa.int16(), 16: pa.int32(), 32: pa.int64(), 64: pa.decimal128(20, 0)}[kind.bit_width]
    return pa.string() if pa.types.is_null(kind) else kind


def _small_table(name: str, path: Path) -> pa.Table:
    if path.stat().st_size <= MAX_UPLOAD_BYTES and (table := pq.read_table(path)).nbytes <= MAX_UPLOAD_BYTES:
        return table.cast(pa.schema((field.name, _spark_ready(field.type)) for field in table.schema))
    raise ToolError(
        f"The table {name} is over {MAX_UPLOAD_BYTES // 10**6} MB, too large to send to the cluster. "
        "Aggregate it in a step of its own first."
    )


def _quoted(name: str) -> str:
    return "`" + name.replace("`", "``") + "`"


def _explain(message: str) -> str:
    if re.search("UNAVAILABLE|RETRIES_EXCEEDED|INVALID_CONNECT_URL", message):
        return "The Spark cluster cannot be reached. Check ANALYST_SPARK_URL (sc://host:port) and the server."
    if re.search('S3AFileSystem not found|No FileSystem for scheme "?s3a', message):
        return "The Spark cluster cannot read s3a://. Add hadoop-aws to it, or map the bucket in ANALYST_SPARK_PATHS."
    if "PARQUET_COLUMN_DATA_TYPE_MISMATCH" in message:
        detail = "".join(re.findall(r"Column: .*", message)[:1])
        return f"A column has different types in different files, which Spark cannot combine. {detail}"
    cause = re.split(r"\n\nJVM stacktrace|;\n", message)[0]
    return f"Spark: {cause.strip()[:800]}"
