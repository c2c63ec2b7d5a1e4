"""Raw requests through a provider's SDK. OpenAI's and Anthropic's are generated alike, so one class drives both."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from types import ModuleType
from typing import TYPE_CHECKING

import httpx2

if TYPE_CHECKING:
    from anthropic import AsyncAnthropic
    from openai import AsyncOpenAI

Form = dict[str, tuple[str | None, bytes]]
"""Multipart fields, each with the name of its file if it is one."""

CONNECT_SECONDS = 10
# The aiohttp transport is used because httpx's own pool looks at every connection for every request.
# It would take `None` to mean aiohttp's default of 100 connections.
_LIMITS = httpx2.Limits(max_connections=10_000, keepalive_expiry=60)
_TIMEOUT = httpx2.Timeout(None, connect=CONNECT_SECONDS)


@dataclass(frozen=True, slots=True)
class Sdk:
    library: ModuleType
    client: "AsyncOpenAI | AsyncAnthropic"
    headers: Mapping[str, object] = field(default_factory=dict, repr=False)

    @property
    def broken(self) -> type[Exception]:
        """What it raises when a connection fails, then or while the response is read."""
        error: type[Exception] = self.library.APIConnectionError
        return error

    async def send(self, url: str, body: bytes | Form | None, headers: Mapping[str, str]) -> httpx2.Response:
        """POST the body, or GET if there is none. Returns whatever the status."""
        options = self.library.RequestOptions(headers={**self.headers, **headers})
        response: httpx2.Response
        try:
            if body is None:
                response = await self.client.get(url, cast_to=httpx2.Response, options=options)
            elif not isinstance(body, bytes):
                options["headers"]["Content-Type"] = "multipart/form-data"
                response = await self.client.post(url, cast_to=httpx2.Response, files=body, options=options)
            else:
                # Asked for the response itself, the SDK hands it over unread and never makes the stream class.
                stream = self.library.AsyncStream[object]
                response = await self.client.post(
                    url, cast_to=httpx2.Response, content=body, options=options, stream=True, stream_cls=stream
                )
        except self.library.APIStatusError as error:
            response = error.response
        return response

    async def close(self) -> None:
        await self.client.close()


def anthropic_sdk(address: str, key: str | None) -> Sdk:
    import anthropic

    http = anthropic.DefaultAioHttpClient(limits=_LIMITS, follow_redirects=False)
    client = anthropic.AsyncAnthropic(
        api_key=key, base_url=address, max_retries=0, timeout=_TIMEOUT, http_client=http, open_telemetry=False
    )
    return Sdk(anthropic, client)


def openai_sdk(address: str, key: str | None, *, own: bool) -> Sdk:
    """For OpenAI's own server, or one that imitates it."""
    import openai

    http = openai.DefaultAioHttpClient(limits=_LIMITS, follow_redirects=False)
    # Given no key, the SDK would take OpenAI's from the environment.
    client = openai.AsyncOpenAI(
        api_key=key or "none", base_url=address, max_retries=0, timeout=_TIMEOUT, http_client=http
    )
    # It takes an organisation, a project and extra headers from there too, which are for OpenAI alone.
    omitted = {
        name: openai.omit
        for name in client.default_headers
        if not own and name not in ("Accept", "Content-Type", "User-Agent")
    }
    return Sdk(openai, client, {**omitted, "Authorization": f"Bearer {key}" if key else openai.omit})
