"""Servers that are busy, or that allow only a part of a bucket. A scripted S3 server holds one file."""

import time
from urllib.parse import parse_qs, unquote, urlsplit

import pyarrow.parquet as pq
import pytest

from analyst.tools.errors import ToolError
from analyst.tools.lake.dataset import Access, Need
from analyst.tools.lake.locations import parse_s3
from analyst.tools.lake.scan import scan_dataset
from analyst.tools.lake.stores import _region
from analyst.tools.lake.survey import open_dataset
from tests.support.lake import write
from tests.support.site import Site

KEY = "team/gauges/a.parquet"


@pytest.fixture
def site(tmp_path):
    """`site.refusal(key, is_listing)` may give a status and an S3 error code."""
    write(tmp_path / "a.parquet", level=[1, 2, 3])
    body = (tmp_path / "a.parquet").read_bytes()

    def respond(request):
        url = urlsplit(request.path)
        query = parse_qs(url.query)
        key = query.get("prefix", [unquote(url.path).removeprefix("/tides/")])[0]
        if refusal := site.refusal(key, "list-type" in query):
            error = f"<Error><Code>{refusal[1]}</Code><Message>No.</Message></Error>"
            request.reply(error, status=refusal[0], headers={"Retry-After": 0.2})
        elif "list-type" in query:
            found = f"<Contents><Key>{KEY}</Key><Size>{len(body)}</Size></Contents>" * KEY.startswith(key)
            request.reply(f"<ListBucketResult><IsTruncated>false</IsTruncated>{found}</ListBucketResult>")
        else:
            request.reply(body if key == KEY else "", status=200 if key == KEY else 404)

    with Site() as site:
        site.refusal = lambda key, is_listing: None
        site.route("*", respond)
        yield site


def access_to(site, location="s3://tides/team/gauges/", **options):
    return Access(location, site.url(""), allow_hosts=[site.host], max_download=10**6, **options)


def levels(access, folder, between=lambda: None):
    dataset = open_dataset(access, "lake1", "", folder)
    between()
    scan_dataset(access, dataset, Need(frozenset([0]), every_column=True), folder / "out.parquet")
    return pq.read_table(folder / "out.parquet")["level"].to_pylist()


def busy_for(site, seconds):
    end = time.monotonic() + seconds
    site.refusal = lambda *_: (503, "SlowDown") if time.monotonic() < end else None


@pytest.mark.slow
@pytest.mark.parametrize("location", ["s3://tides/team/gauges/", f"s3://tides/{KEY}", f"http://{{host}}/tides/{KEY}"])
def test_a_busy_server_is_waited_for(site, tmp_path, location):
    access = access_to(site, location.format(host=site.host), retry_seconds=30)
    busy_for(site, 1.5)
    assert levels(access, tmp_path, between=lambda: busy_for(site, 1.5)) == [1, 2, 3]


@pytest.mark.parametrize(
    ("location", "words"),
    [("s3://tides/team/gauges/", "fetched.*stayed busy"), (f"http://{{host}}/tides/{KEY}", "fetched.*503")],
)
def test_a_server_that_stays_busy_is_not_called_a_bad_file(site, tmp_path, location, words):
    with pytest.raises(ToolError, match=words):
        levels(access_to(site, location.format(host=site.host)), tmp_path, between=lambda: busy_for(site, 600))


@pytest.mark.parametrize("location", ["team/gauges", "team/gauges/", "team/gauges/*.parquet", KEY])
def test_rights_to_one_prefix_are_enough(site, tmp_path, location):
    site.refusal = lambda key, _: None if key.startswith("team/gauges/") else (403, "AccessDenied")
    assert levels(access_to(site, f"s3://tides/{location}"), tmp_path) == [1, 2, 3]


@pytest.mark.parametrize("may_list", [True, False])
def test_a_denial_says_who_may_read_and_that_nobody_pays(site, tmp_path, may_list):
    site.refusal = lambda _, is_listing: None if is_listing and may_list else (403, "AccessDenied")
    for location in ("s3://tides/team/", f"s3://tides/{KEY}"):
        with pytest.raises(ToolError, match=r"ANALYST_S3_BUCKETS.*Requester-pays"):
            levels(access_to(site, location), tmp_path)


@pytest.mark.parametrize(("option", "region"), [("", "fr-par"), ("?s3_region=nyc3", "nyc3")])
def test_another_endpoint_is_signed_for_its_own_region(site, tmp_path, monkeypatch, option, region):
    for name, value in {"ACCESS_KEY_ID": "test", "SECRET_ACCESS_KEY": "test", "REGION": "fr-par"}.items():
        monkeypatch.setenv(f"AWS_{name}", value)
    levels(access_to(site, f"s3://tides/team/{option}", signed=True), tmp_path)
    assert {headers["Authorization"].split("/")[2] for headers in site.headers} == {region}


def test_such_a_region_needs_an_endpoint():
    with pytest.raises(ToolError, match="AWS_ENDPOINT_URL"):
        _region(parse_s3("s3://tides/?s3_region=nyc3"), None)
