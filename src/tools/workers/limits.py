"""How much one child may use."""

import os
from typing import NamedTuple

MB = 1 << 20
CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1

MAX_CHILDREN = max(32, 4 * CORES)
"""For each pool. Far above the core count, so that steps that never end do not keep their siblings waiting."""
MAX_THREADS = 64 + 8 * CORES
MAX_REPLY_BYTES = 128 * MB
MAX_OPEN_FILES = 1024
MAX_LISTING_BYTES = 2 * MB
"""The names in its folder: some tens of thousands of files."""


class Limits(NamedTuple):
    memory_mb: int
    disk_mb: int
    """All that the child writes, whether or not it deletes it again."""


current = Limits(memory_mb=2048, disk_mb=16384)
"""Inside a child, its own limits: libraries that manage their memory are sized from it."""
