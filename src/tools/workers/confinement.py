"""Turns a freshly forked child into a confined one. Nothing here can be undone by the child."""

import contextlib
import ctypes
import functools
import math
import os
import resource
import signal
import site
import struct
import sys
import sysconfig
from pathlib import Path

from analyst.tools.workers import landlock, seccomp
from analyst.tools.workers.kernel import Kernel, invoke
from analyst.tools.workers.limits import CORES, MAX_CHILDREN, MAX_OPEN_FILES, MAX_THREADS, MB, Limits
from analyst.tools.workers.messages import Request
from analyst.tools.workers.watchdog import read_counters

_PR_SET_PDEATHSIG, _PR_SET_NO_NEW_PRIVS = 1, 38
_CAPABILITY_VERSION, _CAP_DAC_OVERRIDE = 0x20080522, 1 << 1
_STACK_MB = 8

_SYSTEM_PATHS = (
    *("/lib", "/lib64", "/usr/lib", "/usr/lib64", "/usr/local/lib", "/etc/ld.so.cache"),
    *("/usr/share/zoneinfo", "/usr/share/fonts", "/usr/local/share/fonts", "/dev/urandom"),
    # Libraries size their thread pools and buffers from these.
    *("/proc/self/cgroup", "/proc/self/maps", "/proc/self/statm", "/proc/cpuinfo", "/proc/meminfo"),
    *("/sys/devices/system/cpu", "/sys/fs/cgroup"),
)


@functools.cache
def library_paths() -> tuple[str, ...]:
    """Installed code. Not all of sys.path, which may hold a checkout or a working folder with its secrets."""
    packages = [path for path in sys.path if Path(path).name in ("site-packages", "dist-packages")]
    python = [sysconfig.get_path("stdlib"), *(f"{sys.base_prefix}/{name}" for name in ("lib", "lib64"))]
    own = Path(__file__).parents[2]
    linked = [str((own / name).resolve()) for name in ("", "agent", "api", "tools")]  # in a checkout, these are links
    return (*_SYSTEM_PATHS, *python, *site.getsitepackages(), *packages, *linked)


def die_with(parent: int) -> None:
    if sys.platform == "linux":
        invoke("prctl", _PR_SET_PDEATHSIG, signal.SIGKILL, 0, 0, 0)
    if os.getppid() != parent:
        os._exit(1)


def confine(request: Request, limits: Limits, kernel: Kernel) -> None:
    """Must run while the process has one thread: threads that already exist would stay free."""
    os.chdir(request.write)
    _limit_resources(limits, request.timeout)
    if kernel.landlock or kernel.seccomp:
        invoke("prctl", _PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
        _drop_capabilities()
    if kernel.landlock:
        grants = [(path, landlock.READ) for path in (*library_paths(), *request.read)]
        # A program makes no folders: one that is unreadable, or nested without end, could not be cleared away.
        grants.append((request.write, landlock.WRITE_FILES if request.program else landlock.WRITE_TREE))
        landlock.restrict(kernel.landlock, [*grants, (os.devnull, landlock.WRITE_FILES)])
    if kernel.seccomp:
        seccomp.restrict()


def _limit_resources(limits: Limits, timeout: float) -> None:
    """The kernel's ceilings, behind the closer watch that the server keeps."""
    _lower(resource.RLIMIT_CORE, 0)
    _lower(resource.RLIMIT_CPU, math.ceil(timeout + 1) * CORES)
    _lower(resource.RLIMIT_FSIZE, limits.disk_mb * MB)
    _lower(resource.RLIMIT_NOFILE, MAX_OPEN_FILES)
    if sys.platform != "linux":
        return
    _lower(resource.RLIMIT_STACK, _STACK_MB * MB)
    with contextlib.suppress(OSError):
        # If the whole machine runs short, the kernel should kill this process and not the service.
        Path("/proc/self/oom_score_adj").write_text("1000")
    with contextlib.suppress(OSError):
        # This limit counts address space that is reserved and never touched: thread stacks, allocators' arenas,
        # and the vectors that DuckDB sets aside for each expression of a wide table.
        inherited = read_counters("/proc/self/status").get("VmData", 0) * 1024
        _lower(resource.RLIMIT_DATA, inherited + (3 * limits.memory_mb + MAX_THREADS * _STACK_MB) * MB)
        # This one counts all of the user's threads, so it starts from how many the machine has now.
        running = int(Path("/proc/loadavg").read_text().split()[3].partition("/")[2])
        _lower(resource.RLIMIT_NPROC, running + MAX_CHILDREN * MAX_THREADS)


def _lower(which: int, value: int) -> None:
    hard = resource.getrlimit(which)[1]
    value = value if hard == resource.RLIM_INFINITY else min(value, hard)
    resource.setrlimit(which, (value, value))


def _drop_capabilities() -> None:
    """Root keeps only its way past file modes, so that it can read another user's input. Landlock still applies."""
    header = struct.pack("Ii", _CAPABILITY_VERSION, 0)
    held = ctypes.create_string_buffer(24)
    invoke("capget", header, ctypes.addressof(held))
    kept = struct.unpack_from("I", held)[0] & _CAP_DAC_OVERRIDE
    invoke("capset", header, struct.pack("6I", kept, kept, 0, 0, 0, 0))
