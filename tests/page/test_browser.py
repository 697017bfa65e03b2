"""The page in real Chromium. Every test also fails on a console error or a breach of the content security policy."""

import asyncio
import datetime as dt
import json
import os
import re
import shutil
import threading

import pytest
from playwright.async_api import expect

from analyst.agent.record import Record
from tests.support.model_server import FAULTS
from tests.support.needs import need
from tests.support.page import PHONE
from tests.support.runs import TRIPS, plan_of, step

pytestmark = pytest.mark.slow

TOTAL = plan_of(step("total", "SELECT sum(fare) FROM trips"))
MARKUP = "<img src=x onerror=alert(1)><b>&amp;"

DROP = """files => {
  const dataTransfer = new DataTransfer();
  for (const [name, bytes] of files) dataTransfer.items.add(new File([new Uint8Array(bytes)], name));
  document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true }));
}"""


async def test_a_conversation_from_the_first_file_to_its_export_and_deletion(visit):
    tab = await visit()
    page, store = tab.page, tab.service.services.store
    figures = page.locator(".figure")
    await tab.attach(
        {"shop.csv": "day,city,cost\n01/02/2025,Zürich,€1000\n03/04/2025,Bern,€2000\n05/04/2025,Bern,€1\n"}
    )
    await expect(page.locator("#data")).to_contain_text("Dates, from 2025-01-02 to 2025-05-04")
    await expect(page.locator("#data")).to_contain_text("Numbers in €, from 1 to 2000")
    await page.get_by_text("Misread? Correct it").click()
    await page.get_by_label("Date order").select_option("day-first")
    await tab.button("Read again").click()
    await expect(page.locator("#data td").first).to_have_text("2025-02-01")
    await tab.box.fill("What is the latest day?")
    await page.reload()
    await expect(page.locator("#data td").first).to_have_text("2025-02-01")
    await tab.button("Ask").click()
    await expect(figures).to_have_text(["2025-04-05"])

    await tab.ask("What is the average cost?")
    await expect(tab.answer(1).locator(".amount")).to_have_text("€1,000.33exactly 1000.33333333333")
    await expect(tab.answer(1).locator(".reading")).to_contain_text("mean cost")
    await tab.button("Edit SQL", await tab.open_evidence(1)).click()
    await tab.edit("SELECT max(price) FROM shop")
    await expect(tab.answer(1).locator(".editor").get_by_role("alert")).to_contain_text('"price" not found')
    await tab.edit("SELECT city, max(cost) AS top FROM shop GROUP BY 1 ORDER BY 1")
    await expect(tab.answer(1).locator("th")).to_have_text(["city", "top (€)"])
    assert len(store.ids()) == 3
    await tab.box.fill("Now split that by city")
    await page.reload()
    await expect(tab.answer(1)).to_contain_text(re.compile("Before the edit: 1000.33.*SQL · edited"))
    csv = "\ufeffcity,top\nBern,2000\nZürich,1000\n".encode()
    assert await tab.download("Download CSV") == ("what-is-the-average-cost.csv", csv)
    await tab.button("Original").click()
    await expect(figures).to_have_text(["2025-04-05", "€1,000.33"])

    await tab.button("Ask").click()
    suggestion = tab.answer(2).locator(".suggestions button").first
    suggested = await suggestion.inner_text()
    await tab.box.fill("Half typed")
    await suggestion.click()
    await expect(tab.answer(3).locator("h2")).to_have_text(suggested)
    await expect(tab.box).to_have_value("Half typed")
    await tab.button("See the data").click()
    await expect(page.locator("#data td").first).to_have_text("2025-02-01")
    assert await tab.fits_a_phone()

    starts = {"Web page": b"<!", "PDF": b"%PDF", "Excel workbook": b"PK", "Notebook": b"{"}
    saved = {label: await tab.download(label) for label in starts}
    assert all(saved[label][1].startswith(start) for label, start in starts.items())
    name, report = saved["Web page"]
    assert name == "what-is-the-latest-day.html" and b"What is the average cost?" in report

    await page.get_by_role("link", name="New conversation").click()
    await expect(page.locator("#conversations li")).to_have_text([re.compile(r"latest day\?shop.csv.*3 follow-ups")])
    await expect(tab.box).to_have_value("")
    await expect(page.locator("#files li")).to_have_count(0)
    page.once("dialog", lambda dialog: dialog.accept())
    await page.get_by_role("button", name="Delete").click()
    await expect(page.locator("#history")).to_be_hidden()
    assert store.ids() == []
    assert await page.evaluate("Object.values(localStorage)") == ["[]"]


