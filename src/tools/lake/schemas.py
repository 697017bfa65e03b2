"""One schema for files whose schemas differ."""

import base64
import datetime as dt
from collections.abc import Collection, Iterable, Sequence

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import types

from analyst.tools.errors import ToolError
from analyst.tools.lake.dataset import Key

TEXT = pa.string()

_SQL_TYPES = {
    "bool": "BOOLEAN",
    **{"int8": "TINYINT", "int16": "SMALLINT", "int32": "INTEGER", "int64": "BIGINT"},
    **{"uint8": "UTINYINT", "uint16": "USMALLINT", "uint32": "UINTEGER", "uint64": "UBIGINT"},
    **{"halffloat": "FLOAT", "float": "FLOAT", "double": "DOUBLE", "date32": "DATE", "time32": "TIME"},
    **{"time64": "TIME", "duration": "BIGINT", "binary": "BLOB", "fixed_size_binary": "BLOB"},
}


class Misfit(Exception):
    """Some value of `column` does not survive the type that was chosen for it."""

    def __init__(self, column: str) -> None:
        self.column = column


def gather(schemas: Iterable[pa.Schema]) -> dict[str, list[pa.DataType]]:
    """Each column's distinct types. Names are matched in any letter case, and keep their first spelling."""
    spellings: dict[str, str] = {}
    found: dict[str, list[pa.DataType]] = {}
    previous = None
    for schema in schemas:
        if previous is not None and schema.equals(previous):
            continue
        previous = schema
        for field in schema:
            seen = found.setdefault(spellings.setdefault(field.name.lower(), field.name), [])
            if not types.is_null(field.type) and _plain(field.type) not in seen:
                seen.append(_plain(field.type))
    return found


def unify(name: str, kinds: Sequence[pa.DataType]) -> pa.DataType:
    """The narrowest type that holds all of `kinds`; text when they have nothing else in common.

    >>> str(unify("a", [pa.int32(), pa.float64()])), str(unify("a", [pa.date32(), TEXT]))
    ('double', 'string')
    """
    if len(kinds) <= 1:
        return kinds[0] if kinds else pa.null()
    if any(map(types.is_timestamp, kinds)):
        kinds = [pa.timestamp("ms") if types.is_date(kind) else kind for kind in kinds]
    try:
        common = pa.unify_schemas([pa.schema([(name, kind)]) for kind in kinds], promote_options="permissive")[0].type
    except pa.ArrowException:
        if any(map(types.is_nested, kinds)):
            raise clash(name, kinds) from None
        return TEXT
    if types.is_decimal128(common):
        return pa.decimal128(38, common.scale)
    return TEXT if TEXT in kinds else common


def clash(name: str, kinds: Sequence[pa.DataType]) -> ToolError:
    return ToolError(
        f"The column {name} is {' and '.join(map(sql_type, kinds))} in different files, which cannot be combined. "
        "Leave it out of the query, or filter to partitions that agree."
    )


def conform(values: pa.Array, field: pa.Field) -> pa.Array:
    """`values` as the field's type, or `Misfit` if that would change any of them."""
    if values.type == field.type:
        return values
    try:
        converted = values.cast(field.type)
        # "007" casts to 7 without complaint.
        respelled = _plain(values.type) == TEXT and types.is_integer(field.type)
        if respelled and pc.any(pc.not_equal(converted.cast(TEXT), values.cast(TEXT))).as_py():
            raise Misfit(field.name)
    except pa.ArrowException:
        raise Misfit(field.name) from None
    return converted


def key_type(values: Collection[Key]) -> pa.DataType:
    kind = next((type(value) for value in values if value is not None), str)
    return {int: pa.int64(), dt.date: pa.date32(), str: TEXT}[kind]


def sql_type(kind: pa.DataType) -> str:
    """The type that DuckDB gives such a Parquet column.

    >>> sql_type(pa.list_(pa.decimal128(9, 2)))
    'DECIMAL(9,2)[]'
    """
    if types.is_decimal(kind):
        return f"DECIMAL({kind.precision},{kind.scale})"
    if types.is_timestamp(kind):
        return "TIMESTAMP WITH TIME ZONE" if kind.tz else "TIMESTAMP"
    if types.is_map(kind):
        return f"MAP({sql_type(kind.key_type)}, {sql_type(kind.item_type)})"
    if types.is_struct(kind):
        return f"STRUCT({', '.join(f'{field.name} {sql_type(field.type)}' for field in kind)})"
    if types.is_nested(kind):
        return f"{sql_type(kind.value_type)}[]"
    return _SQL_TYPES.get(str(kind).partition("[")[0], "VARCHAR")


def pack(schema: pa.Schema) -> str:
    return base64.b64encode(schema.serialize()).decode()


def unpack(text: str) -> pa.Schema:
    return pa.ipc.read_schema(pa.py_buffer(base64.b64decode(text)))


def _plain(kind: pa.DataType) -> pa.DataType:
    """Without the differences that only concern Arrow's layout in memory."""
    if types.is_dictionary(kind):
        return _plain(kind.value_type)
    if types.is_large_string(kind) or types.is_string_view(kind):
        return TEXT
    if types.is_large_binary(kind) or types.is_binary_view(kind):
        return pa.binary()
    return pa.date32() if types.is_date(kind) else kind
