"""The request path on a generated CSV of orders: small and warm, small and cold, and very large."""

import asyncio
import json
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import nullcontext
from functools import partial
from pathlib import Path

import duckdb
import httpx

from analyst.agent.contract.reading import read_contract
from analyst.agent.planners import builtin
from analyst.tools.catalog import Attachment
from analyst.tools.readers import load
from analyst.tools.sandbox import run_python
from analyst.tools.workers import Workers
from evals.bench.measures import Row, ask_from_cold, median_seconds, peak_memory
from tests.support.runs import plan_of, step
from tests.support.service import ServerProcess, form

_QUERIES = {
    "total": "SELECT sum(amount) FROM orders",
    "best": "SELECT depot FROM orders GROUP BY 1 ORDER BY sum(amount) DESC LIMIT 1",
    "middle": "SELECT median(units) FROM orders",
    "link": "SELECT corr(units, amount) FROM orders",
    "recent": "SELECT count(*) FROM orders WHERE day >= DATE '2024-06-01'",
}
_VALUES = [step(name, query) for name, query in _QUERIES.items()]
_TYPES = dict.fromkeys(_QUERIES, "number") | {"best": "string"}
_CHARTS = [
    step(name, f"SELECT {x}, sum(amount) AS amount FROM orders GROUP BY 1 ORDER BY 1", "chart", chart=spec)
    for name, x in (("bar", "depot"), ("line", "day"))
    for spec in [{"kind": name, "x": x, "y": "amount"}]
]
_QUESTIONS = [
    "What is the total amount?",
    "Which depot has the highest average amount?",
    "How many orders in 2024 had more than 10 units, excluding North?",
    "What is the correlation between units and amount?",
    "Plot total amount by depot as a bar chart with blue bars.",
]
_PANDAS = """
import base64, io, sys, pandas as pd, matplotlib
matplotlib.use("Agg")
import matplotlib.pyplot as plt
t = pd.read_csv(sys.argv[1], parse_dates=["day"])
by_depot, by_day = t.groupby("depot").amount.sum(), t.groupby("day").amount.sum()
out = [t.amount.sum(), by_depot.idxmax(), t.units.median(), t.units.corr(t.amount), (t.day >= "2024-06-01").sum()]
for draw, series in (("bar", by_depot), ("plot", by_day)):
    figure, axes = plt.subplots()
    getattr(axes, draw)(series.index, series.values)
    axes.set(xlabel=series.index.name, ylabel="amount", title=draw)
    figure.savefig(image := io.BytesIO(), format="png")
    out.append(base64.b64encode(image.getvalue()))
print(out)
"""
_DUCKDB = f"""
import sys, duckdb
con = duckdb.connect()
con.execute(f"CREATE TABLE orders AS FROM read_csv('{{sys.argv[1]}}')")
print([con.execute(query).fetchall() for query in {list(_QUERIES.values())!r}])
"""


def warm_requests() -> Iterator[Row]:
    with (
        tempfile.TemporaryDirectory() as name,
        ServerProcess(Path(name)) as server,
        httpx.Client(timeout=120) as client,
    ):
        orders = _orders(Path(name), 100)
        plan = plan_of(*_VALUES, *_CHARTS, outputs=_TYPES | {"bar": "png_base64", "line": "png_base64"})

        def ask() -> None:
            parts = form("Analyse the orders.", {"orders.csv": orders.read_bytes()}, plan)
            reply = client.post(f"{server.url}/api/?fresh=true", files=parts)
            assert reply.headers["X-Analyst-Status"] == "complete", reply.text

        for _ in range(10):  # The server finishes starting its browser and importing meanwhile.
            ask()
        warm, fresh = median_seconds(ask, partial(_python, "-c", _PANDAS, orders), repeats=9)
    yield Row("Five values and two charts, warm server; a fresh pandas and matplotlib script", "s", warm, fresh, 0.25)


