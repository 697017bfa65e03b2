"""A program that oversteps fails alone. Every file, listener and process that it reaches for is the test's own."""

import asyncio
import os
import socket
import subprocess
import sys

import pytest

from analyst.tools.errors import ToolError
from analyst.tools.sql import run_query
from analyst.tools.workers import Workers
from analyst.tools.workers.kernel import Kernel
from analyst.tools.workers.limits import MAX_THREADS
from tests.support.parquet import write_tables


@pytest.fixture(scope="module")
async def small():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SOME_KEY", "not-for-programs")
        workers = Workers(memory_mb=128)
        workers.start("science")
    yield workers
    await workers.aclose()


@pytest.fixture
def fails_alone(program, small):
    async def check(code, cause, **options):
        failure, sibling = await asyncio.gather(
            program(f"import os, socket\n{code}\nresult = 'got through'", workers=small, **options),
            program("result = len(table('orders'))", workers=small),
            return_exceptions=True,
        )
        assert isinstance(failure, ToolError), failure
        assert cause in str(failure)
        assert sibling.value == 4

    return check


@pytest.mark.parametrize(
    "code",
    [
        "open(path).read()",
        "os.listdir(os.path.dirname(path))",
        "os.listdir('..')",
        "open(path, 'w')",
        "open(path + '.new', 'w')",
        "os.remove(path)",
        "os.chmod(path, 0o777)",
        "os.truncate(path, 0)",
        "os.symlink(path, 'result.parquet')",
        "os.link(path, 'result.parquet')",
        "os.mkfifo('result.parquet')",
    ],
)
async def test_files_outside_the_run(fails_alone, tmp_path, code):
    outside = tmp_path / "outside.txt"
    outside.write_text("private")
    before = outside.stat()
    await fails_alone(f"path = {str(outside)!r}\n{code}", "PermissionError")
    assert outside.stat() == before
    assert sorted(path.name for path in tmp_path.iterdir()) == ["outside.txt", "run"]


@pytest.mark.parametrize(
    "code", ["open(path, 'r+b')", "os.open(path, os.O_RDONLY | os.O_TRUNC)", "os.rename(path, 'mine')"]
)
async def test_altering_a_table(fails_alone, shop_tables, code):
    before = shop_tables["orders"].read_bytes()
    await fails_alone(f"path = {str(shop_tables['orders'])!r}\n{code}", "Error")
    assert shop_tables["orders"].read_bytes() == before


@pytest.mark.parametrize(
    ("family", "kind"),
    [(socket.AF_INET, socket.SOCK_STREAM), (socket.AF_INET, socket.SOCK_DGRAM), (socket.AF_UNIX, socket.SOCK_STREAM)],
    ids=["tcp", "udp", "unix"],
)
async def test_sockets(fails_alone, tmp_path_factory, family, kind):
    with socket.socket(family, kind) as listener:
        listener.bind(("127.0.0.1", 0) if family == socket.AF_INET else str(tmp_path_factory.mktemp("u") / "s"))
        listener.setblocking(False)
        if kind == socket.SOCK_STREAM:
            listener.listen()
        code = f"s = socket.socket({int(family)}, {int(kind)})\ns.connect({listener.getsockname()!r})\ns.send(b'x')"
        await fails_alone(code, "PermissionError")
        with pytest.raises(BlockingIOError):
            listener.accept() if kind == socket.SOCK_STREAM else listener.recv(1)


async def test_the_environment(fails_alone):
    await fails_alone("os.environ['SOME_KEY']", "KeyError")
    await fails_alone("os.environ['PATH']", "KeyError")
    await fails_alone(f"open('/proc/{os.getpid()}/environ').read()", "PermissionError")


async def test_other_processes(fails_alone):
    with subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as other:
        await fails_alone(f"os.kill({other.pid}, 9)", "PermissionError")
        await fails_alone(
            f"import resource\nresource.prlimit({other.pid}, resource.RLIMIT_CPU, (0, 0))", "PermissionError"
        )
        other.communicate(b"\n")
    assert other.returncode == 0


