"""PostgreSQL, through psycopg."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import psycopg
from psycopg.sql import Literal

from analyst.tools.database.connection import CONNECT_SECONDS, Cause, failure
from analyst.tools.database.rendering import OPERATIONS
from analyst.tools.database.scans import Field, ForeignKey, Relation
from analyst.tools.database.urls import Address

_IF_FINITE = "CASE WHEN isfinite({{0}}) THEN {} ELSE {} END"
_OPERATIONS = OPERATIONS | {
    "//": "({0} / {1})",
    "whole": "CAST({0} AS bigint)",
    "double": "CAST({0} AS float8)",
    "bytes": "convert_to({0}, 'UTF8')",
    "round": "round(CAST({0} AS numeric), {1})",
    "days": "({0} - {1})",
    **{
        part: _IF_FINITE.format(f"CAST(date_part('{part}', {{0}}) AS bigint)", "NULL")
        for part in ("year", "quarter", "month", "day", "hour")
    },
    **{f"{part}_start": f"date_trunc('{part}', CAST({{0}} AS timestamp))" for part in ("year", "quarter", "month")},
    **{
        codes: _IF_FINITE.format(f"to_char(CAST({{0}} AS timestamp), '{picture}')", "CAST({0} AS text)")
        for codes, picture in (("%Y", "YYYY"), ("%Y-%m", "YYYY-MM"), ("%Y-%m-%d", "YYYY-MM-DD"))
    },
}
# LOCAL, so that nothing outlives the transaction behind a connection pool.
_BEGIN = """
    BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY;
    SET LOCAL TimeZone = 'UTC'; SET LOCAL DateStyle = 'ISO, YMD'; SET LOCAL IntervalStyle = 'postgres';
    SET LOCAL extra_float_digits = 3; SET LOCAL statement_timeout = {:d}
"""
_AS_TEXT = '(CAST({0} AS text) COLLATE "C")'
_TYPES = {
    **dict.fromkeys(("int2", "int4", "int8"), "BIGINT"),
    "float8": "DOUBLE",
    "bool": "BOOLEAN",
    "date": "DATE",
    "timestamp": "TIMESTAMP",
    "timestamptz": "TIMESTAMP WITH TIME ZONE",
}
_RELATIONS = """
    SELECT c.oid, n.nspname, c.relname, c.relkind IN ('v', 'f'), coalesce(obj_description(c.oid, 'pg_class'), ''),
        CASE WHEN c.relkind = 'p' THEN (SELECT sum(greatest(p.reltuples, pg_stat_get_live_tuples(p.oid))::float8)
                FROM pg_partition_tree(c.oid) t JOIN pg_class p ON p.oid = t.relid WHERE t.isleaf)
            WHEN c.reltuples > 0 THEN c.reltuples ELSE nullif(pg_stat_get_live_tuples(c.oid), 0) END::bigint
    FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
    WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f') AND NOT c.relispartition
        AND n.nspname !~ '^(pg_|information_schema$)'
        AND NOT EXISTS (SELECT FROM pg_depend WHERE classid = 'pg_class'::regclass AND objid = c.oid AND deptype = 'e')
    ORDER BY NOT pg_table_is_visible(c.oid), n.nspname, c.relname
"""
_COLUMNS = """
    SELECT a.attrelid, a.attname, coalesce(b.typname, t.typname), greatest(a.atttypmod, t.typtypmod),
        a.attcollation = 100, a.attnotnull, coalesce(col_description(a.attrelid, a.attnum), ''),
        has_column_privilege(a.attrelid, a.attnum, 'SELECT') AND has_schema_privilege(c.relnamespace, 'USAGE')
    FROM pg_attribute a JOIN pg_class c ON c.oid = a.attrelid JOIN pg_type t ON t.oid = a.atttypid
        LEFT JOIN pg_type b ON b.oid = t.typbasetype
    WHERE a.attrelid = ANY (%s::oid[]) AND a.attnum > 0 AND NOT a.attisdropped ORDER BY a.attrelid, a.attnum
"""
_NAMES = """ARRAY (SELECT attname::text FROM unnest({}) WITH ORDINALITY k (number, place)
    JOIN pg_attribute ON attrelid = {} AND attnum = number ORDER BY place)"""
_KEYS = f"""
    SELECT conrelid, {_NAMES.format("conkey", "conrelid")}, confrelid, {_NAMES.format("confkey", "confrelid")}
    FROM pg_constraint WHERE contype IN ('p', 'f') AND conrelid = ANY (%s::oid[]) ORDER BY conname
