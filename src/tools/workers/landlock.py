"""Landlock: the calling process keeps access to the listed files, and loses every other file and TCP."""

import os
import stat
import struct
import sys
from collections.abc import Iterable

from analyst.tools.workers.kernel import LANDLOCK_CREATE_RULESET, invoke

_ADD_RULE, _RESTRICT_SELF = 445, 446
_PATH_BENEATH = 1

_WRITE_FILE, _READ_FILE, _READ_DIR, _REMOVE_DIR, _REMOVE_FILE = (1 << bit for bit in range(1, 6))
_MAKE_DIR, _MAKE_FILE, _REFER, _TRUNCATE = 1 << 7, 1 << 8, 1 << 13, 1 << 14
_ON_FILES = _WRITE_FILE | _READ_FILE | _TRUNCATE

READ = _READ_FILE | _READ_DIR
WRITE_FILES = READ | _WRITE_FILE | _TRUNCATE | _MAKE_FILE | _REMOVE_FILE
"""Regular files only: no symbolic link, FIFO or device can be left for a later reader to open."""
WRITE_TREE = WRITE_FILES | _MAKE_DIR | _REMOVE_DIR | _REFER


def restrict(version: int, grants: Iterable[tuple[str, int]]) -> None:
    """Each grant is a file or folder and its rights. A path that cannot be reached grants nothing."""
    if sys.platform != "linux":
        raise OSError("Landlock is a Linux facility")
    files = (1 << {1: 13, 2: 14, 3: 15, 4: 15}.get(version, 16)) - 1
    tcp = 0b11 if version >= 4 else 0
    signals_and_abstract_sockets = 0b11 if version >= 6 else 0
    handled = struct.pack("QQQ", files, tcp, signals_and_abstract_sockets)
    ruleset = invoke("syscall", LANDLOCK_CREATE_RULESET, handled, len(handled), 0)
    for path, rights in grants:
        try:
            target = os.open(path, os.O_PATH)
        except OSError:
            continue
        applicable = files if stat.S_ISDIR(os.fstat(target).st_mode) else files & _ON_FILES
        invoke("syscall", _ADD_RULE, ruleset, _PATH_BENEATH, struct.pack("=Qi", rights & applicable, target), 0)
        os.close(target)
    invoke("syscall", _RESTRICT_SELF, ruleset, 0)
    os.close(ruleset)
