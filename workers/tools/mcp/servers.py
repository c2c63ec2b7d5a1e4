"""All configured MCP servers: what they offer, to whom, and calling them."""

import asyncio
from collections.abc import Mapping

from pydantic import JsonValue

from gateway.domain.chat import Address
from gateway.domain.problem import Problem
from gateway.settings.schema import Config
from gateway.store import mcp_listings
from gateway.store.database import Database
from workers.tools import rights
from workers.tools.approval import confirm
from workers.tools.mcp.catalog import RemoteTool, catalog
from workers.tools.mcp.endpoint import Endpoint
from workers.tools.mcp.link import Link
from workers.tools.tool import Result, Scope

START_SECONDS = 2
FIRST_START_SECONDS = 15
"""For a server whose tools are not stored yet, and so cannot be offered until it answers."""


class Servers:
    def __init__(self, config: Config, db: Database) -> None:
        self._settings = config.settings.mcp_servers
        self._secrets = config.secrets
        self._db = db
        self._links: dict[str, Link] = {}
        self._reading = asyncio.Lock()
        self.version = ""
        self.tools: Mapping[str, RemoteTool] = {}

    async def start(self) -> None:
        if self._settings:
            await self.read()
            listed = {tool.server for tool in self.tools.values()}
            links = [(self._link(name), name in listed) for name in self._settings]
            await asyncio.gather(
                *(link.settle(START_SECONDS if known else FIRST_START_SECONDS) for link, known in links)
            )
            await self.read()

    async def close(self) -> None:
        await asyncio.gather(*(link.close() for link in self._links.values()))

    async def read(self, version: str | None = None) -> None:
        """Take up the stored listings, unless this version of them is at hand."""
        async with self._reading:
            if version != self.version:
                async with self._db.connect() as connection:
                    stored, listings = await mcp_listings.every(connection)
                if stored != self.version:
                    self.tools, self.version = await asyncio.to_thread(catalog, self._settings, listings), stored

    def shown_in(self, address: Address) -> frozenset[str]:
        """The servers that someone in this chat might use. It must not depend on who is speaking."""
        return frozenset(
            name for name, server in self._settings.items() if not address.shared or rights.names(server.chats, address)
        )

    def open_to(self, scope: Scope) -> frozenset[str]:
        return frozenset(name for name, server in self._settings.items() if rights.is_open(scope, server.chats))

    async def call(self, tool: RemoteTool, arguments: Mapping[str, JsonValue], scope: Scope) -> Result:
        if tool.server not in self.open_to(scope):
            raise Problem(
                f"The tools of {tool.server} are for admins, in private, and for chats that they are opened to."
            )
        if scope.session.address.shared and not tool.read_only:
            await confirm(scope, tool.spec.name, arguments)
        return await self._link(tool.server).call(tool, arguments)

    def _link(self, name: str) -> Link:
        if name not in self._links:
            self._links[name] = Link(Endpoint.of(name, self._settings[name], self._secrets), self._db)
        return self._links[name]
