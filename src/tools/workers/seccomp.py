"""seccomp: the calling process keeps the system calls that computing on files needs, and loses all others.

So there is no socket, exec, fork, ptrace, chmod, link, mount, io_uring or shared memory, nor any call added later.
"""

import ctypes
import errno
import os
import struct
from typing import NamedTuple

from analyst.tools.workers.kernel import MACHINES, PR_SET_SECCOMP, SECCOMP_MODE_FILTER, invoke
from analyst.tools.workers.syscalls import ALLOWED

_AUDIT_ARCH = {"x86_64": 0xC000003E, "aarch64": 0xC00000B7}
_LOAD, _AND, _IF_EQUAL, _IF_AT_LEAST, _RETURN = 0x20, 0x54, 0x15, 0x35, 0x06
_NUMBER_AT, _ARCH_AT, _ARGUMENTS_AT = 0, 4, 16
_ALLOW, _KILL, _FAIL = 0x7FFF0000, 0x80000000, 0x00050000
_FIRST_RECENT_CALL = 424

_CLONE_THREAD = 0x10000
_MAP_SHARED, _MAP_ANONYMOUS, _MAP_GROWSDOWN = 0x1, 0x20, 0x100
_F_SETOWN, _F_SETOWN_EX, _F_SETLEASE, _F_SETPIPE_SZ = 8, 15, 1024, 1031
_TCGETS, _FIONBIO, _FIONCLEX, _FIOCLEX = 0x5401, 0x5421, 0x5450, 0x5451
_PR_SET_NAME, _PR_GET_NAME = 15, 16


class _Condition(NamedTuple):
    """The call is allowed only if its masked argument is (or, with `among` false, is not) one of the values."""

    argument: int
    values: tuple[int, ...]
    among: bool = True
    mask: int = 0xFFFFFFFF


def _conditions(pid: int) -> dict[str, _Condition]:
    # Before its third version, Landlock lets a read-only open truncate the file.
    truncating = (os.O_TRUNC | os.O_RDONLY, os.O_TRUNC | os.O_ACCMODE)
    # The data limit counts neither shared memory nor mappings that pose as a stack.
    shared = _MAP_SHARED | _MAP_ANONYMOUS
    uncounted = (shared, *(_MAP_GROWSDOWN | flags for flags in (0, _MAP_SHARED, _MAP_ANONYMOUS, shared)))
    return {
        "clone": _Condition(0, (_CLONE_THREAD,), mask=_CLONE_THREAD),
        "kill": _Condition(0, (pid,)),
        "tgkill": _Condition(0, (pid,)),
        "prlimit64": _Condition(0, (0, pid)),
        "prctl": _Condition(0, (_PR_SET_NAME, _PR_GET_NAME)),
        "ioctl": _Condition(1, (_TCGETS, _FIONBIO, _FIONCLEX, _FIOCLEX)),
        "fcntl": _Condition(1, (_F_SETOWN, _F_SETOWN_EX, _F_SETLEASE, _F_SETPIPE_SZ), among=False),
        "mmap": _Condition(3, uncounted, among=False, mask=shared | _MAP_GROWSDOWN),
        "open": _Condition(1, truncating, among=False, mask=os.O_TRUNC | os.O_ACCMODE),
        "openat": _Condition(2, truncating, among=False, mask=os.O_TRUNC | os.O_ACCMODE),
    }


def _instruction(code: int, operand: int, if_true: int = 0, if_false: int = 0) -> bytes:
    return struct.pack("HBBI", code, if_true, if_false, operand)


def _verdict(condition: _Condition | None) -> list[bytes]:
    allow, refuse = _instruction(_RETURN, _ALLOW), _instruction(_RETURN, _FAIL | errno.EPERM)
    if condition is None:
        return [allow]
    count = len(condition.values)
    return [
        _instruction(_LOAD, _ARGUMENTS_AT + 8 * condition.argument),
        _instruction(_AND, condition.mask),
        *(_instruction(_IF_EQUAL, value, if_true=count - at) for at, value in enumerate(condition.values)),
        *((refuse, allow) if condition.among else (allow, refuse)),
    ]


def compile_filter(machine: str, pid: int) -> bytes:
    """The classic BPF program for one process."""
    program = [
        _instruction(_LOAD, _ARCH_AT),
        _instruction(_IF_EQUAL, _AUDIT_ARCH[machine], if_true=1),
        _instruction(_RETURN, _KILL),
        _instruction(_LOAD, _NUMBER_AT),
    ]
    conditions = _conditions(pid)
    for name, numbers in ALLOWED.items():
        if (number := numbers[MACHINES.index(machine)]) is not None:
            verdict = _verdict(conditions.get(name))
            program += [_instruction(_IF_EQUAL, number, if_false=len(verdict)), *verdict]
    # "No such call" makes libc fall back from clone3, whose flags a filter cannot see, to clone.
    program += [
        _instruction(_IF_AT_LEAST, _FIRST_RECENT_CALL, if_false=1),
        _instruction(_RETURN, _FAIL | errno.ENOSYS),
        _instruction(_RETURN, _FAIL | errno.EPERM),
    ]
    return b"".join(program)


def restrict() -> None:
    program = compile_filter(os.uname().machine, os.getpid())
    buffer = ctypes.create_string_buffer(program)
    header = struct.pack("HP", len(program) // 8, ctypes.addressof(buffer))
    invoke("prctl", PR_SET_SECCOMP, SECCOMP_MODE_FILTER, header, 0, 0)
