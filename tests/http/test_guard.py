"""The token, and what a browser may be made to send by another site."""

import pytest

BEARER = {"Authorization": "Bearer s3cret"}
PROXIED = {"X-Forwarded-For": "192.0.2.1", "X-Forwarded-Proto": "https"}


async def test_the_token_guards_everything_but_health_and_the_page(serve):
    service = await serve(api_token="s3cret")
    document = (await service.client.get("/openapi.json", headers=BEARER)).json()
    assert document["security"] == [{"token": []}]
    routes = [(method, path) for path, methods in document["paths"].items() for method in methods if path != "/healthz"]
    assert len(routes) > 10
    for method, path in [*routes, ("post", "/api"), ("get", "/openapi.json"), ("post", "/static/x"), ("get", "/x")]:
        reply = await service.client.request(method, path)
        assert (reply.status_code, reply.headers["www-authenticate"]) == (401, "Bearer"), path
    for wrong in (b"Bearer s3cre", b"Basic s3cret", b"s3cret", b"Bearer", b"Bearer \xe9"):
        assert (await service.client.get("/info", headers={"Authorization": wrong})).status_code == 401
    for path in ("/healthz", "/", "/static/x"):
        assert (await service.client.get(path)).status_code in (200, 404)
    info = await service.client.get("/info", headers=BEARER | {"Host": "any.example"})
    assert (info.json()["planner"], info.json()["model"], info.json()["deadline"]) == ("builtin", None, 170)


async def test_runs_are_listed_only_under_a_token(serve, service):
    assert (await service.client.get("/runs")).status_code == 403
    guarded = await serve(api_token="s3cret")
    guarded.client.headers.update(BEARER)
    urls = [await guarded.start(question, deadline=0.001) for question in ("First?", "Second?")]
    listed = (await guarded.client.get("/runs")).json()
    assert [(f"/runs/{run['id']}", run["question"]) for run in listed] == [(urls[1], "Second?"), (urls[0], "First?")]


async def is_let_in(service, method, headers):
    reply = await service.client.request(method, "/api/" if method == "POST" else "/info", headers=headers)
    assert not any(name.startswith("access-control") for name in reply.headers)
    return reply.status_code != 403


@pytest.mark.parametrize(
    ("method", "headers"),
    [
        ("POST", {"Origin": "https://other.example", "Sec-Fetch-Site": "cross-site"}),
        ("POST", {"Origin": "http://localhost:3000", "Sec-Fetch-Site": "same-site"}),
        ("POST", {"Origin": "http://127.0.0.1:3000"}),
        ("POST", {"Origin": "null"}),
        ("GET", {"Sec-Fetch-Site": "cross-site"}),
        ("OPTIONS", {"Origin": "https://other.example", "Access-Control-Request-Method": "POST"}),
        # A name that was pointed at loopback, and then with the headers that its scripts are able to add.
        ("POST", {"Host": "other.example:8000", "Origin": "http://other.example:8000"}),
        ("GET", {"Host": "other.example:8000"}),
        ("GET", {"Host": "localhost.other.example"}),
        ("POST", {"Host": "other.example", "Origin": "http://other.example", **PROXIED}),
        ("GET", {"Host": "other.example", "X-Forwarded-Host": "localhost", **PROXIED}),
    ],
)
async def test_another_site_can_neither_start_nor_read_runs(service, method, headers):
    assert not await is_let_in(service, method, headers)


@pytest.mark.parametrize(
    ("method", "headers"),
    [
        ("POST", {"Host": "localhost:8000", "Origin": "http://localhost:8000", "Sec-Fetch-Site": "same-origin"}),
        ("POST", {"Host": "[::1]:8000", "Origin": "http://[::1]:8000"}),
        ("GET", {"Sec-Fetch-Site": "none"}),
        # Through a tunnel, with no setting: a program that posts, and the page over HTTPS.
        ("POST", {"Host": "a.tunnel.example", **PROXIED}),
        ("GET", {"Host": "a.tunnel.example", "Sec-Fetch-Site": "same-origin", **PROXIED}),
        ("POST", {"Origin": "https://a.tunnel.example", "X-Forwarded-Host": "a.tunnel.example", **PROXIED}),
    ],
)
async def test_its_own_page_and_programs_are_let_in(service, method, headers):
    assert await is_let_in(service, method, headers)


async def test_the_refusal_of_a_name_says_how_to_allow_it(serve, service):
    refused = await service.client.get("/info", headers={"Host": "data.example:8443"})
    assert "ANALYST_SERVER_NAMES=data.example " in refused.json()["detail"]
    named = await serve(server_names="Data.example, *.tunnel.example")
    for host in ("data.example:8443", "a.tunnel.example"):
        assert await is_let_in(named, "GET", {"Host": host})
    assert await is_let_in(named, "POST", {"Origin": "https://data.example"})
    assert not await is_let_in(named, "POST", {"Host": "a.tunnel.example", "Origin": "https://b.tunnel.example"})
