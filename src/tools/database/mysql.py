"""MySQL and MariaDB, through PyMySQL. Text is handled as UTF-8 bytes, since collations ignore case and end spaces."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from itertools import groupby
from typing import Any

import pymysql
from pymysql.converters import encoders
from pymysql.cursors import SSCursor

from analyst.tools.database.connection import CONNECT_SECONDS, Cause, failure
from analyst.tools.database.rendering import OPERATIONS
from analyst.tools.database.scans import Field, ForeignKey, Relation
from analyst.tools.database.urls import Address
from analyst.tools.errors import ToolError

_AS_BYTES = "CAST(CONVERT({0} USING utf8mb4) AS BINARY)"
_REAL_DATE = "IF(month({0}) = 0 OR dayofmonth({0}) = 0, NULL, {0})"
_OPERATIONS = OPERATIONS | {
    "//": "({0} DIV {1})",
    "whole": "CAST({0} AS DECIMAL(38, 0))",  # an unsigned number may not go below zero
    "double": "({0} + 0e0)",
    "bytes": "{0}",
    "hash": "sha2({0}, 256)",
    "days": "datediff({0}, {1})",
    **{part: f"{part}({{0}})" for part in ("year", "quarter", "month", "day", "hour")},
    "year_start": "CAST(date_format({0}, '%Y-01-01') AS date)",
    "quarter_start": "CAST(concat(date_format({0}, '%Y-'), 3 * quarter({0}) - 2, '-01') AS date)",
    "month_start": "CAST(date_format({0}, '%Y-%m-01') AS date)",
    **{codes: _AS_BYTES.format(f"date_format({{0}}, '{codes}')") for codes in ("%Y", "%Y-%m", "%Y-%m-%d")},
}
_TIMES = {"date": "DATE", "datetime": "TIMESTAMP", "timestamp": "TIMESTAMP WITH TIME ZONE"}
_SETTINGS = "SET time_zone = '+00:00', sql_mode = '', sql_select_limit = 18446744073709551615, max_sort_length = 1024"
_RELATIONS = """
    SELECT table_schema, table_name, table_type, table_rows, table_comment FROM information_schema.tables
    WHERE table_schema = database() AND table_type <> 'SEQUENCE' ORDER BY table_name
"""
_COLUMNS = """
    SELECT table_name, column_name, data_type, column_type, numeric_precision, numeric_scale,
        character_maximum_length, collation_name, is_nullable, column_comment
    FROM information_schema.columns WHERE table_schema = database() ORDER BY ordinal_position
"""
_KEYS = """
    SELECT table_name, constraint_name, referenced_table_schema, referenced_table_name, column_name,
        referenced_column_name
    FROM information_schema.key_column_usage WHERE table_schema = database()
    ORDER BY table_name, constraint_name, referenced_table_name, ordinal_position
