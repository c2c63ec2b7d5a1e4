"""Whether each MCP server starts, and lists its tools."""

import asyncio

from gateway.domain.problem import Problem
from gateway.settings.schema import Config
from pith.checkups.finding import Finding
from workers.models.figures import plural
from workers.tools.mcp.endpoint import Endpoint
from workers.tools.mcp.link import CONNECT_SECONDS, cause_of


async def mcp_server(config: Config, name: str) -> Finding:
    from workers.tools.mcp.wire import connect

    fix = f"Correct mcp_servers.{name}, or remove it with `pith config unset mcp_servers.{name}`."
    try:
        endpoint = Endpoint.of(name, config.settings.mcp_servers[name], config.secrets)
    except Problem as problem:
        return Finding("mcp", "failed", str(problem), fix)
    try:
        async with asyncio.timeout(CONNECT_SECONDS), connect(endpoint, lambda: None, lambda _: None) as wire:
            tools = await wire.tools()
    except Exception as error:  # It is another program, and may fail in any way.
        return Finding("mcp", "failed", f"{name} does not answer: {cause_of(error, endpoint)}.", fix)
    return Finding("mcp", "ok", f"{name} offers {plural(len(tools), 'tool')}.")
