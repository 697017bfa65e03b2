"""Work that grows with the data is a worker's, and ends with its run."""

import psutil
import pytest
from PIL import Image

from analyst.agent.artefacts import collect_artefacts, write_large_tables
from analyst.agent.engine import execute
from analyst.agent.job import Job
from analyst.agent.plan import Plan
from analyst.agent.run import Run
from analyst.tools.results import Frame
from tests.support.runs import TRIPS, attach, finished_run, plan_of, step

MANY = "SELECT range AS n, city FROM range({}), (FROM trips LIMIT 1) ORDER BY 1"


@pytest.fixture
def watched(monkeypatch):
    """The calls in this process that read past a table's first rows, or decode an image."""
    calls, all_rows = [], Frame.all_rows

    def rows(frame, limit=None):
        calls.extend(["rows"] * (min(limit or frame.rows, frame.rows) > len(frame.head)))
        return all_rows(frame, limit)

    monkeypatch.setattr(Frame, "all_rows", rows)
    monkeypatch.setattr(Image, "open", lambda *_, **__: calls.append("image"))
    return calls


async def test_large_answers_and_a_programs_image_are_made_elsewhere(make_services, tmp_path, watched):
    drawn = "import matplotlib.pyplot as plt\nplt.plot(table('trips')['km'])\nresult = plt.gcf()"
    outputs = {"all": ("json", "many"), "all.csv": ("file", "many"), "drawn": "data_uri"}
    plan = Plan(**plan_of(step("many", MANY.format(1500)), step("drawn", drawn, "stats"), outputs=outputs))
    services = make_services()
    run = Run(services, Job("List them.", attach(tmp_path, {"trips.csv": TRIPS}), plan))
    async with execute(run) as record:
        kept = collect_artefacts(run.state, await write_large_tables(services.workers, run.state))
        assert watched == []
    assert record.answer["all"][-1] == {"n": 1499, "city": "Leeds"} and record.answer["drawn"].startswith("data:image")
    assert kept["many.csv"] == kept["out/all.csv"] == record.answer["all.csv"].encode()


@pytest.mark.slow
async def test_a_workbook_that_is_late_is_stopped(make_services, tmp_path):
    services, plan = make_services(), plan_of(step("many", MANY.format(10**6)), outputs={"a.xlsx": ("file", "many")})
    await finished_run(services, tmp_path, "Warm up.", plan=plan_of(step("one", "SELECT count(*) FROM trips")))
    before = set(psutil.Process().children(recursive=True))
    record = (await finished_run(services, tmp_path, "List them.", plan=plan, deadline=3)).record
    assert record.status == "failed"
    assert psutil.wait_procs(set(psutil.Process().children(recursive=True)) - before, timeout=2)[1] == []
