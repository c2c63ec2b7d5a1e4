"""python-telegram-bot's Bot, on a connection that is cheap and keeps the token to itself."""

import json
import os
import urllib.request
from collections.abc import Sequence
from datetime import timedelta
from functools import cached_property
from http import HTTPStatus
from urllib.parse import urlsplit

import aiohttp
from telegram import Bot
from telegram.error import NetworkError, RetryAfter
from telegram.request import BaseRequest, RequestData

_STAND_IN = "<token>"
_CALL_SECONDS = 30.0
_UPLOAD_SECONDS = 300.0

os.environ["PTB_TIMEDELTA"] = "true"  # The library's one way to choose timedeltas. It warns of any other use.


class Client(Bot):
    """The library writes its URLs and token to logs and errors, so it is only ever given a stand-in."""

    def __init__(self, api_url: str, token: str) -> None:
        api_url = api_url.rstrip("/")
        transport = _Transport(api_url, token)
        super().__init__(
            _STAND_IN, f"{api_url}/bot", f"{api_url}/file/bot", request=transport, get_updates_request=transport
        )

    async def raw_updates(self, offset: int | None, seconds: int, kinds: Sequence[str]) -> list[object]:
        """Unparsed, because `get_updates` fails a whole batch for one update that it cannot read."""
        parameters = {"offset": offset, "timeout": seconds, "allowed_updates": kinds}
        return list(await self._post("getUpdates", parameters, read_timeout=seconds + 10))


def wait_asked(error: RetryAfter) -> float:
    assert isinstance(error.retry_after, timedelta)
    return error.retry_after.total_seconds()


class _Transport(BaseRequest):
    """aiohttp in place of httpx, whose pool looks through all of its connections at every request."""

    def __init__(self, api_url: str, token: str) -> None:
        self._token = token
        # aiohttp's own `trust_env` would look this up again, in a thread, for each request.
        server = urlsplit(api_url)
        direct = urllib.request.proxy_bypass(server.netloc)
        self._proxy = None if direct else urllib.request.getproxies().get(server.scheme)

    @cached_property
    def _session(self) -> aiohttp.ClientSession:
        return aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=256), cookie_jar=aiohttp.DummyCookieJar(), proxy=self._proxy
        )

    @property
    def read_timeout(self) -> float:
        return _CALL_SECONDS

    async def initialize(self) -> None:
        """The session opens at the first request."""

    async def shutdown(self) -> None:
        await self._session.close()

    async def do_request(
        self,
        url: str,
        method: str,
        request_data: RequestData | None = None,
        read_timeout: object = None,
        write_timeout: object = None,
        connect_timeout: object = None,
        pool_timeout: object = None,
    ) -> tuple[int, bytes]:
        patience = read_timeout if isinstance(read_timeout, int | float) else _CALL_SECONDS
        try:
            async with self._session.request(
                method,
                url.replace(_STAND_IN, self._token, 1),
                data=request_data and _form(request_data),
                timeout=aiohttp.ClientTimeout(total=_UPLOAD_SECONDS, sock_connect=10, sock_read=patience),
                allow_redirects=False,
            ) as response:
                status, body, kind = response.status, await response.read(), response.content_type
        except (aiohttp.ClientError, TimeoutError) as error:
            raise NetworkError(self._masked(str(error)) or type(error).__name__) from None
        if status == HTTPStatus.OK and (request_data is None or body.startswith(b"{")):
            return status, body
        if status == HTTPStatus.REQUEST_ENTITY_TOO_LARGE:  # The library would take it for a passing fault.
            return HTTPStatus.BAD_REQUEST, json.dumps({"description": "Too large"}).encode()
        if kind == "application/json":
            return status, self._masked(body.decode(errors="replace")).encode()
        # A proxy's own page, which says nothing about the token or the chat whatever its status.
        return HTTPStatus.BAD_GATEWAY, json.dumps({"description": f"HTTP {status}, not from the Bot API"}).encode()

    def _masked(self, text: str) -> str:
        return text.replace(self._token.partition(":")[2], "***")


def _form(request: RequestData) -> aiohttp.FormData:
    form = aiohttp.FormData(request.json_parameters, quote_fields=False)
    for field, (name, content, media_type) in request.multipart_data.items():
        form.add_field(field, content, filename=name, content_type=media_type)
    return form
