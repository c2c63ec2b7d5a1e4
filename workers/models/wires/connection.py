"""One endpoint's HTTP: requests go out through its SDK, and every failure comes back as a `ModelError`.

The SDKs' typed methods copy every message and build an object for every streamed token, which costs several times
what the rest of a turn does. So bodies are handed over as bytes, and events are read from the raw response.
"""

import asyncio
import json
import time
from base64 import b64encode
from collections.abc import AsyncIterator, Mapping
from contextlib import aclosing, asynccontextmanager
from typing import Protocol, TypeVar
from urllib.parse import unquote

import aiohttp
import httpx2
from pydantic import BaseModel, ValidationError
from pydantic_core import PydanticSerializationError, to_json

from gateway.domain.text import storable
from workers.models.protocol import Completion, ModelError, Transient, Usage
from workers.models.wires.endpoint import Endpoint
from workers.models.wires.errors import Refused, failure
from workers.models.wires.sdk import Form, Sdk, anthropic_sdk, openai_sdk

Json = dict[str, object]
Shape = TypeVar("Shape", bound=BaseModel)

AFTERWORD_SECONDS = 3
"""How long a stream may stay open once the reply is whole. Usage comes then."""
STALE_SECONDS = 0.5
"""A kept connection that closes unanswered within this time is taken to have been closing already."""
LARGEST_EVENT = 32 * 2**20


class Reader(Protocol):
    """Puts one reply together from its events."""

    @property
    def whole(self) -> bool: ...

    @property
    def usage(self) -> Usage | None: ...

    def read(self, event: str) -> None:
        """Raises `Reported` if the event is an error."""

    def completion(self) -> Completion: ...


class Reported(Exception):
    """An error inside a successful response."""

    def __init__(self, body: str) -> None:
        self.body = body


def encode(body: Json) -> bytes:
    """Encode before waiting: thousands of dictionaries kept through each call keep the garbage collector busy."""
    try:
        return to_json(body)
    except PydanticSerializationError:  # A lone surrogate, which no provider accepts.
        return storable(json.dumps(body, ensure_ascii=False)).encode()


class Connection:
    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint = endpoint
        self._key = endpoint.key()
        self.address = endpoint.address()
        url = endpoint.url()
        self._query = f"?{url.query}" if url.query else ""
        login = f"{unquote(url.username)}:{unquote(url.password or '')}" if url.username else ""
        self._login = {"Authorization": f"Basic {b64encode(login.encode()).decode()}"} if login else {}
        self._kept = 0
        """The most connections that can be lying idle."""
        self._sdk: Sdk | None = None
        self._loading = asyncio.Lock()

    async def stream(self, path: str, body: bytes, reader: Reader, headers: Mapping[str, str] = {}) -> Completion:
        try:
            try:
                await self._read(path, body, reader, headers)
            except _Interrupted:
                if not reader.whole:
                    raise
            if not reader.whole:
                raise Transient(f"The reply of {self._endpoint.model} was cut off before its end.")
            return reader.completion()
        except ModelError as error:
            error.usage = reader.usage
            raise

    async def fetch(self, url: str, shape: type[Shape], body: bytes | Form | None = None) -> Shape:
        async with self._exchange(url, body, {}) as (response, _):
            content = await response.aread()
        try:
            return shape.model_validate_json(content)
        except ValidationError:
            raise self._foreign() from None

    async def ask(self, url: str, shape: type[Shape], body: bytes | None = None) -> Shape | None:
        """Like `fetch`, for a route that the server need not have."""
        try:
            return await self.fetch(url, shape, body)
        except Refused:
            return None

    async def close(self) -> None:
        if self._sdk:
            await self._sdk.close()
            self._sdk = None

    async def _read(self, path: str, body: bytes, reader: Reader, headers: Mapping[str, str]) -> None:
        clock, patience = asyncio.get_running_loop().time, self._endpoint.timeout
        async with self._exchange(self.address + path, body, headers) as (response, deadline):
            if "text/event-stream" not in response.headers.get("content-type", ""):
                await response.aread()
                try:
                    reader.read(response.text)
                except ValidationError:
                    raise self._foreign() from None
                return
            renewed = 0.0
            async for event in httpx2.EventSource(response, LARGEST_EVENT):
                if event.event == "ping" or event.data in ("", "[DONE]"):  # A keep-alive is no progress.
                    continue
                if event.event == "error":
                    raise Reported(event.data)
                reader.read(event.data)
                if reader.whole:
                    deadline.reschedule(clock() + min(patience, AFTERWORD_SECONDS))
                elif (now := clock()) - renewed > patience / 100:  # A timer for each token would cost more than it.
                    deadline.reschedule(now + patience)
                    renewed = now

    @asynccontextmanager
    async def _exchange(
        self, url: str, body: bytes | Form | None, headers: Mapping[str, str]
    ) -> AsyncIterator[tuple[httpx2.Response, asyncio.Timeout]]:
        sdk, endpoint, response = self._sdk or await self._load(), self._endpoint, None
        try:
            async with asyncio.timeout(endpoint.timeout) as deadline:
                response = await self._send(sdk, url + self._query, body, {**self._login, **headers})
                async with aclosing(response):
                    if not response.is_success:
                        await response.aread()
                        raise failure(
                            endpoint, response.status_code, response.text, response.headers.get("retry-after")
                        )
                    yield response, deadline
        except Reported as reported:
            raise failure(endpoint, None, reported.body) from None
        except TimeoutError:
            raise _Interrupted(f"The model {endpoint.model} sent nothing for {endpoint.timeout:g} seconds.") from None
        except (httpx2.HTTPError, httpx2.InvalidURL, aiohttp.ClientError, OSError, sdk.broken, ValidationError):
            if response is None:
                raise Transient(
                    f"The server of {endpoint.model} cannot be reached: check that it runs, and its base_url."
                ) from None
            raise _Interrupted(f"The reply of {endpoint.model} was cut off before its end.") from None
        finally:
            self._kept += response is not None

    async def _send(self, sdk: Sdk, url: str, body: bytes | Form | None, headers: Mapping[str, str]) -> httpx2.Response:
        """A kept connection may be closing just as it is used again. llama.cpp closes each one after a stream."""
        began = time.monotonic()
        while self._kept:
            self._kept -= 1
            try:
                return await sdk.send(url, body, headers)
            except (sdk.broken, aiohttp.ClientError) as error:
                if time.monotonic() - began > STALE_SECONDS or not _hung_up(error):
                    raise
        return await sdk.send(url, body, headers)

    async def _load(self) -> Sdk:
        async with self._loading:
            if self._sdk is None:
                self._sdk = await asyncio.to_thread(self._import)  # It takes up to a second.
            return self._sdk

    def _import(self) -> Sdk:
        if self._endpoint.provider == "anthropic":
            return anthropic_sdk(self.address, self._key)
        return openai_sdk(self.address, self._key, own=self._endpoint.provider == "openai")

    def _foreign(self) -> Refused:
        sentence = f"The server of {self._endpoint.model} does not answer as a model's does: check its base_url."
        return Refused(sentence, "")


def _hung_up(error: BaseException | None) -> bool:
    if error is None or isinstance(error, aiohttp.ClientConnectorError):
        return False
    return isinstance(error, aiohttp.ClientConnectionError) or _hung_up(error.__cause__)


class _Interrupted(Transient):
    """The connection broke or went silent."""
