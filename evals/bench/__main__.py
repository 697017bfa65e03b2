"""`make bench`, or `make bench ARGS="warm cold"` for some groups. It exits non-zero when a target is missed."""

import os
import platform
import sys
from collections.abc import Iterator

from evals.bench import database, files, lake, retrieval, tables
from evals.bench.measures import Row


def _lake() -> Iterator[Row]:
    if not os.environ.get("ANALYST_TEST_S3"):
        print("The lake is left out: it needs SeaweedFS. See docs/performance.md.", file=sys.stderr)
        return
    found = lake.measure()
    for case, work in (("full", "The lake, two columns of every file"), ("pruned", "The lake, two pruned questions")):
        seconds, fetched, peak = (
            (found[f"{case}_{figure}"], found[f"{case}_baseline_{figure}"])
            for figure in ("seconds", "fetched_mb", "peak_mb")
        )
        yield Row(f"{work}; a tuned pyarrow scan", "s", *seconds, 1.5)
        yield Row("Its bytes read", "MB", *fetched, 1.5)
        yield Row("Its memory", "MB", *peak, 2000, times=False)


def _retrieval() -> Iterator[Row]:
    found = retrieval.measure()
    index, question = ((found[figure], found[f"baseline_{figure}"]) for figure in ("index_seconds", "question_ms"))
    yield Row("Indexing 10,000 pages; bare bm25s", "s", *index, 5, times=False)
    yield Row("A question over them; bare bm25s", "ms", *question, 50, times=False)


GROUPS = {
    "warm": tables.warm_requests,
    "cold": tables.cold_command,
    "steps": tables.steps,
    "csv": tables.large_csv,
    "follow-up": tables.follow_up,
    "folder": files.folder_of_reports,
    "tiny": files.tiny_files,
    "wide": files.wide_table,
    "lake": _lake,
    "database": database.aggregates,
    "retrieval": _retrieval,
}


def main() -> int:
    names = sys.argv[1:] or list(GROUPS)
    if unknown := set(names) - GROUPS.keys():
        sys.exit(f"There is no benchmark {unknown.pop()}. Choose from: {', '.join(GROUPS)}.")
    print(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}\n")
    print("| Work; its baseline | Measured | Baseline | Ratio | Target | Holds |\n|---|--:|--:|--:|--:|---|")
    missed = False
    for name in names:
        for row in GROUPS[name]():
            print(row, flush=True)
            missed |= not row.holds
    return int(missed)


sys.exit(main())
