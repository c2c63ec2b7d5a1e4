"""`web_fetch`, against a server of the test's own.

Every name goes through a mock resolver that knows only that server's addresses, and a second net below it
refuses any other socket. So even a broken guard could reach nothing else.
"""

import asyncio
import gzip
import ssl
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address
from types import SimpleNamespace

import anyio
import pytest
from aiohttp import web
from cryptography import x509
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

from workers.tools.web import download, guard

PUBLIC, INTERNAL = "127.0.0.1", "::1"
"""The first is made to count as public. A connection to either is led to the one server."""

SENTENCE = "The river rose two metres overnight, and the café on the quay moved its tables upstairs. "
ARTICLE = f"""<html><head><title>Flood</title><script>track()</script></head><body>
<nav><a href="/">Home</a> <a href="/shop">Shop</a></nav>
<article><h1>Flood</h1><p>{SENTENCE * 4}</p><p>Nobody was hurt, the mayor said on Tuesday.</p></article>
</body></html>"""


async def respond(request):
    match request.path:
        case "/article":
            return web.Response(text=ARTICLE, content_type="text/html")
        case "/cyrillic":
            return web.Response(text="Привет, мир", charset="koi8-r")
        case "/western":
            return web.Response(text=ARTICLE, content_type="text/html", charset="iso-8859-1")
        case "/redirect":
            raise web.HTTPFound(request.query.get("to", "/redirect"))
        case "/bomb":
            return web.Response(body=gzip.compress(b"a" * 11 * 2**20), headers={"Content-Encoding": "gzip"})
        case "/image":
            return web.Response(body=b"\x89PNG\r\n\x1a\n" + bytes(range(256)) * 9, content_type="image/png")
        case "/drip":
            response = web.StreamResponse()
            await response.prepare(request)
            while True:
                await response.write(b".")
                await asyncio.sleep(0.02)
    raise web.HTTPNotFound


@pytest.fixture
async def site(monkeypatch):
    site = SimpleNamespace(seen=[], lookups=[], connections=[], ports=set())
    site.names = {"news.test": [[PUBLIC]], "intranet.test": [[INTERNAL]], INTERNAL: [[INTERNAL]]}

    async def handle(request):
        site.seen.append(request.headers["Host"])
        return await respond(request)

    async def resolve(host):
        site.lookups.append(host)
        if host not in site.names:
            raise OSError
        answers = site.names[host]
        return answers.pop(0) if len(answers) > 1 else answers[0]

    async def connect(host, port, **options):
        site.connections.append(host)
        assert host in (PUBLIC, INTERNAL)
        assert port in site.ports
        return await connect_tcp(PUBLIC, port, **options)

    async def listen(tls=None):
        await web.TCPSite(runner, PUBLIC, 0, ssl_context=tls).start()
        site.ports.add(port := runner.addresses[-1][1])
        return port

    is_public, connect_tcp = guard.is_public, anyio.connect_tcp
    monkeypatch.setattr(guard, "resolve", resolve)
    monkeypatch.setattr(guard, "is_public", lambda address: str(address) == PUBLIC or is_public(address))
    monkeypatch.setattr(
        anyio, "connect_tcp", lambda remote_host, remote_port, **more: connect(remote_host, remote_port)
    )
    runner = web.ServerRunner(web.Server(handle, handler_cancellation=True), shutdown_timeout=0.1)
    await runner.setup()
    site.listen, site.port = listen, await listen()
    site.url = f"http://news.test:{site.port}"
    yield site
    await runner.cleanup()


async def test_a_page_comes_back_as_its_readable_text(ada, site):
    text = await ada.text("web_fetch", url=f"{site.url}/redirect?to=/article")
    assert SENTENCE in text
    assert not [noise for noise in ("track()", "Shop", "<p>") if noise in text]
    assert site.seen == [f"news.test:{site.port}"] * 2
    assert await ada.text("web_fetch", url=f"{site.url}/cyrillic") == "Привет, мир"
    assert await ada.text("web_fetch", url=f"{site.url}/western") == text


