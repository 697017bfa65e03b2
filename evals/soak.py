"""A soak of `analyst serve` on loopback: mixed requests, with faults injected. Run it as `python -m evals.soak`.

Each request's data, and its chart's colour, come from its number, so a reply that is another caller's is seen.
The model is scripted and often at fault, callers hang up, and the server's own children are killed.
"""

import argparse
import asyncio
import base64
import io
import random
import re
import statistics
import sys
import tempfile
import time
import zipfile
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import httpx
import psutil
from PIL import Image

from tests.support.model_server import FAULTS, ScriptedModel, slow
from tests.support.runs import plan_of, step
from tests.support.service import ServerProcess, form
from tests.support.site import Site

FIRST = 50
KILL_EVERY = 25
DEADLINE = 30
MOST_GROWTH = 0.2

MIX = {
    "builtin": 3, "model": 3, "model_fault": 3, "repeat": 2, "python": 2, "chart": 3, "page": 1,
    "files": 1, "background": 2, "overrun": 0.5, "hang_up": 1, "bad": 1, "follow_up": 2, "large_output": 0.4,
}  # fmt: skip
KEYED = "Return a JSON object with keys:\n- `total`: number\n\n1. What is the total amount{where}?"
TOTAL = step("total", "SELECT sum(amount) FROM sales")
ENDLESS = step("endless", "while True: pass", "stats")


def sales(number: int, shop: str) -> dict[str, str]:
    """Its amounts add up to 1000 × `number`."""
    return {"sales.csv": "shop,amount\n" + "".join(f"{shop} {row % 4},{number * 10}\n" for row in range(100))}


def colour(number: int) -> tuple[int, int, int]:
    return 20 + number % 8 * 28, 20 + number // 8 % 8 * 28, 20 + number // 64 % 8 * 24


def model_reply(request):
    """A fault is ordered through the shops' names, which the prompt shows."""
    plan = plan_of(TOTAL)
    fault = re.search(r"fault:(\w+)", request.text)
    return (FAULTS[fault[1]] if fault else slow(0.2)).over(plan)


