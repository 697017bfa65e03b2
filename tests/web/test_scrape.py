import time

import pytest

from analyst.tools.errors import ToolError


@pytest.fixture
def scrape(web, workers, tmp_path):
    def scrape(url, follow="next", **options):
        options = {"links": "", "table": "", "pages": 20, "question": "", "timeout": 60} | options
        return web.scrape(workers, url, tmp_path, name="ports", follow=follow, **options)

    return scrape


def page(number, pager=""):
    hours = "<table><tr><th>Day<th>Opens<tr><td>Mon<td>9<tr><td>Tue<td>10</table>"
    cells = "".join(f"<tr><td>P{number}{side}<td>${number},000" for side in "ab")
    return f"{hours}<table><tr><th>Port<th>Fee{cells}<tr><td>Total<td>${2 * number},000</table>{pager}"


def link(target):
    return f"<a rel=next href='{target}'>on</a>"


async def test_pagination_of_each_kind_gives_one_table(scrape, site, rows):
    site.add("/l", page(1, link("/l?page=2")))
    site.add("/l?page=2", page(2, "<a href='?page=9'>»</a> <a href='?page=3'>3</a>"))
    site.add("/l?page=3", page(3, "<a href='/l?page=2'>Previous</a> <a href='/last'>Next ›</a>"))
    site.add("/last", page(4, link("/l")))
    table, warnings = await scrape(site.url("/l"))
    assert (table.name, [column.name for column in table.columns]) == ("ports", ["Port", "Fee", "page_url"])
    assert [row[:2] for row in rows(table)] == [(f"P{n}{side}", n * 1000) for n in (1, 2, 3, 4) for side in "ab"]
    assert rows(table)[-1][2] == site.url("/last")
    assert warnings == []
    assert sorted(site.hits) == ["/l", "/l?page=2", "/l?page=3", "/last", "/robots.txt"]


async def test_a_site_that_repeats_its_last_page_ends_there(scrape, site):
    for number in range(1, 9):
        site.add(f"/{number}", page(min(number, 2), link(number + 1)))
    table, warnings = await scrape(site.url("/1"))
    assert (table.rows, warnings, "/4" in site.hits) == (4, [], False)


async def test_the_one_card_of_a_last_page_is_kept(scrape, site, rows):
    cards = [f"<div class=port><h3>P{n}</h3><span class=fee>{n}</span></div>" for n in range(4)]
    site.add("/2", cards[3])
    table, warnings = await scrape(site.add("/1", "".join(cards[:3]) + link(2)))
    assert ([row[:2] for row in rows(table)], warnings) == ([(f"P{n}", n) for n in range(4)], [])


@pytest.mark.parametrize(
    ("target", "options", "reason"),
    [
        ("/2", {"pages": 1}, "limit of 1 pages"),
        ("/2", {"follow": "none", "table": "fees"}, "next page"),
        ("/gone", {}, "404"),
        ("/private/2", {}, "robots.txt"),
        ("{other}", {}, "another site"),
        ("/busy", {}, "pause of 900 seconds"),
        ("/prose", {}, "no such table"),
    ],
)
async def test_stopping_early_is_always_said(scrape, site, other, target, options, reason):
    site.add("/robots.txt", "User-agent: *\nDisallow: /private/", type="text/plain")
    site.add("/busy", status=429, headers={"Retry-After": 900})
    site.add("/prose", "<p>Closed for the winter.</p>")
    table, warnings = await scrape(site.add("/1", page(1, link(target.format(other=other.url())))), **options)
    assert table.rows == 2
    assert [reason in warning for warning in warnings] == [True]
    assert "/private/2" not in site.hits
    assert other.connections == 0


async def test_robots_rules_for_this_agent_are_read_to_the_end_and_literally(scrape, site):
    rules = "Disallow: /old\n" * 5001 + "Disallow: /%2A\nDisallow: /3$"
    site.add("/robots.txt", f"User-agent: *\nDisallow: /\n\nUser-agent: Data-Analyst-Agent\n{rules}", type="text/plain")
    site.add("/2", page(2, link(3)))
    table, [warning] = await scrape(site.add("/1", page(1, link(2))))
    assert table.rows == 4 and "robots.txt" in warning and "/3" not in site.hits


async def test_the_deadline_keeps_the_pages_so_far(scrape, site):
    site.route("/2", lambda _: site.closing.wait())
    table, warnings = await scrape(site.add("/1", page(1, link(2))), timeout=8)
    assert table.rows == 2
    assert "incomplete" in warnings[0]


async def test_retry_after_is_honoured(scrape, site):
    times = []

    def respond(request):
        times.append(time.monotonic())
        request.reply(page(2), status=200 if times[1:] else 429, headers={"Retry-After": 1})

    site.route("/2", respond)
    table, warnings = await scrape(site.add("/1", page(1, link(2))))
    assert (table.rows, warnings) == (4, [])
    assert times[1] - times[0] >= 1


async def test_each_detail_page_gives_a_row(scrape, site, rows):
    for n in (1, 2, 3):
        facts = f"<table><tr><th>Berths<td>{n}</table><p><b>Depth:</b> {n}.5</p>"
        facts += f"<table><tr><td>Owner<td>O{n}<tr><td>Cranes<td>{n}</table>"
        site.add(f"/port/{n}", f"<nav><a href=/>Home</a></nav><h1>P{n}</h1><p class=fee>${n}0</p>{facts}")
    site.add("/list/2", "<a href=/port/3>P3</a> <a href=/port/4>P4</a> <a href=/port/1#top>P1</a>")
    url = site.add("/", "<a href=/port/1>P1</a> <a href=/port/2>P2</a> <a href=/about>Us</a>" + link("/list/2"))
    table, warnings = await scrape(url, "links", links="/port/")
    assert [column.name for column in table.columns] == [
        "title",
        "fee",
        "Berths",
        "Depth",
        "Owner",
        "Cranes",
        "page_url",
    ]
    assert rows(table) == [(f"P{n}", n * 10, n, n + 0.5, f"O{n}", n, site.url(f"/port/{n}")) for n in (1, 2, 3)]
    assert ["/port/4: the server answered 404" in warning for warning in warnings] == [True]


async def test_linked_pages_with_tables_are_joined(scrape, site, rows):
    for n in (1, 2):
        site.add(f"/year/{n}", f"<h1>Year {n}</h1>{page(n)}")
    table, _ = await scrape(site.add("/", "<a href=/year/1>1</a> <a href=/year/2>2</a>"), "links", links="year")
    assert [row[0] for row in rows(table)] == ["P1a", "P1b", "P2a", "P2b"]


async def test_a_file_can_be_scraped(scrape, site, rows):
    table, warnings = await scrape(site.add("/fees.csv", "port,fee\nAlta,4\n", type="text/csv"), "none")
    assert (table.name, rows(table), warnings) == ("ports", [("Alta", 4)], [])


async def test_nothing_to_scrape_is_an_error_that_names_the_url(scrape, site):
    url = site.add("/", "<p>Closed.</p>")
    for follow, cause in (("next", "no table"), ("links", "no links")):
        with pytest.raises(ToolError, match=f"{url}.*{cause}"):
            await scrape(url, follow)


async def test_an_endless_scroll_without_a_browser_is_not_passed_off_as_whole(scrape, site):
    table, warnings = await scrape(site.add("/", page(1, "<script>addEventListener('scroll', more)</script>")))
    assert table.rows == 2 and "may show more as it is scrolled" in warnings[0]
