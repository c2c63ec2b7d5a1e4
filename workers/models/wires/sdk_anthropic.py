"""Raw requests through Anthropic's SDK."""

from collections.abc import Mapping
from typing import cast

import anthropic
import httpx2

from workers.models.wires.connection import LIMITS, TIMEOUT, Form


class AnthropicSdk:
    broken: type[Exception] = anthropic.APIConnectionError

    def __init__(self, address: str, key: str | None) -> None:
        http = anthropic.DefaultAioHttpClient(limits=LIMITS, follow_redirects=False)
        self._client = anthropic.AsyncAnthropic(
            api_key=key, base_url=address, max_retries=0, timeout=TIMEOUT, http_client=http, open_telemetry=False
        )

    async def send(self, url: str, body: bytes | Form | None, headers: Mapping[str, str]) -> httpx2.Response:
        options = anthropic.RequestOptions(headers=headers)
        try:
            if body is None:
                return await self._client.get(url, cast_to=httpx2.Response, options=options)
            if not isinstance(body, bytes):
                options["headers"] = {**options["headers"], "Content-Type": "multipart/form-data"}
                return await self._client.post(url, cast_to=httpx2.Response, files=body, options=options)
            # Asked for the response itself, the SDK hands it over unread and never makes the stream class.
            stream = anthropic.AsyncStream[object]
            response = await self._client.post(
                url, cast_to=httpx2.Response, content=body, options=options, stream=True, stream_cls=stream
            )
            return cast(httpx2.Response, response)
        except anthropic.APIStatusError as error:
            return error.response

    async def close(self) -> None:
        await self._client.close()