async def test_an_inner_address_is_refused_by_number_by_name_among_others_and_after_a_redirect(ada, site):
    site.names["both.test"] = [[PUBLIC, INTERNAL]]
    for host in (f"[{INTERNAL}]", "intranet.test", "both.test", "news.test@intranet.test"):
        inner = f"http://{host}:{site.port}/article"
        for url in (inner, f"{site.url}/redirect?to={inner}"):
            assert "not on the public internet" in await ada.failure("web_fetch", url=url)
    assert site.connections == [PUBLIC] * 4


async def test_a_name_that_changes_its_answer_is_reached_only_at_the_address_that_was_checked(ada, site, monkeypatch):
    monkeypatch.setenv("HTTP_PROXY", f"http://[{INTERNAL}]:{site.port}")
    site.names["news.test"] = [[PUBLIC], [INTERNAL]]
    await ada.text("web_fetch", url=f"{site.url}/cyrillic")
    assert (site.lookups, site.connections) == (["news.test"], [PUBLIC])


def self_signed(host):
    """A key and its certificate, as PEM."""
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name = x509.Name.from_rfc4514_string(f"CN={host}")
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, now - timedelta(days=1), now + timedelta(days=1))
        .add_extension(x509.SubjectAlternativeName([x509.DNSName(host)]), critical=False)
        .sign(key, SHA256())
    )
    return key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption()) + certificate.public_bytes(Encoding.PEM)


async def test_a_certificate_is_checked_against_the_name(ada, site, tmp_path, monkeypatch):
    pem = tmp_path / "news.pem"
    pem.write_bytes(self_signed("news.test"))
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(pem)
    port, site.names["other.test"] = await site.listen(tls), [[PUBLIC]]
    assert "certificate" in await ada.failure("web_fetch", url=f"news.test:{port}/cyrillic")
    monkeypatch.setattr(download, "tls", lambda: ssl.create_default_context(cafile=pem))
    assert await ada.text("web_fetch", url=f"news.test:{port}/cyrillic") == "Привет, мир"
    assert "certificate" in await ada.failure("web_fetch", url=f"other.test:{port}/cyrillic")


async def test_what_cannot_be_had_is_said_plainly(ada, site, monkeypatch):
    for url, says in {
        f"{site.url}/gone": "news.test answered 404 Not Found.",
        f"{site.url}/redirect": "redirects more than 5 times",
        f"{site.url}/redirect?to=ftp://news.test/": "Only http and https",
        f"{site.url}/bomb": "larger than the limit of 10 MB",
        f"{site.url}/image": "is not UTF-8 text",
        "file:///nowhere": "Only http and https",
        "http://unknown.test/": "was not found",
        "http://news.test:port/": "not a valid web address",
    }.items():
        assert says in await ada.failure("web_fetch", url=url)
    monkeypatch.setattr(download, "SECONDS", 0.2)
    assert "did not arrive within" in await ada.failure("web_fetch", url=f"{site.url}/drip")


def test_only_addresses_of_the_public_internet_are_public():
    """Judged as numbers: nothing is connected to."""
    inner = """0.0.0.0 10.1.2.3 100.64.0.1 127.0.0.2 169.254.1.1 172.16.0.1 192.0.0.100 192.168.1.1 198.18.0.1 224.0.0.1
        240.0.0.1 255.255.255.255 :: ::1 ::7f00:1 ::ffff:127.0.0.1 ::ffff:10.0.0.1 64:ff9b::a00:1 64:ff9b:1::1
        2001::1 2002:7f00:1:: fc00::1 fe80::1%1 fec0::1 ff02::1"""
    assert [text for text in inner.split() if guard.is_public(ip_address(text))] == []
    assert all(guard.is_public(ip_address(text)) for text in ("93.184.215.14", "2606:2800::1", "64:ff9b::5db8:d70e"))
