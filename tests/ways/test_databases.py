"""A database's URL in the place of a file, on the servers that `.ci/servers` starts."""

import json
from pathlib import Path
from unittest.mock import ANY

import duckdb
import pytest
from mcp import Client

from analyst.agent.project import read_project
from analyst.api.cli import doctor
from analyst.api.cli.init import run_init
from analyst.api.local import runs
from analyst.api.local.profile import profile_sources
from analyst.api.mcp import make_server
from tests.support.databases import PASSWORD, SERVERS, fill_shop, new_database
from tests.support.runs import plan_of, step
from tests.support.service import serving

pytestmark = pytest.mark.slow

JOIN = "SELECT sum(price * target) FROM orders JOIN targets USING (status)"
BARS = {"kind": "bar", "x": "status", "y": "total"}
ORDERS = plan_of(step("n", "SELECT count(*) FROM orders"), shape="value")


@pytest.fixture(scope="module", params=SERVERS)
def shop(request, tmp_path_factory):
    with new_database(request.param) as database:
        yield request.param, database.url, fill_shop(database, tmp_path_factory.mktemp("shop"))


@pytest.fixture(autouse=True)
def no_password_is_written(here):
    yield
    assert [path for path in here.rglob("*") if path.is_file() and PASSWORD.encode() in path.read_bytes()] == []


async def test_a_model_queries_it_and_a_follow_up_joins_a_file(shop, ask, scripted):
    _, url, files = shop
    tables = ", ".join(f"{name} AS (FROM '{path}')" for name, path in files.items())
    ((owed,),) = duckdb.connect().execute(f"WITH {tables} {JOIN}").fetchall()
    scripted.script(ORDERS, plan_of(step("owed", JOIN), shape="value"))
    options = {"settings": {"openai_base_url": scripted.url}, "effort": "quick"}
    first = await ask("How many orders?", [url], save_plan=Path("plan.json"), **options)
    second = await ask("Weigh them by target.", [str(files["targets"])], after="last", **options)
    assert first[:2] == (0, "3000\n") and float(second[1]) == float(owed)
    assert "How many orders?" in scripted.requests[1].text and "customers" in scripted.requests[1].text
    assert PASSWORD not in str([first, second, [request.text for request in scripted.requests]])


async def test_simple_questions_need_no_model(shop, ask):
    _, url, files = shop
    questions = "How many customers are there?\nWhat is the highest price?\nHow many orders did Customer 7 have?"
    sql = f"SELECT 60, max(price)::DOUBLE, count(*) FILTER (customer_id = 7) FROM '{files['orders']}'"
    status, out, _ = await ask(questions, [url])
    assert (status, json.loads(out)) == (0, list(duckdb.connect().execute(sql).fetchall()[0]))


async def test_a_plan_made_on_a_file_runs_on_the_table_that_is_like_it(shop, ask, scripted):
    Path("january.csv").write_text("id,status,price,quantity\n1,paid,2.50,4\n2,open,1.00,1\n")
    count = step("n", "SELECT count(price) FROM january WHERE status = $status")
    drawn = step("bars", "SELECT status, sum(price) AS total FROM january GROUP BY 1", "chart", chart=BARS)
    loaded = step("rows", "result = len(table('january'))", "stats")
    outputs = {"n": "integer", "bars": "png_base64", "rows": "integer"}
    scripted.script(plan_of(count, drawn, loaded, outputs=outputs, parameters={"status": "paid"}))
    options = {"settings": {"openai_base_url": scripted.url}, "effort": "quick"}
    await ask("Report, with a chart.", ["january.csv"], save_plan=Path("plan.json"), **options)
    plan = json.loads(Path("plan.json").read_text())
    status, out, err = await ask("Report, with a chart.", [shop[1]], plan=plan, parameters={"status": "open"})
    ((n,),) = (
        duckdb.connect().execute(f"SELECT count(price) FROM '{shop[2]['orders']}' WHERE status = 'open'").fetchall()
    )
    assert status == 0 and "orders is like it" in err
    assert json.loads(out) == {"n": n, "bars": ANY, "rows": 3000}


async def test_a_server_reads_its_operators_database_and_no_other(shop, make_services, scripted, monkeypatch):
    server, url, _ = shop
    Path("operator.toml").write_text("[databases.shop]\nurl_env = 'SHOP_URL'")
    monkeypatch.setenv("SHOP_URL", url)
    scripted.script(ORDERS)
    with new_database(server) as other:
        other.run("CREATE TABLE salaries (pay int)")
        async with serving(make_services(project=Path("operator.toml"), openai_base_url=scripted.url)) as service:
            record = await service.finished(await service.start(f"How many orders are in {other.url} ?", {}))
    assert record["answer"] == 3000 and "is not connected to" in str(record["warnings"])
    sent = str([record, [request.text for request in scripted.requests]])
    assert PASSWORD not in sent and "salaries" not in sent


async def test_another_process_is_told_to_give_the_password_again(shop, ask):
    _, url, _ = shop
    assert (await ask("How many orders are there?", [url]))[:2] == (0, "3000\n")
    runs._database_urls.clear()
    status, _, err = await ask("Count.", [], after="last", plan=ORDERS)
    assert status == 3 and "give its URL again" in err
    assert (await ask("Count.", [url], after="last", plan=ORDERS))[:2] == (0, "3000\n")


async def test_a_database_that_a_follow_up_adds_takes_no_earlier_tables_name(shop, ask):
    server, url, _ = shop
    with new_database(server) as other:
        other.run("CREATE TABLE orders (id int)", "INSERT INTO orders VALUES (1)")
        await ask("Count.", [url], plan=ORDERS)
        runs._database_urls.clear()
        added = f"{other.url.rpartition('/')[2]}_orders"
        both = plan_of(step("old", "SELECT count(*) FROM orders"), step("new", f"SELECT count(*) FROM {added}"))
        assert json.loads((await ask("Count.", [other.url, url], after="last", plan=both))[1]) == {
            "old": 3000,
            "new": 1,
        }


@pytest.mark.parametrize("plan", [None, ORDERS])
async def test_a_wrong_password_is_named_and_not_shown(shop, ask, plan):
    status, _, err = await ask("How many orders are there?", [shop[1].replace(PASSWORD, f"{PASSWORD}@/ 2")], plan=plan)
    assert status == 3 and PASSWORD not in err
    assert "password" in err.partition("no answer")[2]


async def test_init_names_its_variable_and_the_project_then_serves_every_way_in(shop, make_services, monkeypatch):
    url, services = shop[1], make_services()
    assert await run_init(services, [url], Path("first.toml"), force=False) == 0
    assert read_project(Path("first.toml")).databases == {}
    monkeypatch.setenv("SHOP_URL", url)
    await run_init(services, [url], Path("analyst.toml"), force=False)
    assert list(read_project(None, Path()).urls().values()) == [url]
    assert "2 tables" in (await doctor.check_project(services)).text
    assert (await profile_sources(services, [url])).text == (await profile_sources(services, [])).text
    async with Client(make_server(runs.Runs(services))) as client:
        reply = await client.call_tool("sql", {"query": "SELECT min(id) AS a, max(id) AS z FROM customers"})
    assert reply.structured_content["answer"] == [{"a": 1, "z": 60}]
    monkeypatch.setenv("SHOP_URL", url.replace(PASSWORD, f"{PASSWORD}2"))
    assert (finding := await doctor.check_project(services)).state == "FAILED" and PASSWORD not in finding.text