async def test_looks_and_reviews_show_though_the_stream_is_held_and_a_plan_takes_parameters(visit, scripted):
    total = step("total", "SELECT sum(fare) FROM trips WHERE km > $km", reading="The fares of trips over a distance.")
    stands = {"steps": [], "outputs": []}
    replies = [
        stands | {"steps": [step("cities", "SELECT DISTINCT city FROM trips", reading="Which cities there are.")]},
        plan_of(total, shape="value", parameters={"km": 3}),
        stands,
        plan_of(
            step("by_city", "SELECT city, sum(fare) / 3 AS third FROM trips GROUP BY 1 ORDER BY 1"),
            step("text", "Say it.", "write"),
            shape="files",
            outputs={"report.html": ("file", "text")},
        ),
        stands,
        {"text": "# Fares\n\n**{{by_city[0].city}}** comes first."},
    ]
    turn = threading.Semaphore(0)
    scripted.respond = lambda _: turn.acquire(timeout=60) and replies.pop(0)
    tab = await visit(openai_base_url=scripted.url, model="scripted", effort="thorough")
    page, figure = tab.page, tab.page.locator(".figure")
    await page.route("**/events", lambda route: None)

    await tab.ask("What did the long trips cost?", {"trips.csv": TRIPS})
    await expect(tab.status).to_have_text("Making a plan…")
    await expect(page.locator(".clock")).to_have_text(re.compile(r"\d+ s left"))
    turn.release()
    await expect(page.locator(".planned")).to_contain_text("Look Which cities there are.")
    turn.release()
    await expect(tab.status).to_have_text("Reviewing the results…")
    turn.release(4)
    await expect(figure).to_have_text("82.25")
    await expect(page.locator(".details > summary")).to_contain_text("1 look · 1 review")

    await page.get_by_label("km").fill("far")
    await tab.button("Run again").click()
    await expect(tab.alert).to_contain_text("takes a value like 3")
    await page.get_by_label("km").fill("14")
    await tab.button("Run again").click()
    await expect(page.locator(".warning")).to_have_text("Changed km is 14, not 3.")
    await expect(figure).to_have_text("31")

    await tab.ask("Write a report of that as report.html")
    await expect(page.locator(".report strong")).to_have_text("Hull")
    await expect(page.locator(".exhibit td").nth(1)).to_have_text("10.33")
    await page.get_by_label("Exact values").check()
    await expect(page.locator(".exhibit td").nth(1)).to_have_text("10.3333333333333")
    assert b"comes first" in (await tab.download("Download report.html"))[1]

    details = await tab.open_details()
    await tab.box.fill("Half typed")
    await tab.button("Change the question", details).click()
    await expect(page.locator("#composer-notice")).to_contain_text("without the saved plan")
    await tab.button("Undo").click()
    await expect(tab.box).to_have_value("Half typed")

    await tab.button("Run on new files").click()
    await expect(page.locator("#plan li")).to_have_text("What did the long trips cost?")
    await expect(tab.box).to_be_hidden()
    await tab.attach({"april.csv": "city,fare,km\nHull,5,1\nYork,7,9\n"})
    await page.get_by_label("km").fill("0")
    await tab.button("Run the plan").click()
    await expect(figure).to_have_text("12")
    await page.get_by_role("link", name="New conversation").click()
    await expect(page.locator("#files li")).to_have_count(0)
    assert len(scripted.requests) == 6


