"""Measures a running child against its limits. Resource limits alone miss resident memory, root and many files."""

from pathlib import Path

from analyst.tools.workers.limits import MAX_LISTING_BYTES, MAX_THREADS, MB, Limits


def read_counters(path: str) -> dict[str, int]:
    """The whole-number fields of a "name: value" file under /proc."""
    lines = (line.split() for line in Path(path).read_bytes().split(b"\n"))
    return {words[0][:-1].decode(): int(words[1]) for words in lines if len(words) > 1 and words[1].isdigit()}


def resident_mb(status: dict[str, int]) -> int:
    """Leaves out mapped files, which the kernel can drop at will."""
    return sum(status.get(field, 0) for field in ("RssAnon", "RssShmem", "VmSwap", "VmPTE")) // 1024


def own_resident_mb() -> int:
    try:
        return resident_mb(read_counters("/proc/self/status"))
    except OSError:
        return 0


def excess(pid: int, limits: Limits, inherited_mb: int) -> str | None:
    """What the child has too much of, in words for its user; "" if its main thread has ended; else None."""
    try:
        status = read_counters(f"/proc/{pid}/status")
        if status.get("Threads", 0) > MAX_THREADS:
            return f"it started more than {MAX_THREADS} threads"
        if "VmSize" not in status:
            # Its other threads could otherwise run on unmeasured.
            return ""
        if resident_mb(status) - inherited_mb > limits.memory_mb:
            return out_of_memory(limits)
        traffic = read_counters(f"/proc/{pid}/io")
        # A child cannot leave its folder, and the size of a folder is that of its list of names.
        if Path(f"/proc/{pid}/cwd").stat().st_size > MAX_LISTING_BYTES:
            return "it made too many files"
    except OSError:
        return None
    if max(traffic["wchar"], traffic["write_bytes"]) > limits.disk_mb * MB:
        return f"it wrote more than {limits.disk_mb} MB"
    return None


def out_of_memory(limits: Limits) -> str:
    return f"it needed more than {limits.memory_mb} MB of memory; work on fewer rows or columns at a time"
