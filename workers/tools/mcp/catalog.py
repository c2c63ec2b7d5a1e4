"""The tools of all servers, under names that every provider takes."""

import hashlib
import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace

from gateway.domain.prompt import ToolSpec
from gateway.settings.tools import McpServerSettings
from gateway.store.mcp_listings import Listing
from workers.context.tokens import count

PREFIX = "mcp__"
MAX_NAME = 64


@dataclass(frozen=True, slots=True)
class RemoteTool:
    server: str
    own_name: str
    """What its server calls it."""
    spec: ToolSpec
    read_only: bool
    tokens: int


def catalog(servers: Mapping[str, McpServerSettings], listings: Mapping[str, Listing]) -> dict[str, RemoteTool]:
    """The tools of the configured servers by name, sorted."""
    listed = [
        (re.sub(r"[^A-Za-z0-9_-]", "_", f"{PREFIX}{server}__{tool.spec.name}"), server, tool)
        for server in servers
        for tool in listings.get(server, Listing()).tools
    ]
    uses = Counter(name for name, _, _ in listed)
    tools = {}
    for name, server, tool in listed:
        own_name = tool.spec.name
        if len(name) > MAX_NAME or uses[name] > 1:
            mark = hashlib.blake2b(f"{server}\n{own_name}".encode(), digest_size=4).hexdigest()
            name = f"{name[: MAX_NAME - len(mark) - 1]}_{mark}"
        read_only = tool.read_only or own_name in servers[server].read_only
        tokens = tool.tokens - count(own_name) + count(name)
        tools[name] = RemoteTool(server, own_name, replace(tool.spec, name=name), read_only, tokens)
    return dict(sorted(tools.items()))
