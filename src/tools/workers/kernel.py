"""What this kernel offers for confining a process, and the raw calls to ask for it."""

import ctypes
import errno
import functools
import os
import sys
from typing import NamedTuple

LANDLOCK_CREATE_RULESET = 444
PR_SET_SECCOMP = 22
SECCOMP_MODE_FILTER = 2
MACHINES = ("x86_64", "aarch64")


class Kernel(NamedTuple):
    landlock: int
    """The Landlock ABI version, or 0."""
    seccomp: bool

    def lacks(self) -> list[str]:
        return [name for name, present in (("Landlock", self.landlock), ("seccomp", self.seccomp)) if not present]


@functools.cache
def _libc() -> ctypes.CDLL:
    return ctypes.CDLL(None, use_errno=True)


def invoke(function: str, *arguments: int | bytes | None) -> int:
    """Call a libc function with machine-word arguments, raising OSError when it fails."""
    words = [ctypes.c_long(argument) if isinstance(argument, int) else argument for argument in arguments]
    result: int = getattr(_libc(), function)(*words)
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result


def probe() -> Kernel:
    if sys.platform != "linux":
        return Kernel(landlock=0, seccomp=False)
    return Kernel(_landlock_version(), os.uname().machine in MACHINES and sys.maxsize > 2**32 and _has_seccomp())


def _landlock_version() -> int:
    try:
        return invoke("syscall", LANDLOCK_CREATE_RULESET, None, 0, 1)
    except OSError:
        return 0


def _has_seccomp() -> bool:
    """Offer a null filter: only a kernel that takes filters gets as far as complaining of its address."""
    try:
        invoke("prctl", PR_SET_SECCOMP, SECCOMP_MODE_FILTER, None, 0, 0)
    except OSError as error:
        return error.errno == errno.EFAULT
    return False