async def test_a_header_row_or_a_range_is_corrected_before_asking(visit):
    tab = await visit()
    page = tab.page
    await tab.attach({"t.csv": "a,b,c\nd,e,f\nx,1,2\ny,3,4\n"})
    await page.get_by_text("Misread? Correct it").click()
    await page.get_by_label("Header row").fill("2")
    await page.keyboard.press("Enter")
    await expect(page.locator("#data th")).to_have_text(["d", "e", "f"])
    await page.get_by_label("Header row").fill("")
    await page.get_by_label("Range").fill("B2:C3")
    await page.keyboard.press("Enter")
    await expect(page.locator("#data td")).to_have_text(["1", "2"])
    await page.get_by_label("Range").fill("nowhere")
    await page.keyboard.press("Enter")
    await expect(page.locator("#data .warning")).to_contain_text("nowhere")
    await expect(page.get_by_label("Range")).to_have_value("nowhere")


async def test_charts_can_be_read_on_a_phone_and_edited(visit):
    # Slanted labels' boxes overlap though their letters do not.
    overlaps = """ticks => ticks.filter(tick => !tick.getAttribute("transform").includes("rotate(-45"))
        .map(tick => tick.getBoundingClientRect())
        .filter((box, at, all) => at && box.left < all[at - 1].right - 3).length"""
    bars = {"kind": "bar", "x": "place", "y": "n"}
    plan = plan_of(
        step("few", "FROM t LIMIT 5", "chart", chart=bars),
        step("many", "FROM t", "chart", chart=bars),
        outputs={"few": "data_uri", "many": "data_uri"},
    )
    tab = await visit()
    await tab.page.set_viewport_size(PHONE)
    await tab.page.emulate_media(color_scheme="dark")
    await tab.ask("", {"t.csv": "place,n\n" + "".join(f"Harbour no {n},{n}\n" for n in range(30)), "plan.json": plan})
    for position, labels in enumerate((5, 30)):
        await expect(tab.answer(position).locator(".chart-title")).to_be_visible()
        ticks = tab.answer(position).locator(".xtick text")
        assert (await ticks.count(), await ticks.evaluate_all(overlaps)) == (labels, 0)
    await expect(tab.page.locator(".stage.scrolls")).to_have_count(1)
    assert await tab.fits_a_phone()

    await tab.button("Edit chart").first.click()
    await tab.page.get_by_label("Kind").select_option("heatmap")
    await tab.button("Run again").click()
    await expect(tab.alert).to_contain_text("needs a column")
    await tab.page.get_by_label("Kind").select_option("pie")
    await tab.page.get_by_label("Title").fill("Five harbours")
    await tab.page.keyboard.press("Enter")
    await expect(tab.answer(0).locator(".chart-title")).to_have_text("Five harbours")
    await expect(tab.answer(0).locator(".pielayer .slice").first).to_be_visible()


async def test_every_sample_runs_in_one_click_with_no_key(visit):
    tab = await visit()
    page = tab.page

    async def run(title, heading):
        await page.get_by_role("link", name="Analyst").click()
        await page.get_by_role("button", name=title).click()
        await expect(page.locator("#announcer")).to_have_text(heading)

    await run("allotment", "3 of 4 questions answered")
    assert not await page.evaluate("'Plotly' in window")
    evidence = await tab.open_evidence(1)
    await expect(evidence.locator("mark")).to_have_text([re.compile("^Bonfires are allowed from November")])
    await expect(evidence.locator("blockquote")).to_contain_text("Compost what you can.")
    await expect(tab.answer(3)).to_contain_text(re.compile("No answer.*Insufficient evidence.*Add a document"))
    await expect(tab.answer(0)).not_to_contain_text("tractor")

    await run("reorder", "2 files written")
    await expect(page.locator(".report h3")).to_have_text("Parts to reorder")
    await expect(tab.answer(1).locator("tbody tr")).to_have_count(6)
    assert (await tab.download("Download report.md"))[1].startswith(b"# Parts to reorder\n")
    assert b"Touring tyre,Wheelhouse,1.8,3,552.00\n" in (await tab.download("Download orders.csv"))[1]

    await run("ferry", "5 questions answered")
    await expect(page.locator(".figure")).to_have_text(["North Isle", "0.82", "14890"])
    bars = tab.answer(4)
    await expect(bars.locator(".chart-title")).to_be_visible()
    await bars.locator(".bars .point").first.hover(force=True)
    await expect(bars.locator(".hovertext")).to_be_visible()
    assert (await tab.download("Download image", bars))[1].startswith(b"\x89PNG")
    assert (await tab.download("Download CSV", bars))[1].count(b"\n") == 5
    assert await tab.fits_a_phone()

    await page.route("**/*.figure.json", lambda route: route.abort())
    await run("footpaths", "4 questions answered")
    await expect(page.locator(".figure")).to_have_text(["17", "Market", "6"])
    await expect(page.locator(".stage img")).to_have_js_property("naturalWidth", 900)

    await page.get_by_role("link", name="New conversation").click()
    await expect(page.locator("#conversations a")).to_have_count(4)


