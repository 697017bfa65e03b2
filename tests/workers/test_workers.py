import asyncio
import datetime as dt
import importlib.util
import os
import shutil
import subprocess
import sys
import tempfile
from decimal import Decimal
from pathlib import Path

import psutil
import pytest

from analyst import tools
from analyst.tools.errors import ToolError
from analyst.tools.workers import Workers, preload
from tests.support.needs import need

SLEEP = "import os, time\nopen(f'{os.getpid()}.pid', 'w').close()\ntime.sleep(30)"


@pytest.fixture(scope="module")
async def own():
    workers = Workers()
    yield workers
    await workers.aclose()


@pytest.fixture
def call(own, tmp_path):
    async def run(target, payload, timeout=30):
        return await own.call(target, payload, read=[], write=tmp_path, timeout=timeout)

    return run


async def until(condition):
    async with asyncio.timeout(20):
        while not (found := condition()):
            await asyncio.sleep(0.01)
    return found


async def sleepers(folder, count=1):
    await until(lambda: len(list(folder.glob("*.pid"))) >= count)
    return [psutil.Process(int(path.stem)) for path in folder.glob("*.pid")]


def is_dead(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


async def test_values_cross_both_ways(call):
    payload = {"paid": Decimal("1.50"), "on": dt.date(2024, 2, 29), "long": "é" * 10**6}
    assert await call("copy:copy", payload) == payload


@pytest.mark.parametrize(
    ("code", "words"),
    [
        ("from analyst.tools.errors import ToolError\nraise ToolError('As it is.')", r"^As it is\.$"),
        ("int('x')", "^ValueError: invalid literal"),
        ("import os\nos._exit(7)", "exited with status 7"),
        ("import os\nos.abort()", "crashed"),
    ],
)
async def test_a_failure_names_its_cause(call, code, words):
    with pytest.raises(ToolError, match=words):
        await call("builtins:exec", code)


async def test_cancelling_kills_and_reaps_the_child(call, tmp_path):
    task = asyncio.create_task(call("builtins:exec", SLEEP))
    (child,) = await sleepers(tmp_path)
    task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await task
    await until(lambda: not child.is_running())


async def test_stuck_calls_hold_up_no_other_and_share_no_descriptor(call, tmp_path):
    stuck = [asyncio.create_task(call("builtins:exec", SLEEP)) for _ in range(12)]
    children = await sleepers(tmp_path, 12)
    assert await call("builtins:abs", -1) == 1
    await until(lambda: {child.num_fds() for child in children} == {4})
    for task in stuck:
        task.cancel()
    await asyncio.wait(stuck)


async def test_more_calls_than_children_wait_their_turn(call):
    assert await asyncio.gather(*(call("builtins:abs", -n) for n in range(100))) == list(range(100))


async def test_a_killed_server_is_replaced_and_its_call_is_run_again(call, tmp_path):
    code = f"import os\nif not os.listdir(): exec({SLEEP!r})"
    task = asyncio.create_task(call("builtins:exec", code))
    (child,) = await sleepers(tmp_path)
    server = child.parent()
    server.kill()
    assert await task is None
    assert not server.is_running()
    await until(lambda: is_dead(child))


async def test_a_server_killed_while_idle_is_replaced(call):
    server = psutil.Process(await call("builtins:eval", "__import__('os').getppid()"))
    server.kill()
    await until(lambda: is_dead(server))
    assert await asyncio.gather(call("builtins:abs", -1), call("builtins:abs", -2)) == [1, 2]


async def test_a_killed_child_is_reported(call, tmp_path):
    task = asyncio.create_task(call("builtins:exec", SLEEP))
    (child,) = await sleepers(tmp_path)
    child.kill()
    with pytest.raises(ToolError, match="was killed"):
        await task


@pytest.mark.parametrize("pool", ["data", "science"])
async def test_a_server_has_one_thread(workers, tmp_path, pool):
    pid = await workers.call(
        "builtins:eval", "__import__('os').getppid()", read=[], write=tmp_path, timeout=60, pool=pool
    )
    assert psutil.Process(pid).num_threads() == 1


async def test_servers_and_children_die_with_their_caller(tmp_path):
    script = f"""
import asyncio, pathlib
from analyst.tools.workers import Workers
asyncio.run(Workers().call("builtins:exec", {SLEEP!r}, read=[], write=pathlib.Path.cwd(), timeout=30))"""
    with subprocess.Popen([sys.executable, "-c", script], cwd=tmp_path) as caller:
        (child,) = await sleepers(tmp_path)
        server = child.parent()
        caller.kill()
    await until(lambda: is_dead(child) and is_dead(server))


async def test_a_checkout_on_the_search_path_is_not_readable(call):
    with pytest.raises(ToolError, match="PermissionError"):
        await call("builtins:eval", f"open({__file__!r}).read()")


def test_the_import_is_light():
    script = "import sys, analyst.tools.workers, analyst.tools.sql, analyst.tools.sandbox; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert not {"pydantic", "duckdb", "pandas", "numpy", "pyarrow", "sqlglot"} & set(loaded)


UNPRIVILEGED = """
import asyncio, os, pathlib, analyst.tools.errors, analyst.tools.workers

async def main():
    workers, folder = analyst.tools.workers.Workers(), pathlib.Path("run")
    folder.mkdir()
    pathlib.Path("outside").write_text("private")
    print(os.getuid() != 0, workers.sandbox_problem())
    for code in ("open('mine', 'w')", "open('../outside')", "import socket; socket.socket()", "import os; os.fork()"):
        try:
            print(await workers.call("builtins:exec", code, read=[], write=folder, timeout=30, program=True))
        except analyst.tools.errors.ToolError as error:
            print(str(error).split(":")[0])
    await workers.aclose()

asyncio.run(main())
"""


def test_confinement_needs_no_root():
    nobody = {"user": 65534, "group": 65534, "extra_groups": []} if os.getuid() == 0 else {}
    # Root's own interpreter and checkout may be closed to other users.
    candidates = [Path(sys.executable).resolve(), Path(f"/usr/bin/python3.{sys.version_info.minor}")]
    usable = [path for path in candidates if subprocess.run(["test", "-x", path], **nobody).returncode == 0]
    need(usable, "no Python that an unprivileged user can run")
    with tempfile.TemporaryDirectory() as folder:
        shutil.copytree(Path(tools.__file__).parent, Path(folder, "analyst", "tools"))
        Path(folder).chmod(0o777)
        ran = subprocess.run(
            [usable[0], "-c", UNPRIVILEGED], cwd=folder, env={}, capture_output=True, text=True, **nobody
        )
    assert ran.stdout.split() == ["True", "None", "None", *["PermissionError"] * 3], ran.stderr


def test_every_preloaded_module_exists():
    for names in (*preload.AT_START.values(), *preload.WHEN_IDLE.values()):
        for name in names:
            module = name.partition(":")[0]
            assert importlib.util.find_spec(module if module.startswith("analyst.") else module.partition(".")[0]), name