@pytest.mark.parametrize(
    "code",
    ["os.fork() or os._exit(0)", "import subprocess\nsubprocess.run(['/bin/true'])", "os.execv('/bin/true', ['true'])"],
)
async def test_starting_a_process(fails_alone, code):
    await fails_alone(code, "PermissionError")


async def test_too_many_threads(fails_alone):
    code = f"""
import threading, time
threading.stack_size(1 << 18)
for _ in range({2 * MAX_THREADS}):
    threading.Thread(target=time.sleep, args=[20]).start()
time.sleep(20)"""
    await fails_alone(code, "threads")


async def test_an_endless_loop(fails_alone):
    await fails_alone("while True: pass", "timed out", timeout=0.5)


@pytest.mark.parametrize("code", ["held = b'x' * (300 << 20)\nimport time\ntime.sleep(20)", "np.empty(1 << 37)"])
async def test_too_much_memory(fails_alone, code):
    await fails_alone(code, "more than 128 MB of memory")


async def test_memory_that_limits_do_not_count(fails_alone):
    await fails_alone("import mmap\nmmap.mmap(-1, 4096)", "PermissionError")
    await fails_alone("os.memfd_create('m')", "PermissionError")


async def test_too_much_disk(fails_alone, monkeypatch):
    monkeypatch.setattr("analyst.tools.workers.client._PROGRAM_DISK_MB", 2)
    await fails_alone("open('big', 'wb').truncate(3 << 20)", "File too large")
    many = "for n in range(8): open(str(n), 'wb').write(bytes(1 << 20))\nimport time\ntime.sleep(20)"
    await fails_alone(many, "wrote more than 2 MB")


async def test_too_much_output(program):
    assert (await program("print('x' * 10**7)\nresult = 1")).value == 1
    with pytest.raises(ToolError, match="larger than 16 MB"):
        await program("result = 'x' * 10**7")


@pytest.mark.parametrize(
    "reply",
    [
        b"not json",
        b'{"value": {"$type": "pickle", "is": ""}}',
        b'{"value": {"kind": "image", "png": "AAAA"}}',
        b'{"value": {"kind": "table", "frame": {"columns": ["a"], "rows": 1, "head": [[1]]}}}',
    ],
)
async def test_a_malformed_reply(fails_alone, reply):
    await fails_alone(f"os.write(3, {reply!r} + b'\\n')\nos._exit(0)", "could not be read")


async def test_a_table_that_is_too_large_is_never_sampled(program, small, tmp_path):
    tables = write_tables(tmp_path, big="SELECT range AS n, repeat('x', 200) AS filler FROM range(400000)")
    with pytest.raises(ToolError, match="aggregate in SQL first"):
        await program("result = len(table('big'))", workers=small, tables=tables)
    assert (await program("result = len(table('big', ['n']))", workers=small, tables=tables)).value == 400_000


async def test_without_a_sandbox_programs_are_refused_and_sql_still_runs(program, shop_tables, tmp_path, monkeypatch):
    monkeypatch.setattr("analyst.tools.workers.kernel.probe", lambda: Kernel(landlock=0, seccomp=False))
    careful, trusting = Workers(), Workers(unconfined_python=True)
    try:
        with pytest.raises(ToolError, match=r"no Landlock or seccomp.*ANALYST_UNCONFINED_PYTHON"):
            await program("result = 1", workers=careful)
        assert (await run_query(careful, "SELECT count(*) FROM orders", shop_tables, tmp_path, timeout=30)).plain() == 4
        with pytest.raises(ToolError, match="cannot open files"):
            await run_query(careful, f"FROM read_text('{__file__}')", {}, tmp_path, timeout=30)
        assert trusting.sandbox_problem() is None
        assert (await program("result = len(table('orders'))", workers=trusting)).value == 4
    finally:
        await careful.aclose()
        await trusting.aclose()


async def test_too_many_files(fails_alone):
    # Some file systems report a folder's size as 20 bytes a name, whatever its length.
    code = "for n in range(120_000): open(f'{n:0>250}', 'w').close()\nimport time\ntime.sleep(20)"
    await fails_alone(code, "too many files")
