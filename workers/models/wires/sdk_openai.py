"""Raw requests through OpenAI's SDK, to OpenAI and to every server that imitates it."""

from collections.abc import Mapping
from typing import cast

import httpx2
import openai

from workers.models.wires.connection import LIMITS, TIMEOUT, Form


class OpenAiSdk:
    broken: type[Exception] = openai.APIConnectionError

    def __init__(self, address: str, key: str | None, *, own: bool) -> None:
        http = openai.DefaultAioHttpClient(limits=LIMITS, follow_redirects=False)
        # Given no key, the SDK would take OpenAI's from the environment.
        self._client = openai.AsyncOpenAI(
            api_key=key or "none", base_url=address, max_retries=0, timeout=TIMEOUT, http_client=http
        )
        # It takes an organisation, a project and extra headers from there too, which are for OpenAI alone.
        self._headers: dict[str, str | openai.Omit] = {
            name: openai.omit
            for name in self._client.default_headers
            if not own and name not in ("Accept", "Content-Type", "User-Agent")
        }
        self._headers["Authorization"] = f"Bearer {key}" if key else openai.omit

    async def send(self, url: str, body: bytes | Form | None, headers: Mapping[str, str]) -> httpx2.Response:
        options = openai.RequestOptions(headers={**self._headers, **headers})
        try:
            if body is None:
                return await self._client.get(url, cast_to=httpx2.Response, options=options)
            if not isinstance(body, bytes):
                options["headers"] = {**options["headers"], "Content-Type": "multipart/form-data"}
                return await self._client.post(url, cast_to=httpx2.Response, files=body, options=options)
            # Asked for the response itself, the SDK hands it over unread and never makes the stream class.
            stream = openai.AsyncStream[object]
            response = await self._client.post(
                url, cast_to=httpx2.Response, content=body, options=options, stream=True, stream_cls=stream
            )
            return cast(httpx2.Response, response)
        except openai.APIStatusError as error:
            return error.response

    async def close(self) -> None:
        await self._client.close()