async def test_markup_in_names_cells_questions_and_reports_stays_text(visit):
    heatmap = {"kind": "heatmap", "x": "label", "y": "again", "value": "n", "title": MARKUP}
    report = f"# Title\n\n{MARKUP} [a](https://example.invalid/a) ![b](https://example.invalid/b.png)"
    plan = plan_of(
        step("cells", f'SELECT label, 9007199254740993 AS "{MARKUP}", 1 AS "2024" FROM t -- {MARKUP}'),
        step("heat", "SELECT *, label AS again FROM t", "chart", chart=heatmap, reading=MARKUP),
        step("note", f"SELECT '{report}' FROM t LIMIT 1"),
        step("broken", f'SELECT "{MARKUP}" FROM t'),
        outputs={
            MARKUP: ("json", "cells"),
            "heat": "png_base64",
            "note.md": ("file", "note"),
            "7": ("number", "broken"),
        },
        assumptions=[MARKUP],
    )
    tab = await visit()
    page = tab.page
    files = {"plan.json": plan, "t.csv": f"label,n\n{MARKUP},1\n=1+1,2\n", f"{MARKUP}{'w' * 90}.md": "Some words."}
    await tab.ask(f"{MARKUP} </script>", files)
    await expect(page.locator("#announcer")).to_have_text("3 of 4 questions answered")

    await expect(tab.answer(0).locator("th")).to_have_text(["label", MARKUP, "2024"])
    await expect(tab.answer(0).locator("tbody tr").first.locator("td")).to_have_text([MARKUP, "9007199254740993", "1"])
    await expect(page.locator(".chart-title")).to_have_text(MARKUP)
    await expect(page.locator(".report")).to_contain_text(
        "<img src=x onerror=alert(1)><b>& a (https://example.invalid/a)"
    )
    await expect(tab.answer(3)).to_contain_text(re.compile("No answer.*<img src=x.*edit the program", re.S))
    assert b"\n'=1+1,9007199254740993,1\n" in (await tab.download("Download CSV"))[1]
    await tab.open_details()
    copied = json.loads(await tab.copy("JSON"))
    assert list(copied) == [MARKUP, "heat", "note.md", "7"]
    assert copied[MARKUP][0][MARKUP] == 9007199254740993

    await page.evaluate("document.querySelectorAll('#thread details').forEach(each => each.open = true)")
    await expect(page.locator(".grounds")).to_have_count(4)
    await expect(page.locator("#thread").locator("img, b, script, a")).to_have_count(0)
    assert await tab.fits_a_phone()


async def test_other_files_are_previewed_and_downloaded(visit):
    plan = plan_of(
        step("for_json", "SELECT city, km FROM trips ORDER BY km"),
        step("for_xlsx", "SELECT day FROM trips ORDER BY day"),
        step("for_text", "SELECT '# ' || max(city) FROM trips"),
        shape="files",
        outputs={"a b/#1.json": ("file", "for_json"), "b.xlsx": ("file", "for_xlsx"), "c.txt": ("file", "for_text")},
    )
    tab = await visit()
    await tab.ask("", {"trips.csv": TRIPS, "plan.json": plan})
    await expect(tab.answer(0).locator("th")).to_have_text(["city", "km"])
    await expect(tab.answer(1).locator("td").first).to_have_text("2025-03-01")
    await expect(tab.answer(2).locator("pre")).to_have_text("# York")
    assert json.loads((await tab.download("Download #1.json"))[1])[0] == {"city": "Leeds", "km": 2}
    assert (await tab.download("Download b.xlsx"))[1].startswith(b"PK")


