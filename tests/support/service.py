"""The real service on a free loopback port.

async with serving(make_services()) as service:       # in this process, on the test's loop
    reply = await service.ask("How many trips?", {"trips.csv": TRIPS}, deadline=5)
    await service.client.get("/info")                 # service.url is for a browser

with ServerProcess(folder, ANALYST_API_TOKEN="t") as server:    # `analyst serve`, for signals and logs
    httpx.get(server.url + "/healthz")
"""

import asyncio
import json
import os
import socket
import subprocess
import sys
import threading
import time
from contextlib import asynccontextmanager
from dataclasses import dataclass

import httpx

from analyst.agent.services import Services
from analyst.api.http.dispatcher import Dispatcher
from analyst.api.http.server import make_server
from tests.support.model_server import Fault
from tests.support.runs import TRIPS, plan_of, step


def form(question, files=None, plan=None):
    """The parts that `curl -F name=@name` sends."""
    parts = {"questions.txt": question, **(files or {}), **({"_plan": json.dumps(plan)} if plan else {})}
    return [(name, (name.rpartition("/")[2], content)) for name, content in parts.items()]


@dataclass
class Service:
    url: str
    client: httpx.AsyncClient
    services: Services
    dispatcher: Dispatcher

    async def ask(self, question, files=None, plan=None, *, path="/api/", headers=None, **query):
        return await self.client.post(path, files=form(question, files, plan), params=query, headers=headers)

    async def start(self, question, files=None, plan=None, **query):
        """The URL of a new background run."""
        reply = await self.ask(question, files, plan, path="/runs", **query)
        assert reply.status_code == 202, reply.text
        return reply.json()["url"]

    async def events(self, run_url):
        """Every event of a run, as its name and its data."""
        blocks = (await self.client.get(f"{run_url}/events")).text.split("\n\n")
        pairs = (block.removeprefix("event: ").split("\ndata: ") for block in blocks if block.startswith("event"))
        return [(name, json.loads(data)) for name, data in pairs]

    async def finished(self, run_url):
        return (await self.events(run_url))[-1][1]


@asynccontextmanager
async def serving(services, *, warm=False):
    """Unless `warm`, workers and the browser start only if a test needs them."""
    if not warm:
        services.warm = lambda: asyncio.sleep(0)
    server = make_server(services)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        task = asyncio.create_task(server.serve([listener]))
        try:
            await until(lambda: server.started)
            # Loading the certificates, which loopback does not need, would be most of a short test.
            limits = httpx.Limits(max_connections=None)
            async with httpx.AsyncClient(base_url=url, timeout=120, trust_env=False, verify=False, limits=limits) as c:
                yield Service(url, c, services, server.config.app.state.dispatcher)
        finally:
            server.should_exit = True
            await task


async def until(condition, seconds=60):
    async with asyncio.timeout(seconds):
        while not condition():
            await asyncio.sleep(0.01)


class ServerProcess:
    """`analyst serve`, with its home, its temporary files and its log under `folder`."""

    def __init__(self, folder, **environment):
        self.temporary, self._log = folder / "tmp", folder / f"log-{time.monotonic_ns()}.jsonl"
        self.temporary.mkdir(parents=True, exist_ok=True)
        inherited = {k: v for k, v in os.environ.items() if not k.startswith(("ANALYST_", "OPENAI_", "AZURE_OPENAI_"))}
        own = {"ANALYST_HOME": str(folder / "home"), "TMPDIR": str(self.temporary)}
        command = [sys.executable, "-c", "from analyst.api.cli import main; main()", "serve", "--port", "0"]
        with self._log.open("wb") as log:
            self.process = subprocess.Popen(command, env=inherited | own | environment, stderr=log)

    def __enter__(self):
        end = time.monotonic() + 120
        while not (urls := [line["url"] for line in self.log if "url" in line]):
            if self.process.poll() is not None or time.monotonic() > end:
                self.__exit__()
                raise RuntimeError(f"The server did not start:\n{self.log_text}")
            time.sleep(0.05)
        self.url = urls[0]
        return self

    def __exit__(self, *_):
        self.process.terminate()
        try:
            self.process.wait(30)
        finally:
            self.process.kill()
            self.process.wait()

    @property
    def log_text(self):
        return self._log.read_text()

    @property
    def log(self):
        return [json.loads(line) for line in self.log_text.splitlines() if line[:1] + line[-1:] == "{}"]


KEYED = """Return a JSON object with keys:
- `total_fare`: number
- `trip_count`: integer

1. What is the total fare?
2. How many trips are there?"""
FILES = {"trips.csv": TRIPS}
RIGHT = {"total_fare": 89.5, "trip_count": 5}
PLAN = plan_of(step("total_fare", "SELECT sum(fare) FROM trips"), step("trip_count", "SELECT count(*) FROM trips"))


class Gate:
    """A scripted model's `respond` that holds every reply back until it is opened."""

    def __init__(self, reply):
        self.reply, self._opened = reply, threading.Event()

    def __call__(self, request):
        return Fault(self._hold, self.reply)

    def open(self):
        self._opened.set()

    def _hold(self, exchange):
        while not self._opened.is_set():
            if not exchange.wait(0.02):
                return
        exchange.proceed()
