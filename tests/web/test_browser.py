import asyncio
import json
import os
import signal
import socket

import psutil
import pytest

from analyst.tools.web import Web
from tests.support.needs import need_chromium
from tests.support.site import Site

pytestmark = pytest.mark.slow

SHELL = "<table><thead><tr><th>Port<th>Fee</thead><tbody id=rows></tbody></table>"
FILL = "rows.innerHTML = '<tr><td>Alta<td>4<tr><td>Bodo<td>5';"


@pytest.fixture(scope="module")
def site():
    with Site() as site:
        yield site


@pytest.fixture(scope="module")
async def web(site):
    need_chromium()
    web = Web(allow_hosts=[site.host], max_bytes=2**20, contact=None, chromium=None)
    yield web
    await web.aclose()


@pytest.fixture
def load(web, workers, tmp_path):
    return lambda url, timeout=60: web.load(workers, url, "page1", tmp_path, question="", timeout=timeout)


@pytest.mark.parametrize("change", ["=", "+="], ids=["next", "load more"])
async def test_a_script_rendered_paginated_site_is_scraped(web, workers, site, tmp_path, rows, change):
    for n in (1, 2, 3):
        ports = [{"name": f"P{n}{side}", "fee": n * 1000} for side in "ab"]
        site.add(f"/api?page={n}", json.dumps(ports), type="application/json")
    script = """let page = 0;
        async function turn() {
          const ports = await (await fetch(`/api?page=${++page}`)).json();
          rows.innerHTML CHANGE ports.map(port => `<tr><td>${port.name}<td>$${port.fee.toLocaleString("en")}`).join("");
          on.disabled = page == 3;
        }
        on.onclick = turn; turn();"""
    site.add("/app.js", script.replace("CHANGE", change), type="text/javascript")
    label = "Next" if change == "=" else "Load more"
    url = site.add("/ports", f"{SHELL}<button id=on>{label}</button><script src=/app.js></script>")
    options = {"follow": "next", "links": "", "table": "", "pages": 9, "question": "", "timeout": 90}
    table, warnings = await web.scrape(workers, url, tmp_path, name="ports", **options)
    assert rows(table) == [(f"P{n}{side}", n * 1000, url) for n in (1, 2, 3) for side in "ab"]
    assert warnings == []


async def test_a_page_cannot_reach_a_server_that_is_not_allowed(load, site, other, rows):
    secret = other.add("/", "secret", headers={"Access-Control-Allow-Origin": "*"})
    site.redirect("/out", secret)
    reach = f"fetch('{secret}').catch(() => 0); new WebSocket('ws://{other.host}/');"
    site.add("/worker.js", reach + "fetch('/worker-ran')", type="text/javascript")
    with socket.socket(type=socket.SOCK_DGRAM) as udp:
        udp.bind(("127.0.0.1", 0))
        udp.setblocking(False)
        page = f"""{SHELL}<link rel=stylesheet href={secret}><link rel=prefetch href={secret}>
            <link rel=preconnect href={secret}><img src={secret}><iframe src={secret}></iframe>
            <iframe src=/out></iframe>
            <script src=/out></script><script type=speculationrules>{{"prefetch": [{{"urls": ["/out"]}}]}}</script>
            <script>{reach} fetch('/out').catch(() => 0); navigator.sendBeacon('{secret}'); new EventSource('{secret}');
            new Worker('/worker.js'); navigator.serviceWorker.register('/worker.js'); open('{secret}'); {FILL}
            const call = new RTCPeerConnection({{iceServers: [{{urls: 'stun:127.0.0.1:{udp.getsockname()[1]}'}}]}});
            call.createDataChannel('x'); call.setLocalDescription();</script>"""
        catalog = await load(site.add("/nosy", page))
        with pytest.raises(BlockingIOError):
            udp.recv(1)
    assert rows(catalog.tables[0]) == [("Alta", 4), ("Bodo", 5)]
    assert "/worker-ran" in site.hits
    assert other.connections == 0
    assert any("ANALYST_ALLOW_HOSTS" in note.text for note in catalog.tables[0].notes)


async def test_redirects_cookies_and_fetched_json(load, site, rows):
    ports = json.dumps({"ports": [{"name": "</script>", "fee": 1.125}, {"name": "Bodo", "fee": 2}]})

    def data(request):
        request.reply(ports if "seen=1" in request.headers.get("Cookie", "") else "[]", type="application/json")

    site.route("/app/data", data)
    site.add(
        "/app/", "<p id=p></p><script>document.cookie = 'seen=1'; fetch('data').then(() => p.append('Done'))</script>"
    )
    site.redirect("/moved", "/app/")
    catalog = await load(site.add("/start", "<script>location = '/moved'</script>"))
    assert rows(catalog.tables[0]) == [("</script>", 1.125), ("Bodo", 2)]


async def test_a_page_may_make_only_so_many_requests(load, site, monkeypatch):
    monkeypatch.setattr("analyst.tools.web.tab.MAX_REQUESTS", 5)
    site.add("/ping")
    catalog = await load(site.add("/greedy", f"{SHELL}<script>{FILL} for (n = 0; n < 20; n++) fetch('/ping')</script>"))
    assert site.hits.count("/ping") == 5
    assert any("5 requests" in note.text for note in catalog.tables[0].notes)


async def test_the_browser_outlives_a_page_that_spins_and_is_replaced_when_killed(load, web, site, rows, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("analyst.tools.web.loading._SECONDS_TO_RENDER", 1.5)
        catalog = await load(site.add("/spin", f"{SHELL}<script>for (;;);</script>"))
    assert "did not finish" in catalog.problems[-1].cause

    chromium = await (await web.browser())._running()
    session = await chromium.new_browser_cdp_session()
    processes = (await session.send("SystemInfo.getProcessInfo"))["processInfo"]
    (pid,) = (process["id"] for process in processes if process["type"] == "browser")
    assert psutil.Process() in psutil.Process(pid).parents()
    os.kill(pid, signal.SIGKILL)
    catalog = await load(site.add("/fine", f"{SHELL}<script>{FILL}</script>"))
    assert rows(catalog.tables[0]) == [("Alta", 4), ("Bodo", 5)]


async def test_an_endless_scroll_is_followed_to_its_end(web, workers, site, tmp_path, rows):
    page = """<style>.port { height: 500px }</style><div id=list></div><script>let n = 0;
        const more = () => { for (const _ of "abc") if (n < 7)
          list.insertAdjacentHTML("beforeend", `<div class=port><h3>P${++n}</h3><p class=fee>${n}</p></div>`); };
        addEventListener("scroll", more); more();</script>"""
    options = {"follow": "next", "links": "", "table": "", "pages": 9, "question": "", "timeout": 90}
    table, warnings = await web.scrape(workers, site.add("/feed", page), tmp_path, name="ports", **options)
    assert ([row[:2] for row in rows(table)], warnings) == ([(f"P{n}", n) for n in range(1, 8)], [])


async def test_cancelling_a_load_closes_its_page(load, web, site):
    site.route("/never", lambda _: site.closing.wait())
    loading = asyncio.create_task(load(site.add("/slow", f"{SHELL}<script>fetch('/never')</script>")))
    while "/never" not in site.hits and not loading.done():
        await asyncio.sleep(0.02)
    loading.cancel()
    with pytest.raises(asyncio.CancelledError):
        await loading
    assert (await (await web.browser())._running()).contexts == []
