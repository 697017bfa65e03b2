import gzip
import subprocess
import sys

import pytest

TABLE = "<table><tr><th>Port<th>Fee<tr><td>Alta<sup>[1]</sup><td>$1,200<tr><td>Bodo<td>$300</table>"


@pytest.fixture
def load(web, workers, tmp_path):
    return lambda url: web.load(workers, url, "page1", tmp_path, question="", timeout=60)


async def test_an_ordinary_page_is_read_without_a_browser(load, site, rows):
    scripts = "<script src=/app.js></script><div id=ad></div><script>fetch('/ad').then(r => ad.innerHTML = r)</script>"
    site.add("/new/", f"<h1>Fees</h1><p>Boats pay daily.</p>{TABLE}{scripts}")
    catalog = await load(url := site.redirect("/old", "/new/"))
    assert catalog.problems == []
    assert [(table.name, table.source, table.caption) for table in catalog.tables] == [("page1_table1", url, "Fees")]
    assert rows(catalog.tables[0]) == [("Alta", 1200), ("Bodo", 300)]
    assert catalog.documents[0].passages[0].text == "Boats pay daily."


async def test_a_url_may_point_at_any_format(load, site, rows):
    catalog = await load(site.add("/export?id=1", gzip.compress(b"port;fee\nAlta;1,5\nBodo;2,25\n"), type="text/html"))
    assert [float(fee) for _, fee in rows(catalog.tables[0])] == [1.5, 2.25]


async def test_the_charset_of_the_header_is_used(load, site, rows):
    url = site.add("/", TABLE.replace("Alta", "Łódź").encode("iso-8859-2"), type="text/html; charset=ISO-8859-2")
    assert rows((await load(url)).tables[0])[0][0] == "Łódź"


async def test_failures_are_problems(load, site, other, monkeypatch):
    monkeypatch.setattr("analyst.tools.web.loading.FIRST_REPLY_SECONDS", 0.5)
    causes = {
        site.url("/gone"): "404 Not Found",
        other.add("/", TABLE): "ANALYST_ALLOW_HOSTS",
        site.route("/hang", lambda _: site.closing.wait()): "did not answer",
    }
    for url, cause in causes.items():
        catalog = await load(url)
        assert [(problem.source, cause in problem.cause) for problem in catalog.problems] == [(url, True)]
        assert not catalog.tables


async def test_a_page_that_needs_a_missing_browser_says_so(load, site):
    catalog = await load(site.add("/", "<h1>Fees</h1><div id=root></div><script src=/app.js></script>"))
    assert "no Chromium" in catalog.problems[0].cause


async def test_the_first_of_several_pages_is_not_passed_off_as_the_whole(load, site):
    catalog = await load(site.add("/", f"{TABLE}{TABLE.replace('<td>', '<td>1')}<a href='?page=2'>Next ›</a>"))
    assert len(catalog.tables) == 2
    for table in catalog.tables:
        assert any(note.level == "warning" and "next page" in note.text for note in table.notes)


def test_importing_it_is_light():
    code = "import sys, analyst.tools.web; print({'httpx', 'playwright', 'lxml', 'duckdb'} & {*sys.modules})"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