def follow_up() -> Iterator[Row]:
    with (
        tempfile.TemporaryDirectory() as name,
        ServerProcess(Path(name), ANALYST_PLANNER="builtin") as server,
        httpx.Client(base_url=server.url, timeout=300) as client,
    ):

        def ask(question: str, orders: Path | None = None, **query: str) -> tuple[str, float]:
            started = time.perf_counter()
            with orders.open("rb") if orders else nullcontext() as file:
                reply = client.post("/api/", params=query, files=form(question, file and {"orders.csv": file}))
            assert reply.headers.get("X-Analyst-Status") == "complete", reply.text
            return reply.headers["X-Analyst-Run"], time.perf_counter() - started

        ask(_QUESTIONS[0], _orders(Path(name, "small"), 100))
        run, first = ask(_QUESTIONS[0], _orders(Path(name), 10_000_000), keep="true")
        later = statistics.median(ask(question, after=run)[1] for question in _QUESTIONS[1:4])
    yield Row("A follow-up on a 10-million-row CSV, warm server; the first question", "s", later, first, 0.2)


def cold_command() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as name:
        orders = _orders(Path(name), 100)
        imports = partial(_python, "-c", "import langgraph.graph, duckdb")
        cold, baseline = median_seconds(partial(_ask, orders), imports, repeats=7)
    yield Row("`analyst ask` from cold, values only; importing langgraph and duckdb", "s", cold, baseline, 1.6)


def large_csv() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as name:
        large, small = _orders(Path(name, "large"), 10_000_000), _orders(Path(name, "small"), 1_000_000)
        works = partial(_ask, large), partial(_python, "-c", _DUCKDB, large), partial(_ask, small)
        ten, bare, one = median_seconds(*works, repeats=3)
        peaks = []
        for work in works[:2]:
            with peak_memory() as peak:
                work()
            peaks.append(peak())
    yield Row("A 10-million-row CSV and five aggregates, from cold; bare DuckDB", "s", ten, bare, 1.8)
    yield Row("Its memory; bare DuckDB", "MB", peaks[0], peaks[1], 2000, times=False)
    yield Row("That CSV; one of 1 million rows", "s", ten, one, 10)


def steps() -> Iterator[Row]:
    program = "result = sum(range(100))"
    with tempfile.TemporaryDirectory() as name, asyncio.Runner() as runner:
        folder, workers = Path(name), Workers()
        sandboxed = partial(run_python, workers, program, tables={}, steps={}, texts={}, folder=folder, timeout=60)
        confined, plain = median_seconds(lambda: runner.run(sandboxed()), lambda: exec(program, {}), repeats=30)
        orders = [Attachment(name="orders.csv", path=_orders(folder, 1000))]
        catalog = runner.run(load(workers, orders, folder, question="", timeout=60))
        runner.run(workers.aclose())
    yield Row("A warm sandbox step; its program run in place", "ms", confined * 1000, plain * 1000, 100, times=False)

    def plan(question: str) -> None:
        assert builtin.plan(read_contract(question), catalog).steps, question

    slowest = max(median_seconds(*(partial(plan, question) for question in _QUESTIONS), repeats=10))
    yield Row("The builtin planner, on the slowest of five questions", "ms", slowest * 1000, None, 50, times=False)


def _orders(folder: Path, rows: int) -> Path:
    folder.mkdir(exist_ok=True)
    duckdb.sql(f"""
        SELECT i AS order_id, DATE '2024-01-01' + (hash(i) % 366)::INT AS day,
            ['North', 'South', 'East', 'West', 'Harbour'][1 + (hash(i + 1) % 5)::INT] AS depot,
            'item ' || hash(i + 2) % 2000 AS item, 1 + hash(i + 3) % 20 AS units,
            ((hash(i + 4) % 100000) / 100)::DECIMAL(9, 2) AS amount
        FROM range({rows}) t(i)""").write_csv(str(folder / "orders.csv"))
    (folder / "plan.json").write_text(json.dumps(plan_of(*_VALUES, outputs=_TYPES)))
    return folder / "orders.csv"


def _ask(orders: Path) -> None:
    ask_from_cold(orders.with_name("home"), "Analyse.", orders, "--plan", orders.with_name("plan.json"))


def _python(*arguments: str | Path) -> None:
    subprocess.run([sys.executable, *arguments], check=True, capture_output=True)