async def test_a_folder_keeps_its_paths_and_the_copied_curl_gives_the_same_answer(visit, tmp_path):
    need(shutil.which("curl"), "curl is not installed")
    question = '@home: what\'s the "total"; $HOME `id` \\n\nof the fares?'
    path = "it's; a, folder/trips.csv"
    task = tmp_path / "task"
    for name, text in {"questions.txt": question, path: TRIPS, "plan.json": json.dumps(TOTAL), ".hidden": "x"}.items():
        (task / name).parent.mkdir(parents=True, exist_ok=True)
        (task / name).write_text(text)
    tab = await visit()
    await tab.page.set_input_files("#folder-picker", task)
    await expect(tab.page.get_by_label("Questions")).to_have_value(question)
    await expect(tab.page.locator("#files .path")).to_have_text(["plan.json", path])
    await tab.button("Run the plan").click()
    await expect(tab.page.locator(".figure")).to_have_text("89.5")
    await expect(tab.answer(0).locator("h2")).to_have_text("A saved plan")

    await tab.open_details()
    command = f"{await tab.copy('curl')} --silent --write-out '\\n%header{{x-analyst-run}}'"
    shell = await asyncio.create_subprocess_shell(command, cwd=task, env={"PATH": os.environ["PATH"]}, stdout=-1)
    body, run_id = (await shell.communicate())[0].decode().rsplit("\n", 1)
    record = (await tab.service.client.get(f"/runs/{run_id}")).json()
    assert (json.loads(body), record["question"], record["files"]) == ({"total": 89.5}, question, [path])


async def test_the_token_is_asked_for_and_a_whole_run_works_by_keyboard(visit):
    tab = await visit(api_token="open-sesame")
    page, urls = tab.page, []
    page.on("request", lambda request: urls.append(request.url))

    async def tab_to(target):
        for _ in range(30):
            await page.keyboard.press("Tab")
            if await target.evaluate("element => element === document.activeElement"):
                return
        raise AssertionError(f"The keyboard does not reach {target}")

    await expect(page.get_by_label("Token", exact=True)).to_be_focused()
    await page.keyboard.type("wrong\n")
    await expect(page.get_by_text("That token was not accepted")).to_be_visible()
    await page.keyboard.type("open-sesame\n")
    await expect(page.locator("#planner")).to_have_text("Planner: builtin")

    await page.get_by_label("Questions").fill("Typed by hand")
    dropped = {"questions.txt": "What is the total fare?".encode("utf-16"), "trips.csv": TRIPS.encode()}
    await page.evaluate(DROP, [[name, list(data)] for name, data in dropped.items()])
    await expect(page.get_by_label("Questions")).to_have_value("What is the total fare?")
    await expect(tab.button("Undo")).to_be_visible()
    await tab_to(tab.button("Ask"))
    await page.keyboard.press("Enter")
    await expect(page.locator(".figure")).to_have_text("89.5")

    await page.reload()
    await tab_to(page.locator(".evidence > summary"))
    await page.keyboard.press("Enter")
    await tab_to(tab.button("Edit SQL"))
    await page.keyboard.press("Enter")
    await tab_to(tab.button("Cancel"))
    await page.keyboard.press("Enter")
    await expect(tab.button("Edit SQL")).to_be_focused()
    await tab.open_details()
    assert b"fare" in (await tab.download("Download plan"))[1]
    assert "open-sesame" not in " ".join([*urls, await tab.copy("link"), await tab.copy("curl")])

    await tab.service.ask("How many trips?", {"trips.csv": TRIPS}, headers={"authorization": "Bearer open-sesame"})
    await page.get_by_role("link", name="New conversation").click()
    await expect(page.locator("#conversations a")).to_have_text(["How many trips?", "What is the total fare?"])
    await page.get_by_role("link", name="How many trips?").click()
    await expect(await tab.open_evidence(0)).to_contain_text("count(")
    await expect(tab.button("Edit SQL")).to_have_count(0)
    await expect(page.locator("#composer-state")).to_contain_text("Add trips.csv again.")


