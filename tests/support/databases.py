"""Databases of a test's own, on the servers that `.ci/servers` starts, and a small shop to put in them."""

import os
from contextlib import contextmanager
from dataclasses import dataclass
from uuid import uuid4

import duckdb
import psycopg
import pymysql

from analyst.tools.database.urls import parse
from tests.support.needs import need

SERVERS = ("postgres", "mariadb")
PASSWORD = "test-secret"

# Each table's rows, and each column's type in PostgreSQL and in MariaDB. Labels differ by case, accent and end space.
SHOP = {
    "customers": (
        """SELECT i AS id, 'Customer ' || i AS name,
            ['North', 'north', 'North ', 'Süd', 'Sud', '', NULL][i % 7 + 1] AS region,
            DATE '2023-01-01' + (i * 11)::INTEGER AS joined FROM range(1, 61) t(i)""",
        "id int PRIMARY KEY, name text, region varchar(20), joined date",
        "id int PRIMARY KEY, name text, region varchar(20) CHARACTER SET latin1, joined date",
    ),
    "orders": (
        """SELECT i AS id, nullif(i * 7 % 56, 0) AS customer_id,
            ['paid', 'Paid', 'returned', 'open', NULL][i * i % 13 % 5 + 1] AS status,
            nullif(i * 13 % 400 - 20, 7) * 80 AS quantity, (nullif(i * 37 % 9001, 37) * 0.01)::DECIMAL(10, 2) AS price,
            (i % 17 * 0.125)::DECIMAL(38, 3) AS fee, (i % 23 / 10)::DOUBLE AS weight, i % 3 = 0 AS gift,
            DATE '2024-01-01' + nullif(i % 500, 9)::INTEGER AS day,
            (TIMESTAMP '2024-01-31 20:00:00.25' + to_minutes(i * 47))::TIMESTAMPTZ AS placed,
            ['a "b", c', e'two\\nlines\\r\\n', 'it''s 5% \\ off', '😀', repeat('x', 1500) || i % 3, NULL]
                [i % 6 + 1] AS note
            FROM range(1, 3001) t(i)""",
        """id int PRIMARY KEY, customer_id int REFERENCES customers (id), status varchar(10), quantity smallint,
            price numeric(10, 2), fee numeric, weight real, gift boolean, day date, placed timestamptz, note text""",
        """id int unsigned PRIMARY KEY, customer_id int, status varchar(10), quantity smallint, price decimal(10, 2),
            fee decimal(38, 3), weight float, gift boolean, day date, placed timestamp(2) NULL, note text,
            FOREIGN KEY (customer_id) REFERENCES customers (id)""",
    ),
}
_TARGETS = "FROM (VALUES ('paid', 100, 1), ('paid', 150, 2), ('open', 50, 3), ('lost', 1, 99)) t(status, target, who)"


@dataclass
class Database:
    url: str
    cursor: object

    @property
    def postgres(self):
        return self.url.startswith("postgres")

    def run(self, *statements):
        for statement in statements:
            self.cursor.execute(statement)
        return list(self.cursor.fetchall()) if self.cursor.description else None

    def running(self):
        """The ids of other sessions on this database that are reading the view `slow`."""
        if self.postgres:
            sessions = "SELECT pid, query FROM pg_stat_activity WHERE state = 'active' AND datname = current_database()"
        else:
            sessions = "SELECT id, info FROM information_schema.processlist WHERE db = database()"
        return [session for session, statement in self.run(sessions) if "slow" in (statement or "")]


@contextmanager
def _connected(url):
    address = parse(url)
    login = {"host": address.host, "port": address.port, "user": address.user, "password": address.password}
    if address.postgres:
        connection = psycopg.connect(**login, dbname=address.database, autocommit=True)
    else:
        connection = pymysql.connect(
            **login, database=address.database, init_command="SET time_zone = '+00:00'", autocommit=True
        )
    with connection:
        yield Database(url, connection.cursor())


@contextmanager
def new_database(server):
    """An empty database, reached as a superuser."""
    url = os.environ.get(f"ANALYST_TEST_{server.upper()}")
    need(url, f"there is no {server} server: run this under `.ci/servers {server} --`")
    name = f"test_{uuid4().hex[:8]}"
    with _connected(url) as owner:
        owner.run(f"CREATE DATABASE {name}" + ("" if owner.postgres else " CHARACTER SET utf8mb4"))
        try:
            with _connected(f"{url.rpartition('/')[0]}/{name}") as database:
                yield database
        finally:
            owner.run(f"DROP DATABASE {name}" + " WITH (FORCE)" * owner.postgres)


def fill_shop(database, folder):
    """Puts the shop in the database. Returns the same rows as Parquet files, with `targets`, which is only a file."""
    local = duckdb.connect()
    local.execute(f"SET TimeZone = 'UTC'; COPY ({_TARGETS}) TO '{folder}/targets.parquet'")
    for name, (rows, postgres, mariadb) in SHOP.items():
        if name == "orders" and not database.postgres:
            rows = f"SELECT * REPLACE (gift::BIGINT AS gift) FROM ({rows})"
        local.execute(f"COPY ({rows}) TO '{folder}/{name}.parquet'")
        offset = "" if database.postgres else "+00"  # MariaDB reads none, and its session is in UTC
        cells = local.execute(f"SELECT replace(COLUMNS(*)::VARCHAR, '{offset}', '') FROM ({rows})").fetchall()
        database.run(f"CREATE TABLE {name} ({postgres if database.postgres else mariadb})")
        database.cursor.executemany(f"INSERT INTO {name} VALUES ({', '.join(['%s'] * len(cells[0]))})", cells)
    return {name: folder / f"{name}.parquet" for name in (*SHOP, "targets")}