"""
_CAUSES: dict[int, Cause] = {
    **dict.fromkeys((1045, 1698), "login"),
    **dict.fromkeys((2002, 2003, 2005), "unreachable"),
    **dict.fromkeys((1044, 1049, 1130, 2026, 3159), "refused"),
    **dict.fromkeys((1142, 1143, 1356), "rights"),
    **dict.fromkeys((1053, 1927, 2006, 2013), "dropped"),
    **dict.fromkeys((1205, 1317, 1969, 3024), "timeout"),
    1792: "write",
}
_SSL_MODES: dict[str, dict[str, Any]] = {
    "disabled": {"ssl_disabled": True},
    "preferred": {},
    "required": {"ssl": {"verify_mode": False}},
    "verify_ca": {"ssl_verify_cert": True},
    "verify_identity": {"ssl_verify_cert": True, "ssl_verify_identity": True},
}


class MySQL:
    operations: Mapping[str, str] = _OPERATIONS

    def __init__(self, address: Address, seconds: float) -> None:
        if not address.database:
            raise ToolError("The URL names no database. Write it as mysql://user:password@host:port/database.")
        self._address = address
        with self._explained():
            self._connection = self._connect(min(CONNECT_SECONDS, seconds / 2))
            self._mariadb = "MariaDB" in self._rows("SELECT version()")[0][0]
            # Without this, MariaDB joins on a column that has no index by comparing every pair of rows.
            self._rows(_SETTINGS + ", join_cache_level = 4" * self._mariadb)
            self._limit(seconds)
            self._rows("SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
            self._rows("START TRANSACTION READ ONLY")

    def quote(self, name: str) -> str:
        return "`" + name.replace("`", "``") + "`"

    def text(self, value: str) -> str:
        return f"_binary X'{value.encode().hex()}'"

    def sample_clause(self, relation: Relation, rows: int) -> str:
        return ""

    def relations(self) -> list[Relation]:
        with self._explained():
            tables, columns, keys = map(self._rows, (_RELATIONS, _COLUMNS, _KEYS))
        found = {
            name: Relation(schema, name, int(rows or 0) or None, "" if kind == "VIEW" else comment, kind == "VIEW")
            for schema, name, kind, rows, comment in tables
        }
        for table, *stored, nullable, comment in columns:
            if table in found:
                field = _field(*stored)
                nulls = nullable == "YES" or field.read == _REAL_DATE
                found[table].fields.append(replace(field, nullable=nulls, comment=comment))
        for (table, constraint, schema, other), group in groupby(keys, key=lambda row: row[:4]):
            names, to = map(list, zip(*(row[4:] for row in group), strict=True))
            if table in found and other:
                found[table].foreign_keys.append(ForeignKey(names, schema, other, to))
            elif table in found and constraint == "PRIMARY":
                found[table].primary_key = names
        return list(found.values())

    def lines(self, sql: str, seconds: float) -> Iterator[bytes]:
        with self._explained():
            self._limit(seconds)
            cursor = self._connection.cursor(SSCursor)
            cursor.execute(sql)
            for row in cursor:
                yield b",".join([b"" if cell is None else b'"%b"' % cell.replace(b'"', b'""') for cell in row]) + b"\n"

    def cancel(self) -> None:
        with self._connect(2) as other:
            other.query(f"KILL {self._connection.thread_id():d}")  # type: ignore[no-untyped-call]

    def close(self) -> None:
        if self._connection.open:
            self._connection.close()

    def _connect(self, seconds: float) -> "pymysql.Connection[Any]":
        address = self._address
        options = {key.replace("-", "_").replace("sslmode", "ssl_mode"): text for key, text in address.options.items()}
        options.pop("charset", None)
        mode = options.pop("ssl_mode", "verify_ca" if "ssl_ca" in options else "preferred").lower()
        if mode not in _SSL_MODES or options.keys() - {"unix_socket", "ssl_ca", "ssl_cert", "ssl_key"}:
            raise ToolError(
                f"The URL of {address} has an option that is not known. The options are unix_socket, ssl_ca, ssl_cert, "
                f"ssl_key and ssl_mode ({', '.join(_SSL_MODES)})."
            )
        # With no decoders among the conversions, every cell stays the text that the server sent.
        settings: dict[str, Any] = {"conv": encoders, **options, **_SSL_MODES[mode]}
        connection: pymysql.Connection[Any] = pymysql.connect(
            host=address.host,
            port=address.port,
            user=address.user,
            password=address.password.encode(),
            database=address.database,
            connect_timeout=max(seconds, 1),
            use_unicode=False,
            **settings,
        )
        return connection

    def _limit(self, seconds: float) -> None:
        seconds = min(max(seconds, 0.001), 86_400)
        limit = f"max_statement_time = {seconds:.3f}" if self._mariadb else f"max_execution_time = {seconds * 1000:.0f}"
        self._rows(f"SET {limit}, lock_wait_timeout = {seconds + 1:.0f}")

    def _rows(self, sql: str) -> list[list[Any]]:
        with self._connection.cursor() as cursor:
            cursor.execute(sql)
            return [[None if cell is None else cell.decode() for cell in row] for row in cursor]

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except pymysql.Error as error:
            raise failure(_CAUSES.get(error.args[0], "other"), self._address, error.args[-1]) from None


def _field(name: str, stored: str, declared: str, precision: str, scale: str, length: str, collation: str) -> Field:
    match stored:
        case "tinyint" | "smallint" | "mediumint" | "int" | "bigint":
            return Field(name, "UBIGINT" if stored == "bigint" and "unsigned" in declared else "BIGINT")
        case "bit" | "year":
            return Field(name, "BIGINT", "({0} + 0)")
        case "decimal":
            wide = int(precision) > 38
            return Field(name, "DECIMAL(38,2)" if wide else f"DECIMAL({precision},{scale})", any_scale=wide)
        case "double":
            return Field(name, "DOUBLE")
        case "float":  # as it prints: 0.1, not 0.10000000149
            return Field(name, "DOUBLE", "(CAST({0} AS char) + 0e0)")
        case _ if stored in _TIMES:
            return Field(name, _TIMES[stored], _REAL_DATE, family="date")
        case "time":
            return Field(name, "TIME")
        case "char" | "varchar":
            return Field(name, "VARCHAR", _AS_BYTES, family=collation, long=int(length) > 255)
        case _:
            is_text = collation or stored in ("json", "uuid", "inet4", "inet6")
            return Field(name, "VARCHAR", _AS_BYTES if is_text else _AS_BYTES.format("hex({0})"), long=stored != "enum")
