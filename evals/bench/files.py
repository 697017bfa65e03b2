"""Reading many small files, and one very wide file."""

import asyncio
import json
import os
import random
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from analyst.tools.catalog import Attachment
from analyst.tools.readers import load
from analyst.tools.workers import Workers
from evals.bench.measures import Row, ask_from_cold, cpu_seconds, median_seconds
from tests.support.runs import plan_of, step


def folder_of_reports() -> Iterator[Row]:
    """ANALYST_BENCH_FOLDER names a folder of real files to use in place of the generated ones."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(os.environ.get("ANALYST_BENCH_FOLDER") or _reports(Path(name, "reports")))
        files = sorted((path for path in folder.rglob("*") if path.is_file()), key=lambda path: path.stat().st_size)
        works = (partial(_ask, Path(name), data, "SELECT 1") for data in (folder, files[len(files) // 2]))
        many, one = median_seconds(*works, repeats=3)
    yield Row(f"{len(files)} small files with titles and notes, from cold; one of them", "s", many, one, 3)


def tiny_files() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name, "tills")
        folder.mkdir()
        for till in range(1000):
            rows = (f"2024-03-{day:02},item {till * day % 40},{till % 90 + day}.50\n" for day in range(1, 6))
            (folder / f"till{till}.csv").write_text("day,item,amount\n" + "".join(rows))
        many = cpu_seconds(partial(_ask, Path(name), folder, "SELECT sum(amount) FROM tills"))
        one = cpu_seconds(partial(_ask, Path(name), folder / "till0.csv", "SELECT sum(amount) FROM till0"))
    yield Row("1,000 tiny CSVs, from cold; one of them", "CPU s", many, one, 15, times=False)


def wide_table() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as name, asyncio.Runner() as runner:
        folder, workers = Path(name), Workers()

        def read(path: Path) -> None:
            catalog = runner.run(
                load(workers, [Attachment(name=path.name, path=path)], folder, question="", timeout=300)
            )
            assert catalog.tables, catalog.problems

        try:
            wide, narrow = median_seconds(*(partial(read, _readings(folder, n)) for n in (5000, 500)), repeats=1)
        finally:
            runner.run(workers.aclose())
    yield Row("Reading 5,000 columns of 100 rows, warm; 500 columns", "s", wide, narrow, 12)


def _reports(folder: Path) -> Path:
    """As a statistics office publishes them: 28 tables of their own, and two families of 52."""
    draw = random.Random(0)
    for number in range(132):
        topic = f"topic {number}" if number < 28 else ("imports", "exports")[number % 2]
        rows = (f'"Port {at}, Coast {number}","{draw.randrange(10**5):,}",{draw.randrange(99)}%\n' for at in range(20))
        path = folder / ("" if number < 28 else topic) / f"report{number}.csv"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"Ports by {topic},,\n,,\nPort,Tons of {topic},Share\n{''.join(rows)},,\nSource: a survey.,,\n")
    return folder


def _readings(folder: Path, columns: int) -> Path:
    draw = random.Random(0)
    kinds = (
        lambda: f"{draw.random() * 100:.2f}",
        lambda: str(draw.randrange(500)),
        lambda: draw.choice(["low", "high"]),
    )
    rows = [
        [f"sensor_{at}" for at in range(columns)],
        *([kinds[at % 3]() for at in range(columns)] for _ in range(100)),
    ]
    path = folder / f"readings{columns}.csv"
    path.write_text("".join(",".join(row) + "\n" for row in rows))
    return path


def _ask(scratch: Path, data: Path, sql: str) -> None:
    (scratch / "plan.json").write_text(json.dumps(plan_of(step("value", sql), outputs={"value": "number"})))
    ask_from_cold(scratch / "home", "Analyse.", data, "--plan", scratch / "plan.json")
