"""Real pictures from both engines, and the browser's life and death."""

import asyncio
import contextlib
import os
import signal
import sys
from pathlib import Path

import numpy as np
import psutil
import pytest

from analyst.tools.charts import Charts, browser
from analyst.tools.charts.fit import fit_image
from analyst.tools.charts.spec import ChartSpec
from analyst.tools.chromium import find_chromium
from analyst.tools.errors import ToolError
from tests.support.charts import frame, gallery, mask
from tests.support.needs import need, need_chromium


@pytest.fixture(scope="module")
async def warm(workers):
    need_chromium()
    charts = Charts(workers, chromium=find_chromium(None))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("OPENAI_API_KEY", "not-for-the-browser")
        charts.start()
        await until(lambda: charts.browser.pid)
    yield charts
    # Closing is checked here, which saves the suite one more launch.
    await until(lambda: charts.browser.pid)
    processes = family(charts.browser.pid)
    folder = Path(processes[0].cwd())
    await charts.aclose()
    await until(lambda: not any(map(alive, processes)))
    assert not folder.exists()


@pytest.fixture(params=["kaleido", "matplotlib"])
def engine(request, workers):
    charts = request.getfixturevalue("warm") if request.param == "kaleido" else Charts(workers, chromium=None)
    return request.param, charts


async def until(check):
    async with asyncio.timeout(90):
        while not check():
            await asyncio.sleep(0.05)


async def bars(charts, folder, color="blue", names=("a", "b"), timeout=60):
    spec = ChartSpec(kind="bar", x="name", y="n", color=color)
    return await charts.draw(spec, frame(folder, name=list(names), n=[1, 2]), folder, timeout=timeout)


def family(pid):
    return [psutil.Process(pid), *psutil.Process(pid).children(recursive=True)]


