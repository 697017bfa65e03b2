"""Starts a fork server as a new program, so that it holds none of this process's memory, keys or environment."""

import contextlib
import json
import os
import signal
import socket
import subprocess
import sys
from pathlib import Path

from analyst.tools.workers.kernel import Kernel
from analyst.tools.workers.messages import Pool

_BOOTSTRAP = (
    "import json, sys; sys.path[:], *arguments = json.loads(sys.argv.pop());"
    "from analyst.tools.workers.server import main; main(*arguments)"
)

_ENVIRONMENT = {
    "TZ": "UTC",
    "MPLBACKEND": "agg",
    # A thread in the server would make forking unsafe, and a child may start no process.
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "VECLIB_MAXIMUM_THREADS": "1",
    "JE_ARROW_MALLOC_CONF": "background_thread:false",
    "JOBLIB_MULTIPROCESSING": "0",
    # Arrow's own allocator reserves gigabytes, which would count against the data limit.
    "ARROW_DEFAULT_MEMORY_POOL": "system",
    # macOS otherwise aborts a forked child the first time that it touches a system framework.
    "OBJC_DISABLE_INITIALIZE_FORK_SAFETY": "YES",
}


def _environment() -> dict[str, str]:
    cache = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"))  # noqa: PTH111 (never raises)
    loader = {name: os.environ[name] for name in ("LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH") if name in os.environ}
    # matplotlib keeps its list of fonts here. The user's own folder would bring their styles into every chart.
    return {**_ENVIRONMENT, **loader, "MPLCONFIGDIR": str(cache / "analyst" / "matplotlib")}


class ServerProcess:
    def __init__(self, pool: Pool, kernel: Kernel) -> None:
        self.control, theirs = socket.socketpair()
        self.control.setblocking(False)
        search_path = [path for path in sys.path if Path(path).is_absolute()] + [str(Path(__file__).parents[3])]
        with theirs:
            arguments = json.dumps([search_path, theirs.fileno(), pool, kernel])
            self._process = subprocess.Popen(
                [sys.executable, "-I", "-X", "utf8", "-c", _BOOTSTRAP, arguments],
                env=_environment(),
                cwd="/",
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                start_new_session=True,
            )

    def stop(self) -> None:
        """Kill the server and its children. It is reaped only here, so its id cannot be another process's yet."""
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()
        self.control.close()
