"""One GET, with limits on size, time and redirects. Each hop goes only to an address that was checked."""

import asyncio
import ssl
from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager
from dataclasses import dataclass
from functools import cache

import httpx2

from gateway.domain.problem import Problem
from workers.tools.web import guard

MAX_BYTES = 10 * 2**20
MAX_REDIRECTS = 5
SECONDS = 30
CONNECT_SECONDS = 5

_HEADERS = {
    "User-Agent": "Mozilla/5.0 (compatible; Pith)",
    "Accept": "text/html, text/markdown, text/plain, */*;q=0.5",
    "Accept-Encoding": "gzip, deflate",
}


@dataclass(frozen=True, slots=True)
class Page:
    media_type: str
    charset: str | None
    content: bytes


async def download(link: str) -> Page:
    link = link.strip()
    try:
        url = httpx2.URL(link if "://" in link else f"https://{link}")
        async with asyncio.timeout(SECONDS):
            for _ in range(MAX_REDIRECTS + 1):
                async with _get(url) as response:
                    if not response.has_redirect_location:
                        return await _read(url, response)
                    url = url.join(response.headers["Location"])
    except (httpx2.InvalidURL, UnicodeError):
        raise Problem("That is not a valid web address.") from None
    except TimeoutError:
        raise Problem(f"The page did not arrive within {SECONDS} seconds.") from None
    except httpx2.HTTPError as error:
        raise Problem(f"The page could not be fetched: {str(error) or type(error).__name__}.") from None
    raise Problem(f"The page redirects more than {MAX_REDIRECTS} times.")


@asynccontextmanager
async def _get(url: httpx2.URL) -> AsyncIterator[httpx2.Response]:
    if url.scheme not in ("http", "https") or not url.host or (url.port or 0) not in range(65536):
        raise Problem("Only http and https addresses can be fetched.")
    host = url.raw_host.decode()
    addresses = await guard.public_addresses(host)
    # A bare transport knows no proxies, cookies or redirects. The certificate is checked against the name.
    async with httpx2.AsyncHTTPTransport(verify=await asyncio.to_thread(tls)) as transport:
        for address in addresses:
            request = httpx2.Request(
                "GET",
                url.copy_with(host=address),
                headers={"Host": url.netloc.decode(), **_HEADERS},
                extensions={"sni_hostname": host, "timeout": {"connect": CONNECT_SECONDS}},
            )
            try:
                response = await transport.handle_async_request(request)
                break
            except (httpx2.ConnectError, httpx2.ConnectTimeout):
                if address == addresses[-1]:
                    raise
        async with aclosing(response):
            yield response


async def _read(url: httpx2.URL, response: httpx2.Response) -> Page:
    if not response.is_success:
        raise Problem(
            f"{url.host} answered {response.status_code} {httpx2.codes.get_reason_phrase(response.status_code)}."
        )
    content = bytearray()
    async for chunk in response.aiter_bytes():  # Decompressed, at most a megabyte at a time.
        content += chunk
        if len(content) > MAX_BYTES:
            raise Problem(f"The page is larger than the limit of {MAX_BYTES // 2**20} MB.")
    media_type = response.headers.get("Content-Type", "").partition(";")[0].strip().lower()
    return Page(media_type, response.charset_encoding, bytes(content))


@cache
def tls() -> ssl.SSLContext:
    return httpx2.create_ssl_context()