def alive(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False


async def test_every_kind_is_drawn(engine, tmp_path):
    name, charts = engine
    for title, (spec, columns) in gallery().items():
        result = await charts.draw(ChartSpec(**spec), frame(tmp_path, **columns), tmp_path, timeout=60)
        assert (result.kind, result.image.engine) == ("image", name), title
        assert mask(result.image.data, "blue").sum() > 300, title
        assert result.image.figure["layout"]["title"]["text"]


async def test_callers_at_once_each_get_their_own_colour(engine, tmp_path):
    name, charts = engine
    colours = ["red", "green", "blue", "orange"]
    results = await asyncio.gather(*(bars(charts, tmp_path, colour) for colour in colours))
    for asked, result in zip(colours, results, strict=True):
        assert result.image.engine == name
        assert [colour for colour in colours if mask(result.image.data, colour).sum() > 50] == [asked]


async def test_a_dotted_line_shows_through_50000_points_under_the_size_limit(engine, tmp_path):
    x, noise = np.random.default_rng(0).normal(size=(2, 50_000))
    spec = ChartSpec(kind="scatter", x="x", y="y", regression=True, regression_color="red", regression_style="dotted")
    result = await engine[1].draw(spec, frame(tmp_path, x=x, y=x + noise), tmp_path, timeout=60)
    assert "of 50,000 points" in result.warnings[0]
    for format in ("png", "webp", "jpeg"):
        data = fit_image(result.image.data, format, 74_000)
        red = mask(data, "red")[150:, 400:560].any(axis=0)
        assert len(data) <= 74_000
        assert np.diff(red).sum() > 25, f"separate dots cross the thick of the cloud in {format}"


async def test_a_character_without_a_font_is_a_warning(engine, tmp_path):
    # Liberation, DejaVu and Noto CJK have no cuneiform.
    missing = (await bars(engine[1], tmp_path, names=["\U00012000", "Ω"])).warnings
    need(missing, "a machine with no cuneiform font")
    assert "font is missing for '\U00012000'" in missing[0]


async def test_chinese_labels_are_readable_or_warned_of(engine, tmp_path):
    first, second = [await bars(engine[1], tmp_path, names=[name, "b"]) for name in ("北京", "上海")]
    assert first.image.data != second.image.data or "font is missing" in first.warnings[0]


async def test_no_rows_is_an_error(workers, tmp_path):
    with pytest.raises(ToolError, match="no rows"):
        spec = ChartSpec(kind="histogram", x="x")
        await Charts(workers, chromium=None).draw(spec, frame(tmp_path, x=[]), tmp_path, timeout=9)


async def test_a_browser_that_cannot_start_costs_no_chart(workers, tmp_path):
    charts = Charts(workers, chromium=str(tmp_path / "absent"))
    assert (await bars(charts, tmp_path)).image.engine == "matplotlib"
    await charts.aclose()


async def test_with_little_time_the_browser_is_not_waited_for(workers, tmp_path, monkeypatch):
    monkeypatch.setattr("analyst.tools.charts.service.FALLBACK_SECONDS", 60)
    charts = Charts(workers, chromium=find_chromium(None))
    assert (await bars(charts, tmp_path, timeout=59)).image.engine == "matplotlib"
    await charts.aclose()


async def test_a_cancelled_caller_leaves_no_picture_for_the_next(warm, tmp_path):
    figure = (await bars(warm, tmp_path, "red")).image.figure
    for _ in range(3):
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(warm.browser.render(figure), 0.001)
    image = (await bars(warm, tmp_path, "green")).image
    assert image.engine == "kaleido"
    assert mask(image.data, "green").any()
    assert not mask(image.data, "red").any()


async def test_the_browser_has_no_keys(warm):
    assert not any("OPENAI_API_KEY" in process.environ() for process in family(warm.browser.pid)[:3])


async def test_a_figure_cannot_show_a_local_file(warm, tmp_path):
    secret = tmp_path / "red.png"
    secret.write_bytes((await bars(warm, tmp_path, "red")).image.data)
    picture = {"source": secret.as_uri(), "x": 0, "y": 1, "sizex": 1, "sizey": 1, "xref": "paper", "yref": "paper"}
    png = await warm.browser.render({"data": [], "layout": {"images": [picture]}})
    assert png is None or not mask(png, "red").any()


@pytest.mark.parametrize("fault", ["killed", "hung"])
@pytest.mark.slow
async def test_a_lost_browser_costs_no_chart_and_is_replaced(warm, tmp_path, monkeypatch, fault):
    await until(lambda: warm.browser.pid)
    old = family(warm.browser.pid)
    with monkeypatch.context() as patch:
        patch.setattr(browser, "HANG_SECONDS", 0.5 if fault == "hung" else 60)
        for process in old[1:]:
            with contextlib.suppress(psutil.NoSuchProcess):
                process.send_signal(signal.SIGSTOP if fault == "hung" else signal.SIGKILL)
        image = (await bars(warm, tmp_path)).image
    assert image.engine == "matplotlib"
    assert mask(image.data, "blue").any()
    await until(lambda: warm.browser.pid not in (None, old[0].pid) and not any(map(alive, old)))
    assert (await bars(warm, tmp_path)).image.engine == "kaleido"


SERVER = """
import asyncio, sys
from analyst.tools.charts.browser import Browser

async def main():
    browser = Browser(sys.argv[1])
    await browser.render({"data": []})
    print(browser.pid, flush=True)
    await asyncio.sleep(120)

asyncio.run(main())
"""


@pytest.mark.slow
async def test_a_killed_server_leaves_nothing(tmp_path):
    need_chromium()
    server = await asyncio.create_subprocess_exec(
        *(sys.executable, "-c", SERVER, find_chromium(None)),
        stdout=asyncio.subprocess.PIPE,
        env=os.environ | {"TMPDIR": str(tmp_path)},
    )
    try:
        processes = family(int(await server.stdout.readline()))
        assert list(tmp_path.iterdir())
    finally:
        server.kill()
        await server.wait()
    await until(lambda: not any(map(alive, processes)) and not list(tmp_path.iterdir()))
