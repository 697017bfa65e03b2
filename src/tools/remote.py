"""Running the code that reads lakes and databases in a process that can be stopped and whose memory is bounded.

The child stops when its input closes. That is how it is cancelled, and it also ends a child whose parent died.
"""

import asyncio
import importlib
import json
import os
import pickle
import sys
import threading
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from typing import Any, NoReturn

from pydantic_core import to_jsonable_python

from analyst.tools.errors import ToolError

on_stop: list[Callable[[], object]] = []
"""In the child: what to do before a forced exit."""

_GRACE_SECONDS = 3
_AT_ONCE = 4
# Arrow's own allocator keeps memory for each of a scan's many threads: five times the peak, and no faster.
_TUNING = {"ARROW_DEFAULT_MEMORY_POOL": "system", "MALLOC_ARENA_MAX": "8", "OPENBLAS_NUM_THREADS": "1"}
_PASSED_ON = ("PATH", "PYTHONPATH", "LANG", "LC_ALL", "TMPDIR", "SSL_CERT_FILE", "SSL_CERT_DIR", "LD_LIBRARY_PATH")


class Children:
    def __init__(self, memory_mb: int) -> None:
        self._memory_mb = memory_mb
        self._turns = asyncio.Semaphore(_AT_ONCE)
        self._reapers: set[asyncio.Task[None]] = set()

    async def call(self, target: str, *arguments: Any, variables: tuple[str, ...] = ()) -> Any:
        """The JSON form of `module:function(*arguments)`. `variables` are prefixes of the environment it may see."""
        async with self._turns:
            return await self._call(target, arguments, variables)

    async def _call(self, target: str, arguments: tuple[Any, ...], variables: tuple[str, ...]) -> Any:
        environment = {
            name: text for name, text in os.environ.items() if name in _PASSED_ON or name.startswith(variables)
        }
        if "AWS_" not in variables:
            environment["AWS_EC2_METADATA_DISABLED"] = "true"
        child = await asyncio.create_subprocess_exec(
            *(sys.executable, "-P", "-c", f"from {__name__} import serve; serve({self._memory_mb})"),
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.DEVNULL,
            env=environment | _TUNING,
            start_new_session=True,  # Ctrl-C goes to the parent, which then stops the child in good order
        )
        assert child.stdin and child.stdout
        try:
            child.stdin.write(pickle.dumps((target, arguments)))
            output = await child.stdout.read()
        finally:
            child.stdin.close()
            reaper = asyncio.create_task(_reap(child))
            self._reapers.add(reaper)
            reaper.add_done_callback(self._reapers.discard)
        try:
            reply = json.loads(output)
        except ValueError:
            raise ToolError(f"The process that reads remote data crashed (exit status {await child.wait()}).") from None
        if "error" in reply:
            raise ToolError(reply["error"])
        return reply["value"]

    async def aclose(self) -> None:
        await asyncio.gather(*self._reapers)


@asynccontextmanager
async def within(seconds: float, what: str, advice: str) -> AsyncIterator[None]:
    try:
        async with asyncio.timeout(seconds):
            yield
    except TimeoutError:
        raise ToolError(f"{what} within {seconds:.3g} seconds. {advice}") from None


async def _reap(child: asyncio.subprocess.Process) -> None:
    try:
        with suppress(TimeoutError):
            await asyncio.wait_for(child.wait(), _GRACE_SECONDS)
    finally:
        if child.returncode is None:
            with suppress(ProcessLookupError):
                child.kill()
    await child.wait()


class _WithoutPandas:
    """pyarrow imports pandas if it can, which takes longer than a small scan. A scan never leaves Arrow."""

    def find_spec(self, name: str, path: object = None, target: object = None) -> None:
        if name == "pandas":
            raise ModuleNotFoundError(name=name)


def serve(memory_mb: int) -> NoReturn:
    """The child's whole life."""
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    leaving = threading.Lock()

    def leave(reply: dict[str, Any]) -> NoReturn:
        leaving.acquire()
        with suppress(OSError):
            replies.write(json.dumps(reply))
            replies.close()
        for action in on_stop:
            with suppress(Exception):
                action()
        os._exit(0)  # a normal exit would wait for requests in flight

    def watch_input() -> None:
        os.read(0, 1)
        leave({"error": "Stopped."})

    def watch_memory() -> None:
        # An address-space limit would count the stacks and arenas of a hundred idle threads.
        while _resident_mb() <= memory_mb:
            time.sleep(0.05)
        leave({"error": f"Reading the remote data took more than {memory_mb} MB of memory. Ask for less of it."})

    target, arguments = pickle.load(sys.stdin.buffer)
    for watch in (watch_input, watch_memory):
        threading.Thread(target=watch, daemon=True).start()
    module, _, function = target.partition(":")
    if module == "analyst.tools.lake.scan":
        sys.meta_path.insert(0, _WithoutPandas())
    try:
        leave({"value": to_jsonable_python(getattr(importlib.import_module(module), function)(*arguments))})
    except ToolError as error:
        leave({"error": str(error)})
    except Exception as error:
        leave({"error": f"Reading the remote data failed: {type(error).__name__}: {str(error)[:500]}"})


def _resident_mb() -> float:
    if sys.platform == "linux":  # where getrusage starts from the parent's peak
        with open("/proc/self/statm") as pages:  # noqa: PTH123
            return int(pages.read().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 2**20
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