async def test_a_run_can_be_stopped(visit, scripted):
    scripted.fault = FAULTS["silence"]
    tab = await visit(openai_base_url=scripted.url)
    await tab.ask("What is the total fare?", {"trips.csv": TRIPS})
    await expect(tab.status).to_have_text("Making a plan…")
    run_id = tab.page.url.rpartition("=")[2]
    await tab.button("Stop and discard").click()
    await expect(tab.page.get_by_label("Questions")).to_have_value("What is the total fare?")
    await expect(tab.page.locator("#files .path")).to_have_text("trips.csv")
    assert (await tab.service.client.get(f"/runs/{run_id}")).status_code == 404


async def test_line_breaks_fall_only_between_the_clauses_of_a_query(visit):
    tab = await visit()
    cases = {
        "SELECT extract(year FROM day), ' from (select' AS \"a where\" FROM (SELECT * FROM t) ORDER BY 1 -- from b": (
            "SELECT extract(year FROM day), ' from (select' AS \"a where\"\n"
            "FROM (\n  SELECT *\n  FROM t\n)\nORDER BY 1 -- from b"
        ),
        (dollars := "SELECT count(*) FROM trips WHERE note = $$a ticket from York to Leeds$$"): dollars,
    }
    script = "async sql => (await import('/static/js/program.js')).withLineBreaks(sql, 'SQL')"
    assert {sql: await tab.page.evaluate(script, sql) for sql in cases} == cases


async def test_refusals_are_said_in_words_and_the_draft_is_kept(visit):
    tab = await visit(max_upload_mb=1)
    page = tab.page
    await tab.button("Ask").click()
    await expect(tab.alert).to_contain_text("Write a question first")

    await tab.ask("What is the total fare?", {"big.csv": "x" * 2**21})
    await expect(tab.alert).to_contain_text("These files total 2.0 MB, and this server takes 1 MB.")
    await tab.button("Remove big.csv").click()

    await tab.attach({"trips.csv": TRIPS})
    await tab.attach({"trips.csv": "fare\n1\n"})
    await tab.button("Keep both").click()
    await page.get_by_text("Options").click()
    await page.get_by_label("Time limit").fill("0")
    await tab.button("Ask").click()
    await expect(tab.alert).to_contain_text("Time limit must be")
    await page.get_by_label("Time limit").fill("")

    await tab.attach({"plan.json": plan_of(step("a", "FROM b"), step("b", "FROM a"))})
    await tab.button("Run the plan").click()
    await expect(tab.alert).to_contain_text("steps form a cycle")

    stand_ins = {
        "larger than this server accepts": lambda route: route.fulfill(status=413, body="<h1>nginx</h1>"),
        "The server is busy": lambda route: route.fulfill(status=429, body=""),
        "cannot be reached": lambda route: route.abort(),
    }
    for words, reply in stand_ins.items():
        await page.route(re.compile(r"/runs\?"), reply, times=1)
        await tab.button("Run the plan").click()
        await expect(tab.alert).to_contain_text(words)
    await expect(page.get_by_label("Questions")).to_have_value("What is the total fare?")
    await expect(page.locator("#files .path")).to_have_text(["plan.json", "trips.csv", "trips-2.csv"])


async def test_a_lost_connection_and_an_interrupted_or_deleted_run(visit):
    tab = await visit()
    page, store = tab.page, tab.service.services.store
    record = Record(id="a" * 32, created=dt.datetime.now(dt.UTC), question="How many?", files=["t.csv"], deadline=9)
    store.begin(record)
    store.finish(record, {})  # As a killed process leaves it: still running, and with no lock.
    link = f"{tab.service.url}/#run={record.id}"

    await page.route(f"**/runs/{record.id}", lambda route: route.abort())
    await page.goto(link)
    await expect(tab.alert).to_contain_text("connection to the server was lost")
    await page.unroute(f"**/runs/{record.id}")
    await expect(tab.alert).to_contain_text("The server stopped before this run ended")
    await tab.button("Change the question").click()
    await expect(tab.box).to_have_value("How many?")
    await expect(page.locator("#composer-state")).to_contain_text("Add t.csv again.")

    page.once("dialog", lambda dialog: dialog.accept())
    await tab.button("Delete conversation").click()
    await expect(page.get_by_role("status")).to_have_text("The conversation was deleted.")
    await expect(page.locator("#history")).to_be_hidden()
    await page.goto(link)
    await expect(tab.alert).to_contain_text("It has expired or was deleted")