"""
_CAUSES: dict[str, Cause] = {"42501": "rights", "57014": "timeout", "25006": "write"}


class Postgres:
    operations: Mapping[str, str] = _OPERATIONS

    def __init__(self, address: Address, seconds: float) -> None:
        self._address = address
        settings: dict[str, Any] = {
            **{"host": address.host, "port": address.port, "dbname": address.database, "user": address.user},
            **{"password": address.password, "application_name": "analyst"},
            "connect_timeout": int(min(CONNECT_SECONDS, seconds / 2)) or 1,
            **address.options,
            "client_encoding": "UTF8",
        }
        try:
            self._connection = psycopg.connect(autocommit=True, prepare_threshold=None, **settings)
        except psycopg.Error as error:
            said = str(error).rpartition("FATAL:")[2]
            if "password" in said:
                raise failure("login", address, said) from None
            refused = "FATAL:" in str(error) or "SSL" in said or isinstance(error, psycopg.ProgrammingError)
            raise failure("refused" if refused else "unreachable", address, said.rpartition("failed:")[2]) from None
        with self._explained():
            self._connection.execute(_BEGIN.format(_milliseconds(seconds)))

    def quote(self, name: str) -> str:
        return '"' + name.replace('"', '""') + '"'

    def text(self, value: str) -> str:
        return f"CAST({Literal(value).as_string(self._connection)} AS text)"

    def sample_clause(self, relation: Relation, rows: int) -> str:
        if relation.view or not relation.rows or relation.rows < 2 * rows:
            return ""
        return f" TABLESAMPLE SYSTEM ({100 * rows / relation.rows:.8f}) REPEATABLE (0)"

    def relations(self) -> list[Relation]:
        with self._explained():
            found = {
                oid: Relation(schema, name, rows, comment, view)
                for oid, schema, name, view, comment, rows in self._connection.execute(_RELATIONS)
            }
            columns = self._connection.execute(_COLUMNS, [list(found)]).fetchall()
            keys = self._connection.execute(_KEYS, [list(found)]).fetchall()
        readable = {row[0] for row in columns if row[-1]}
        for oid, name, stored, modifier, default_collation, required, comment, granted in columns:
            found[oid].readable = oid in readable
            if granted or oid not in readable:
                field = _field(name, stored, modifier, default_collation)
                found[oid].fields.append(replace(field, nullable=not required, comment=comment))
        for oid, names, other, to in keys:
            if not other:
                found[oid].primary_key = names
            elif other in found:
                found[oid].foreign_keys.append(ForeignKey(names, found[other].schema, found[other].name, to))
        return list(found.values())

    def lines(self, sql: str, seconds: float) -> Iterator[bytes | memoryview]:
        # Unlike a cursor, COPY lets the server use its parallel plans.
        with self._explained(), self._connection.cursor() as cursor:
            cursor.execute(f"SET LOCAL statement_timeout = {_milliseconds(seconds):d}")
            with cursor.copy(f"COPY ({sql}) TO STDOUT (FORMAT csv)") as copy:
                yield from copy  # type: ignore[misc]

    def cancel(self) -> None:
        self._connection.cancel_safe(timeout=2)

    def close(self) -> None:
        self._connection.close()

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except psycopg.Error as error:
            state = error.sqlstate or "08"
            dropped = self._connection.broken or state.startswith(("08", "57P"))
            raise failure("dropped" if dropped else _CAUSES.get(state, "other"), self._address, error) from None


def _milliseconds(seconds: float) -> int:
    return max(1, min(int(seconds * 1000), 2**31 - 1))


def _field(name: str, stored: str, modifier: int, default_collation: bool) -> Field:
    precision, scale = divmod(modifier - 4, 65536)
    match stored:
        case _ if stored in _TYPES:
            return Field(name, _TYPES[stored])
        case "numeric" if 0 <= scale <= precision <= 38:
            return Field(name, f"DECIMAL({precision},{scale})")
        case "numeric" | "money":
            return Field(name, "DECIMAL(38,2)", "CAST({0} AS numeric)", any_scale=True)
        case "float4":  # as it prints: 0.1, not 0.10000000149
            return Field(name, "DOUBLE", "CAST(CAST({0} AS text) AS float8)")
        case "text" | "varchar" if default_collation:
            return Field(name, "VARCHAR")
        case "time":
            return Field(name, "TIME")
        case "interval":
            return Field(name, "INTERVAL", "replace(CAST({0} AS text), '+', '')")
        case _ if stored.startswith("_"):
            return Field(name, _TYPES.get(stored[1:], "VARCHAR") + "[]", "CAST(to_json({0}) AS text)")
        case _:
            return Field(name, "VARCHAR", _AS_TEXT, family="uuid" if stored == "uuid" else "")
