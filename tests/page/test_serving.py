"""What the page's routes serve, with no browser."""

import re
from itertools import product
from pathlib import Path

import pytest

import analyst.api.page
from analyst.api.page.previews import MOST_CHARS, MOST_ROWS, preview
from tests.support.service import serving

STATIC = Path(analyst.api.page.__file__).parent / "static"


async def test_the_page_and_its_samples_need_no_token_but_previews_do(make_services):
    async with serving(make_services(api_token="secret")) as service:
        get = service.client.get
        policy = (await get("/")).headers["content-security-policy"]
        assert "default-src 'none'" in policy and not re.search("unsafe-(inline|eval)", policy)

        samples = (await get("/static/samples.json")).json()
        paths = [f"/static/samples/{sample['name']}/files/{name}" for sample in samples for name in sample["files"]]
        assert {(await get(path)).status_code for path in paths} == {200}

        assert (await get("/static/%2e%2e/routes.py")).status_code == 404
        assert (await get("/static/samples/%2e%2e/routes.py")).status_code == 404
        assert (await get(f"/runs/{'a' * 32}/previews/0")).status_code == 401


async def test_plotly_is_compressed_and_sent_once(make_services):
    async with serving(make_services()) as service:
        first = await service.client.get("/static/plotly.min.js")
        again = await service.client.get("/static/plotly.min.js", headers={"If-None-Match": first.headers["etag"]})
    assert "plotly.js v" in first.text[:100]
    assert (first.headers["content-encoding"], again.status_code) == ("gzip", 304)


def test_a_report_has_no_links_images_or_html():
    text = "3. <i>a</i> [b](http://example.invalid) ![c](d.png) <http://e.invalid> `f`"
    (items,) = preview("a.md", text).content
    *words, code = items.children[0].children
    assert (items.tag, items.start, code.tag) == ("ol", 3, "code")
    assert "".join(words) == "<i>a</i> b (http://example.invalid) c (d.png) http://e.invalid "


@pytest.mark.parametrize("text", ["> " * 5000 + "a", "*a " * 5000 + "b" + "*" * 5000], ids=["quotes", "emphasis"])
def test_a_report_that_nests_without_end_is_left_as_text(text):
    assert preview("a.md", text) is None


def test_long_files_are_cut_and_say_so():
    report = preview("a.md", "1234567 " * 12 + "\n\n" + "9" * MOST_CHARS)
    assert (report.cut, len(report.content)) == (True, 1)
    table = preview("a.csv", "a,b\n" + '1,"two\nlines"\n' * 500)
    assert (len(table.rows), table.total_rows, table.rows[0]) == (MOST_ROWS, 500, ["1", "two\nlines"])


@pytest.mark.parametrize("scheme", [0, 1], ids=["light", "dark"])
def test_text_has_the_contrast_of_wcag_aa(scheme):
    block = (STATIC / "css" / "base.css").read_text().split(":root")[scheme + 1]
    colors = dict(re.findall(r"--([\w-]+): #(\w{6});", block))
    pairs = [*product(["ink", "quiet", "accent", "string", "amber", "red"], ["paper", "sheet", "wash"])]
    for text, ground in [*pairs, ("on-accent", "accent"), ("ink", "mark")]:
        darker, lighter = sorted(luminance(colors[name]) + 0.05 for name in (text, ground))
        assert lighter / darker >= 4.5, (text, ground)


def luminance(color):
    channels = [part / 255 for part in bytes.fromhex(color)]
    red, green, blue = (c / 12.92 if c <= 0.04045 else ((c + 0.055) / 1.055) ** 2.4 for c in channels)
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue
