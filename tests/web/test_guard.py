import asyncio
import datetime as dt
import gzip
import ssl
import zlib

import h2.config
import h2.connection
import h2.events
import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from analyst.api.cli.doctor import check_contact
from analyst.tools.errors import ToolError
from analyst.tools.web import find_urls
from analyst.tools.web.fetcher import Fetcher
from analyst.tools.web.guard import Guard, is_public
from tests.support.site import Site

# These are only ever given to the pure rule. Nothing connects to them.
NOT_PUBLIC = """0.0.0.0 0.1.2.3 10.1.2.3 100.64.0.1 127.0.0.1 127.9.9.9 169.254.1.1 172.16.0.1 192.0.0.9 192.0.2.1
192.168.1.1 198.18.0.1 224.0.0.1 240.0.0.1 255.255.255.255 :: ::1 ::10.0.0.1 ::ffff:10.0.0.1 ::ffff:100.64.0.1
64:ff9b::7f00:1 64:ff9b:1::1 2002:c0a8:101::1 2001:0:4136:e378:8000:63bf:3fff:fdd2 2001:db8::1 fc00::1 fe80::1 fec0::1
ff0e::1"""
PUBLIC = "93.184.216.34 172.32.0.1 100.128.0.1 2606:2800:220:1::1 ::ffff:93.184.216.34 64:ff9b::5db8:d822"


def test_the_address_rule():
    assert [address for address in NOT_PUBLIC.split() if is_public(address)] == []
    assert [address for address in PUBLIC.split() if not is_public(address)] == []


def test_an_allowed_host_may_name_its_port():
    guard = Guard(["Files.Lan", "db.lan:8080", "[::1]:81", "fd00::2"])
    assert all(guard.allows(*at) for at in [("files.lan.", 1), ("db.lan", 8080), ("::1", 81), ("fd00::2", 80)])
    assert not any(guard.allows(*at) for at in [("db.lan", 80), ("::1", 80), ("x.files.lan", 80)])


def test_a_public_page_does_not_inherit_the_allowed_hosts():
    guard = Guard(["files.lan:443"])
    assert guard.for_page("https://files.lan/report").allows("files.lan", 443)
    assert not guard.for_page("https://news.example/").allows("files.lan", 443)


@pytest.fixture
def lookups(monkeypatch):
    """Every name resolves to loopback, without a name server."""
    asked = []

    async def lookup(host, port):
        asked.append(host)
        return ["127.0.0.1"]

    monkeypatch.setattr("analyst.tools.web.guard.lookup", lookup)
    return asked


async def test_loopback_is_refused_under_any_name_and_after_a_redirect(fetcher, site, other, lookups):
    secret = other.add("/", "secret")
    for url in (secret, f"http://shop.example:{other.port}/", site.redirect("/out", secret)):
        with pytest.raises(ToolError, match=f"{other.port} to ANALYST_ALLOW_HOSTS"):
            await fetcher.request(url, timeout=5)
    assert other.connections == 0


@pytest.mark.parametrize("url", ["file:///data.csv", "ftp://{host}/a", "http://", "http://[::x]/", "http://a:99999/"])
async def test_only_valid_web_urls_are_fetched(fetcher, site, url, lookups):
    url = url.format(host=site.host)
    with pytest.raises(ToolError, match=r"only http and https|not valid"):
        await fetcher.request(url, timeout=5)
    assert lookups == []


async def test_a_redirect_cannot_change_the_scheme_or_go_on_for_ever(fetcher, site):
    with pytest.raises(ToolError, match="only http and https"):
        await fetcher.request(site.redirect("/ftp", f"ftp://{site.host}/a"), timeout=5)
    with pytest.raises(ToolError, match="redirected more than"):
        await fetcher.request(site.redirect("/loop", "/loop"), timeout=5)


@pytest.fixture
def serving(tmp_path, monkeypatch):
    """A server's TLS context for right.example, which fetchers trust."""
    key, now = ec.generate_private_key(ec.SECP256R1()), dt.datetime.now(dt.UTC)
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "right.example")])
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - dt.timedelta(1), now + dt.timedelta(1))
    builder = builder.add_extension(x509.SubjectAlternativeName([x509.DNSName("right.example")]), critical=False)
    certificate = builder.sign(key, hashes.SHA256()).public_bytes(serialization.Encoding.PEM)
    secret = key.private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    (tmp_path / "both.pem").write_bytes(certificate + secret)
    serving, trusting = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    serving.load_cert_chain(tmp_path / "both.pem")
    trusting.load_verify_locations(cadata=certificate.decode())
    monkeypatch.setattr("analyst.tools.web.fetcher.tls_context", lambda: trusting)
    return serving


async def test_http2_is_spoken_where_it_is_offered(serving, lookups):
    async def serve(reader, writer):
        connection = h2.connection.H2Connection(h2.config.H2Configuration(client_side=False))
        connection.initiate_connection()
        while data := await reader.read(65536):
            for event in connection.receive_data(data):
                if isinstance(event, h2.events.RequestReceived):
                    path = dict(event.headers)[b":path"]
                    connection.send_headers(event.stream_id, [(":status", "200")])
                    connection.send_data(event.stream_id, path, end_stream=path != b"/cut")
                    if path == b"/cut":
                        connection.reset_stream(event.stream_id)
            writer.write(connection.data_to_send())
        writer.close()

    serving.set_alpn_protocols(["h2"])
    server = await asyncio.start_server(serve, "127.0.0.1", 0, ssl=serving)
    async with server, Fetcher(Guard(["right.example"]), max_bytes=100, contact=None) as fetcher:
        root = f"https://right.example:{server.sockets[0].getsockname()[1]}"
        replies = await asyncio.gather(*(fetcher.request(root + path, timeout=20) for path in ("/a", "/b")))
        assert [reply.body for reply in replies] == [b"/a", b"/b"]
        with pytest.raises(ToolError, match="cut short"):
            await fetcher.request(f"{root}/cut", timeout=20)


@pytest.mark.parametrize("contact", [None, "ops@example.org"])
async def test_a_refusal_names_the_contact_setting_if_it_is_unset(site, tmp_path, contact):
    async with Fetcher(Guard([site.host]), max_bytes=100, contact=contact) as fetcher:
        with pytest.raises(ToolError, match=r"403 Forbidden.*attach it") as caught:
            await fetcher.download(site.add("/", status=403), tmp_path / "out", timeout=5)
    assert ("ANALYST_CONTACT" in str(caught.value)) == (contact is None)


@pytest.mark.parametrize(
    ("settings", "contact"),
    [
        ({"server_names": "*.tunnel.example, box, 10.0.0.1, nas.local"}, None),
        ({"server_names": "app.internal, data.example.org"}, "https://data.example.org/"),
        ({"server_names": "data.example.org", "contact": "ops@example.org"}, "ops@example.org"),
    ],
)
async def test_a_public_name_stands_in_for_the_contact(make_services, settings, contact):
    services = make_services(**settings)
    assert services.web.contact == contact
    assert ("ANALYST_CONTACT" in (await check_contact(services)).remedy) == (contact is None)


async def test_tls_is_verified_against_the_name_which_is_resolved_once(serving, lookups):
    with Site(tls=serving) as site:
        site.add("/", "hello")
        async with Fetcher(Guard(["right.example", "wrong.example"]), max_bytes=100, contact=None) as fetcher:
            assert (await fetcher.request(f"https://right.example:{site.port}/", timeout=5)).body == b"hello"
            assert lookups == ["right.example"]
            with pytest.raises(ToolError, match="CERTIFICATE_VERIFY_FAILED"):
                await fetcher.request(f"https://wrong.example:{site.port}/", timeout=5)


