"""One connection to an MCP server. Only this module imports the mcp library, which takes most of a second."""

import asyncio
import json
import os
from collections.abc import AsyncIterator, Callable, Iterator, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager
from typing import TextIO

import httpx2
from mcp import Client, StdioServerParameters, stdio_client, types
from mcp.client import MCPMessage, SendNext
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.exceptions import ConnectionClosedError, MCPError, RequestTimeoutError, SessionNotFoundError
from pydantic import JsonValue, ValidationError

from gateway.domain.problem import Problem
from gateway.store.mcp_listings import Listed, Listing
from workers.tools.mcp.endpoint import Endpoint
from workers.tools.mcp.faults import Lost, TooSlow
from workers.tools.specs import compact, cost, describe
from workers.tools.tool import Result

MAX_TOOLS = 5000
MAX_PAGES = 1000
MAX_DESCRIPTION = 4000
MAX_EVENT_BYTES = 32 * 1024 * 1024
HANDSHAKE_SECONDS = 120
"""Long enough for `npx` or `uvx` to download a server."""


class Wire:
    def __init__(self, client: Client, seconds: float) -> None:
        self._client = client
        self._seconds = seconds

    async def tools(self) -> Sequence[types.Tool]:
        tools: list[types.Tool] = []
        cursor = None
        for _ in range(MAX_PAGES):
            async with asyncio.timeout(self._seconds):
                page = await self._client.list_tools(cursor=cursor)
            tools += page.tools
            if len(tools) > MAX_TOOLS:
                break
            if not (cursor := page.next_cursor):
                return tools
        raise Problem(f"its list of tools goes on past {MAX_TOOLS:,} tools or {MAX_PAGES:,} pages")

    async def call(self, name: str, arguments: Mapping[str, JsonValue]) -> Result:
        try:
            async with asyncio.timeout(self._seconds):
                result = await self._client.call_tool(name, dict(arguments))
        except (TimeoutError, RequestTimeoutError):
            raise TooSlow from None
        except SessionNotFoundError:
            raise Lost(may_have_run=False) from None
        except ConnectionClosedError:
            raise Lost(may_have_run=True) from None
        except MCPError as error:
            return Result(f"The server refused the call: {error.error.message}", failed=True)
        except ValidationError:
            return Result("The server's answer is not valid MCP.", failed=True)
        parts = [_as_text(block) for block in result.content]
        if result.structured_content is not None and not any(block.type == "text" for block in result.content):
            parts.append(json.dumps(result.structured_content, ensure_ascii=False))
        return Result("\n".join(parts), failed=result.is_error)


def listing_of(tools: Sequence[types.Tool]) -> Listing:
    listed = {}
    for tool in tools:
        spec = describe(tool.name, (tool.description or tool.title or "").strip()[:MAX_DESCRIPTION], tool.input_schema)
        listed[tool.name] = Listed(spec, bool(tool.annotations and tool.annotations.read_only_hint), cost(spec))
    return Listing(tuple(listed[name] for name in sorted(listed)))


@asynccontextmanager
async def connect(
    endpoint: Endpoint, tools_changed: Callable[[], None], complained: Callable[[bytes], None]
) -> AsyncIterator[Wire]:
    """`complained` is given whatever a launched server writes to its standard error."""

    async def notice(message: object) -> None:
        if isinstance(message, types.ToolListChangedNotification):
            tools_changed()

    settings = endpoint.settings
    async with AsyncExitStack() as stack:
        if settings.command:
            # To `env` the library adds only HOME, LOGNAME, PATH, SHELL, TERM and USER.
            launch = StdioServerParameters(command=settings.command, args=list(settings.args), env=settings.env)
            transport = stdio_client(launch, errlog=stack.enter_context(_pipe_to(complained)))
        else:
            http = httpx2.AsyncClient(headers=settings.headers, timeout=httpx2.Timeout(10, read=None))
            transport = streamable_http_client(
                str(settings.url),
                http_client=await stack.enter_async_context(http),
                max_sse_event_size=MAX_EVENT_BYTES,
                keep_open_on_network_error=True,
            )
        client = Client(
            transport,
            message_handler=notice,
            read_timeout_seconds=max(HANDSHAKE_SECONDS, settings.timeout),
            validate_tool_results=False,
            cache=None,
            middleware=[_unpad],
        )
        yield Wire(await stack.enter_async_context(client), settings.timeout)


async def _unpad(message: MCPMessage, call_next: SendNext) -> dict[str, JsonValue]:
    """One null among one tool's properties would make the library refuse the whole list."""
    result = await call_next(message)
    if message.method == "tools/list":
        for tool in result["tools"]:
            tool["inputSchema"] = {"type": "object"} | compact(tool.get("inputSchema") or {})
            tool.pop("outputSchema", None)
    return result


@contextmanager
def _pipe_to(receive: Callable[[bytes], None]) -> Iterator[TextIO]:
    """A server's own log may hold its secrets, so it must not share ours."""
    loop = asyncio.get_running_loop()
    reading, writing = os.pipe()
    with os.fdopen(reading, "rb", buffering=0) as source, os.fdopen(writing, "w") as sink:
        loop.add_reader(reading, lambda: receive(source.read(65536)))
        try:
            yield sink
        finally:
            loop.remove_reader(reading)


def _as_text(block: types.ContentBlock) -> str:
    match block:
        case types.TextContent():
            return block.text
        case types.ImageContent() | types.AudioContent():
            return _unshown(block.type, block.mime_type, block.data)
        case types.ResourceLink():
            return f"[Link to {block.name}: {block.uri}]"
    resource = block.resource
    if isinstance(resource, types.TextResourceContents):
        return f"[{resource.uri}]\n{resource.text}"
    return _unshown(resource.uri, resource.mime_type, resource.blob)


def _unshown(what: str, media_type: str | None, base64: str) -> str:
    return f"[Not shown: {what}, {media_type or 'binary'}, {len(base64.rstrip('=')) * 3 // 4:,} bytes]"
