"""The filter for both architectures, run in a small interpreter, since one machine can execute only its own."""

import errno
import struct

import pytest

from analyst.tools.workers.seccomp import compile_filter

X86, ARM = 0xC000003E, 0xC00000B7
ALLOW, KILL, REFUSE, UNKNOWN = 0x7FFF0000, 0x80000000, 0x50000 | errno.EPERM, 0x50000 | errno.ENOSYS
PID = 4242


def verdict(machine, architecture, number, *arguments):
    data = struct.pack("<IIQ6Q", number, architecture, 0, *arguments, *[0] * (6 - len(arguments)))
    program = list(struct.iter_unpack("HBBI", compile_filter(machine, PID)))
    at = held = 0
    while True:
        code, if_true, if_false, operand = program[at]
        at += 1
        if code == 0x06:
            return operand
        if code == 0x20:
            (held,) = struct.unpack_from("<I", data, operand)
        elif code == 0x54:
            held &= operand
        else:
            at += if_true if {0x15: held == operand, 0x35: held >= operand}[code] else if_false


@pytest.mark.parametrize(
    ("on_x86", "on_arm", "arguments", "expected"),
    [
        pytest.param(0, 63, [], ALLOW, id="read"),
        pytest.param(56, 220, [0x3D0F00], ALLOW, id="thread"),
        pytest.param(56, 220, [0x1200011], REFUSE, id="fork"),
        pytest.param(435, 435, [], UNKNOWN, id="clone3"),
        pytest.param(425, 425, [], UNKNOWN, id="io_uring"),
        pytest.param(41, 198, [], REFUSE, id="socket"),
        pytest.param(59, 221, [], REFUSE, id="execve"),
        pytest.param(101, 117, [], REFUSE, id="ptrace"),
        pytest.param(268, 53, [], REFUSE, id="fchmodat"),
        pytest.param(62, 129, [PID], ALLOW, id="kill itself"),
        pytest.param(62, 129, [0], REFUSE, id="kill its group"),
        pytest.param(72, 25, [3, 8], REFUSE, id="signal through F_SETOWN"),
    ],
)
def test_both_architectures(on_x86, on_arm, arguments, expected):
    assert verdict("x86_64", X86, on_x86, *arguments) == expected
    assert verdict("aarch64", ARM, on_arm, *arguments) == expected


def test_other_calling_conventions_get_nowhere():
    assert verdict("x86_64", 0x40000003, 3) == KILL
    assert verdict("x86_64", X86, 0x40000000 | 41) == UNKNOWN
