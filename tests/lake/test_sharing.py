import asyncio

import pytest

from analyst.tools.errors import ToolError
from analyst.tools.lake.dataset import Need
from analyst.tools.lake.sharing import Scans

COSTS = {"a": 1, "b": 1, "broken": 1, "fat": 500}


def need(columns, files=range(10)):
    return Need(frozenset(files), frozenset(columns.split()))


class Source:
    def __init__(self):
        self.started, self.stopped = [], []
        self.gate = asyncio.Event()
        self.gate.set()
        self.scans = Scans(self.scan, lambda need: len(need.files) * (1 + sum(map(COSTS.get, need.columns))))

    async def scan(self, need):
        self.started.append(need)
        try:
            await asyncio.sleep(0)
            await self.gate.wait()
        except asyncio.CancelledError:
            self.stopped.append(need)
            raise
        if "broken" in need.columns:
            raise ToolError("broken")
        return need

    async def ask(self, *needs):
        return await asyncio.gather(*(self.scans.get(one, needs) for one in needs), return_exceptions=True)


async def test_like_queries_share_one_scan_now_and_later():
    source = Source()
    await source.ask(need("a"), need("b"), need("a b"))
    await source.ask(need("a", [3]))
    assert source.started == [need("a b")]


@pytest.mark.parametrize("step", [1, -1])
async def test_a_narrow_query_does_not_wait_for_a_costly_one(step):
    source, needs = Source(), [need("a"), need("a fat")][::step]
    assert await source.ask(*needs) == needs


async def test_queries_are_not_merged_into_more_than_they_need_apart():
    source, needs = Source(), [need("", range(10)), need("a b", range(10, 14))]
    assert await source.ask(*needs) == needs


async def test_a_fault_in_a_shared_scan_reaches_only_its_owner():
    good, bad = await Source().ask(need("a"), need("broken"))
    assert good == need("a") and isinstance(bad, ToolError)


async def test_a_scan_stops_when_its_last_query_gives_up():
    source = Source()
    source.gate.clear()
    waiters = [asyncio.create_task(source.scans.get(need("a"))) for _ in range(2)]
    for waiter, stopped in zip(waiters, ([], [need("a")]), strict=True):
        await asyncio.sleep(0.01)
        waiter.cancel()
        await asyncio.sleep(0.01)
        assert source.stopped == stopped
    source.gate.set()
    assert await source.scans.get(need("a")) == need("a")


def test_a_blanked_column_serves_no_query_that_reads_it():
    without = Need(frozenset([0]), every_column=True, blank=frozenset(["fat"]))
    assert without.covers(need("a", [0])) and not without.covers(need("fat", [0]))
    assert not without.covers(Need(frozenset([0]), every_column=True))
    assert (without | need("fat", [0])).reads("fat")
