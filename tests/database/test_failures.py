"""Nothing is written, nothing is left running, and each failure names its cause without the password."""

import asyncio
import socket
from uuid import uuid4

import pytest

from analyst.tools.errors import ToolError
from analyst.tools.profile.lines import size
from tests.support.databases import PASSWORD

pytestmark = pytest.mark.slow


async def cause(call):
    with pytest.raises(ToolError) as caught:
        await call
    assert PASSWORD not in str(caught.value)
    return str(caught.value)


async def until(condition):
    async with asyncio.timeout(30):
        while not (found := condition()):
            await asyncio.sleep(0.05)
    return found


async def test_a_database_that_does_not_open_says_why(database, databases):
    server, _, name = database.url.rpartition("/")
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        for url, said in {
            database.url.replace(PASSWORD, f"{PASSWORD}@/#2"): "user name or password for the database test_",
            f"{server.rpartition(':')[0]}:{closed.getsockname()[1]}/{name}": "No server could be reached",
            f"{server}/absent": "refused to open the database absent",
            f"{database.url}?colour=red": "option",
            database.url: "There is no table",
        }.items():
            assert said in await cause(databases.open(url, "shop", question="", timeout=60))


async def test_nothing_is_written_even_by_a_superuser(database, databases):
    body = "BEGIN INSERT INTO t VALUES (2); RETURN 1; END"
    database.run(
        "CREATE TABLE t (n int)",
        "INSERT INTO t VALUES (1)",
        "CREATE FUNCTION grow() RETURNS int " + (f"LANGUAGE plpgsql AS '{body}'" if database.postgres else body),
        "CREATE VIEW growing AS SELECT grow() AS n",
    )
    await databases.open(database.url, "shop", question="", timeout=60)
    for sql, said in {
        "DELETE FROM t": "read-only",
        "SELECT 1; DROP TABLE t": "read-only",
        "WITH gone AS (DELETE FROM t RETURNING *) SELECT * FROM t": "read-only",
        "SELECT n FROM growing": "read-only" if database.postgres else "no table",  # MariaDB will not even describe it
        "SELECT grow() FROM t": "grow does not exist",
        "SELECT m FROM t": "The columns are: t(n)",
    }.items():
        assert said in await cause(databases.query(sql, {}, timeout=60))
    assert database.run("SELECT n FROM t") == [(1,)]


async def test_a_table_without_rights(database, databases):
    user = f"reader_{uuid4().hex[:8]}"
    account = user if database.postgres else f"{user}@'127.0.0.1'"
    database.run(
        *(f"CREATE TABLE {table} (n int, pay int)" for table in ("shared", "private", "revoked")),
        f"CREATE USER {account} {'PASSWORD' if database.postgres else 'IDENTIFIED BY'} '{PASSWORD}'",
        f"GRANT SELECT (n) ON shared TO {account}",
        f"GRANT SELECT ON revoked TO {account}",
    )
    await databases.open(database.url.replace("owner", user), "shop", question="", timeout=60)
    database.run(f"REVOKE SELECT ON revoked FROM {account}")
    assert (await databases.query("FROM shared", {}, timeout=60)).frame.columns == ["n"]
    for table in ("private", "revoked"):
        assert "has no right to read" in await cause(databases.query(f"SELECT sum(n) FROM {table}", {}, timeout=60))


async def test_a_query_ends_on_the_server_however_it_ends_here(database, databases):
    sleep = "pg_sleep(100)::text" if database.postgres else "sleep(100)"
    database.run(f"CREATE VIEW slow AS SELECT {sleep} AS n")
    catalog = await databases.open(database.url, "shop", question="", timeout=60)
    assert size(catalog.table("slow")) == "rows not counted"
    assert "did not finish within 3 seconds" in await cause(databases.query("FROM slow", {}, timeout=3))
    await until(lambda: not database.running())

    query = asyncio.create_task(databases.query("FROM slow", {}, timeout=100))
    await until(database.running)
    query.cancel()
    await until(lambda: not database.running())

    query = asyncio.create_task(databases.query("FROM slow", {}, timeout=100))
    [session] = await until(database.running)
    database.run(f"SELECT pg_terminate_backend({session})" if database.postgres else f"KILL {session}")
    assert "was dropped" in await cause(query)