@dataclass
class Callers:
    """One method for each kind in MIX. It returns whether the answer is the caller's own, or None for no answer."""

    client: httpx.AsyncClient
    site: Site
    statuses: Counter = field(default_factory=Counter)
    lateness: list[float] = field(default_factory=list)

    async def post(
        self, number, plan=None, *, question=None, shop="s", path="/api/", headers=None, deadline=DEADLINE, **query
    ):
        parts, started = form(question or KEYED.format(where=""), sales(number, shop), plan), time.monotonic()
        reply = await self.client.post(path, files=parts, params={"deadline": deadline, **query}, headers=headers)
        self.statuses[reply.status_code] += 1
        self.lateness.append(time.monotonic() - started - deadline)
        return reply

    async def total(self, number, *given, **options):
        return _is_total((await self.post(number, *given, **options)).json(), number)

    async def builtin(self, number):
        return await self.total(number, model=False)

    async def model(self, number):
        return await self.total(number)

    async def model_fault(self, number):
        fault = list(FAULTS)[number % len(FAULTS)]
        return await self.total(number, shop=f"fault:{fault}", deadline=10)

    async def repeat(self, number):
        return await self.total(number // 30 + 1)

    async def python(self, number):
        return await self.total(number, plan_of(step("total", "result = table('sales').amount.sum()", "stats")))

    async def page(self, number):
        rows = "".join(f"<tr><td>s{row}</td><td>${number * 250:,}</td></tr>" for row in range(4))
        url = self.site.add(f"/{number}", f"<table><tr><th>shop</th><th>amount</th></tr>{rows}</table>")
        plan = plan_of(step("total", "SELECT sum(amount) FROM page1_table1"))
        return await self.total(number, plan, question=KEYED.format(where=f" at {url} "), model=False)

    async def chart(self, number):
        spec = {"kind": "bar", "x": "shop", "y": "amount", "color": "#" + bytes(colour(number)).hex()}
        bars = step("bars", "SELECT shop, sum(amount) AS amount FROM sales GROUP BY 1", "chart", chart=spec)
        drawn = (await self.post(number, plan_of(bars, outputs={"bars": "png_base64"}), model=False)).json()["bars"]
        if drawn is None:
            return None
        counted = Image.open(io.BytesIO(base64.b64decode(drawn))).convert("RGB").getcolors(2**24)
        _, commonest = max(entry for entry in counted if min(entry[1]) < 225)
        return all(abs(seen - asked) < 10 for seen, asked in zip(commonest, colour(number), strict=True))

    async def files(self, number):
        plan = plan_of(TOTAL, shape="files", outputs={"total.txt": ("file", "total")})
        reply = await self.post(number, plan, headers={"Accept": "application/zip"}, model=False)
        with zipfile.ZipFile(io.BytesIO(reply.content)) as archive:
            return int(archive.read("total.txt")) == 1000 * number if archive.namelist() else None

    async def background(self, number):
        url = (await self.post(number, path="/runs")).json()["url"]
        (await self.client.get(f"{url}/events")).raise_for_status()
        return _is_total((await self.client.get(url)).raise_for_status().json()["answer"], number)

    async def follow_up(self, number):
        after = (await self.post(number, keep=True)).headers["x-analyst-run"]
        query = {"after": after, "deadline": DEADLINE}
        reply = await self.client.post("/api/", files=form(KEYED.format(where=" again")), params=query)
        self.statuses[reply.status_code] += 1
        return _is_total(reply.json(), number)

    async def large_output(self, number):
        """A workbook of 500,000 rows, which may well miss its deadline. It must not cost the others theirs."""
        rows = step("rows", "SELECT shop, amount, range AS copy FROM sales, range(5000)")
        outputs = {"total.txt": ("file", "total"), "rows.xlsx": ("file", "rows")}
        plan = plan_of(TOTAL, rows, shape="files", outputs=outputs)
        total = (await self.post(number, plan, deadline=10, model=False)).json()["files"]["total.txt"]
        return total and int(total) == 1000 * number

    async def overrun(self, number):
        answer = (await self.post(number, plan_of(TOTAL, ENDLESS), deadline=4, model=False)).json()
        return answer.pop("endless") is None and _is_total(answer, number)

    async def hang_up(self, number):
        with suppress(TimeoutError):
            await asyncio.wait_for(self.post(number), 0.1)
        return await self.total(number)

    async def bad(self, number):
        return "cycle" in (await self.post(number, plan_of(step("a", "FROM b"), step("b", "FROM a")))).json()["detail"]


def _is_total(answer, number: int) -> bool | None:
    return None if answer == {"total": None} else answer == {"total": 1000 * number}


@dataclass(frozen=True)
class Footprint:
    """What the idle server holds. Memory is PSS, which counts a shared page once over the whole tree."""

    tree_mb: float
    server_mb: float
    processes: int
    descriptors: int
    temporary: int


class Soak:
    def __init__(self, server: ServerProcess, callers: Callers, seed: int) -> None:
        self.server, self.callers, self.random = server, callers, random.Random(seed)
        self.root = psutil.Process(server.process.pid)
        self.verdicts: Counter[tuple[str, str]] = Counter()
        self.seconds: list[float] = []
        self.seen: set[psutil.Process] = set()
        self.kills = 0

    async def send(self, numbers: range, at_once: int, killing: range = range(0)) -> None:
        due = iter([(number, self.random.choices(list(MIX), list(MIX.values()))[0]) for number in numbers])

        async def caller() -> None:
            for number, kind in due:
                children = self.children()
                if number in killing and children:
                    self.kill(children)
                started = time.monotonic()
                try:
                    own = await getattr(self.callers, kind)(number)
                    verdict = {True: "right", False: "wrong", None: "unanswered"}[own]
                except (httpx.HTTPError, LookupError, ValueError, TypeError, zipfile.BadZipFile) as error:
                    verdict = "broken"
                    print(f"request {number} ({kind}): {error!r} from {error.__cause__!r}", file=sys.stderr)
                self.verdicts[kind, verdict] += 1
                self.seconds.append(time.monotonic() - started)

        await asyncio.gather(*(caller() for _ in range(at_once)))

    def children(self) -> list[psutil.Process]:
        children = self.root.children(recursive=True)
        self.seen.update(children)
        return children

    def kill(self, descendants: list[psutil.Process]) -> None:
        """By turns, a fork server or the renderer, and any process below the server."""
        with suppress(psutil.NoSuchProcess):
            self.random.choice((self.kills % 2 == 0 and self.root.children()) or descendants).kill()
            self.kills += 1

    async def footprint(self) -> Footprint:
        for kind in ("builtin", "python", "chart"):  # A killed fork server comes back only when it is needed.
            await getattr(self.callers, kind)(1)
        while "analyst_runs_running 0.0" not in (await self.callers.client.get("/metrics")).text:  # noqa: ASYNC110
            await asyncio.sleep(0.2)
        await asyncio.sleep(3)
        sizes = []
        for process in (self.root, *self.children()):
            with suppress(psutil.NoSuchProcess):
                sizes.append(process.memory_full_info().pss / 2**20)
        temporary = len(list(self.server.temporary.glob("*/*")))
        return Footprint(sum(sizes), sizes[0], len(sizes), self.root.num_fds(), temporary)

    def survivors(self) -> int:
        count = 0
        for process in self.seen:
            with suppress(psutil.NoSuchProcess):
                count += process.is_running() and process.status() != psutil.STATUS_ZOMBIE
        return count


async def soak(requests: int, at_once: int, seed: int, folder: Path) -> bool:
    with ScriptedModel() as model, Site() as site:
        model.respond = model_reply
        with ServerProcess(folder, OPENAI_BASE_URL=model.url, ANALYST_ALLOW_HOSTS=site.host) as server:
            unpooled = httpx.Limits(max_keepalive_connections=0)  # Each caller has its own connection.
            async with httpx.AsyncClient(base_url=server.url, timeout=60, limits=unpooled, trust_env=False) as client:
                run = Soak(server, Callers(client, site), seed)
                await run.send(range(1, FIRST + 1), at_once)
                before = await run.footprint()
                # No kills towards the end, since fresh processes would hide growth.
                killing = range(FIRST + 1, requests * 4 // 5, KILL_EVERY)
                await run.send(range(FIRST + 1, requests + 1), at_once, killing)
                after = await run.footprint()
    await asyncio.sleep(1)
    return report(run, before, after)


def report(run: Soak, before: Footprint, after: Footprint) -> bool:
    names = ("right", "unanswered", "wrong", "broken")
    print(f"{'':12}", *(f"{name:>10}" for name in names))
    for kind in MIX:
        print(f"{kind:12}", *(f"{run.verdicts[kind, name]:10}" for name in names))
    totals = {name: sum(run.verdicts[kind, name] for kind in MIX) for name in names}
    print(f"{'all':12}", *(f"{total:10}" for total in totals.values()))
    print(f"\n{'':12} {f'after {FIRST}':>10} {'at the end':>10}")
    for name, was in vars(before).items():
        print(f"{name:12} {was:10.0f} {vars(after)[name]:10.0f}")
    print(f"\nprocesses killed: {run.kills}; statuses: {dict(sorted(run.callers.statuses.items()))}")
    print(f"seconds: median {statistics.median(run.seconds):.1f}; past the deadline {max(run.callers.lateness):+.2f}\n")

    errors = [line for line in run.server.log if line["level"] == "error"]
    for line in errors[:5]:
        print(line["message"], line.get("error", ""), file=sys.stderr)
    checks = {
        "no 5xx, and no error in the log": max(run.callers.statuses) < 500 and not errors,
        "every reply has its shape, and none is another caller's": not totals["wrong"] and not totals["broken"],
        "nine in ten are answered": totals["right"] >= 0.9 * sum(totals.values()),
        "every reply comes by its deadline plus 1 s": max(run.callers.lateness) <= 1,
        "no process is leaked": after.processes <= before.processes and not run.survivors(),
        "no temporary file is leaked": after.temporary <= before.temporary and not any(run.server.temporary.iterdir()),
        "memory grows by a fifth at most": after.tree_mb <= (1 + MOST_GROWTH) * before.tree_mb,
    }
    for claim, holds in checks.items():
        print("ok  " if holds else "FAIL", claim)
    return all(checks.values())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--requests", type=int, default=500)
    parser.add_argument("--at-once", type=int, default=10)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="soak-") as folder:
        sys.exit(not asyncio.run(soak(options.requests, options.at_once, options.seed, Path(folder))))


if __name__ == "__main__":
    main()