async def test_it_names_itself_and_ignores_proxy_variables(web, site, other, monkeypatch):
    for name in ("HTTP_PROXY", "http_proxy", "ALL_PROXY"):
        monkeypatch.setenv(name, other.url())
    for name in ("NO_PROXY", "no_proxy"):
        monkeypatch.delenv(name, raising=False)
    async with await web.fetcher() as fetcher:
        await fetcher.request(site.add("/", "hi"), timeout=5)
    assert site.headers[0]["User-Agent"].startswith("data-analyst-agent/")
    assert site.headers[0]["User-Agent"].endswith(" (ops@example.org)")
    assert other.connections == 0


async def test_ranges_and_head(fetcher, site):
    url = site.add("/big", b"0123456789" * 200_000)
    assert (await fetcher.request(url, method="HEAD", timeout=5)).headers["content-length"] == "2000000"
    reply = await fetcher.request(url, headers={"Range": "bytes=-3"}, timeout=5)
    assert (reply.status, reply.body) == (206, b"789")


@pytest.mark.parametrize(
    ("coding", "body"),
    [
        ("gzip", gzip.compress(b"ab") + gzip.compress(b"cd")),
        ("deflate", zlib.compress(b"abcd")),
        ("deflate", zlib.compress(b"abcd", wbits=-15)),
    ],
    ids=["gzip", "zlib", "raw"],
)
async def test_compressed_bodies_are_decoded(fetcher, site, coding, body):
    assert (await fetcher.request(site.add("/", body, headers={"Content-Encoding": coding}), timeout=5)).body == b"abcd"


async def test_the_cap_counts_decoded_bytes(fetcher, site, tmp_path):
    url = site.add("/", gzip.compress(bytes(20 * 2**20)), headers={"Content-Encoding": "gzip"})
    with pytest.raises(ToolError, match="larger than the limit of 1 MB"):
        await fetcher.download(url, tmp_path / "out", timeout=5)
    assert (tmp_path / "out").stat().st_size <= 2**20


async def test_a_body_that_is_cut_short_is_an_error(fetcher, site):
    site.add("/gzip", gzip.compress(b"a,b\n" * 1000)[:-12], headers={"Content-Encoding": "gzip"})
    site.add("/plain", "a,b", headers={"Content-Length": 100, "Connection": "close"})
    for path in ("/gzip", "/plain"):
        with pytest.raises(ToolError, match="cut short"):
            await fetcher.request(site.url(path), timeout=5)


def drip(site, piece, times):
    def respond(request):
        request.reply("", headers={"Content-Length": len(piece) * times})
        for _ in range(times):
            request.wfile.write(piece)
            site.closing.wait(0.1)

    return site.route(f"/{len(piece)}", respond)


async def test_silence_and_a_trickle_end_early_while_a_flowing_download_goes_on(fetcher, site, tmp_path):
    urls = [site.route("/hang", lambda _: site.closing.wait()), drip(site, b"x", 500), drip(site, bytes(9000), 25)]
    downloads = [fetcher.download(url, tmp_path / str(at), timeout=40, first_reply=1) for at, url in enumerate(urls)]
    silent, trickle, flowing = await asyncio.wait_for(asyncio.gather(*downloads, return_exceptions=True), 20)
    assert "did not answer within 1 seconds" in str(silent)
    assert "too slow" in str(trickle)
    assert flowing.status == 200
    assert (tmp_path / "2").stat().st_size == 9000 * 25


def test_urls_are_found_without_the_text_around_them():
    text = """Use <https://a.example/x>, "https://b.example/y?q=1,2" (see https://c.example/z).
    [https://d.example](https://d.example/e), **https://f.example/g**; https://a.example/x again, and http:// alone."""
    found = [url.removeprefix("https://") for url in find_urls(text)]
    assert found == ["a.example/x", "b.example/y?q=1,2", "c.example/z", "d.example", "d.example/e", "f.example/g"]
