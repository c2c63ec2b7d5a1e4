"""Keeps one MCP server connected, and its list of tools stored."""

import asyncio
import importlib
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING

import structlog
from pydantic import JsonValue

from gateway.domain.problem import Problem
from gateway.patience import pauses, wait_at_most
from gateway.store import mcp_listings
from gateway.store.database import DATABASE_DOWN, Database
from workers.context.redact import redact
from workers.tools.mcp.catalog import RemoteTool
from workers.tools.mcp.endpoint import Endpoint
from workers.tools.mcp.faults import Lost, TooSlow
from workers.tools.tool import Result

if TYPE_CHECKING:
    from workers.tools.mcp.wire import Wire

CHECK_SECONDS = 60
"""Between listings, which show both that the server is alive and whether its tools have changed."""
LONGEST_PAUSE = 60
CONNECT_SECONDS = 30
"""How long a call waits for a connection."""

log = structlog.get_logger()


class Link:
    def __init__(self, endpoint: Endpoint, db: Database) -> None:
        self._endpoint = endpoint
        self._db = db
        self._wire: Wire | None = None
        self._wake = asyncio.Event()
        self._settled = asyncio.Event()
        self._complaints = b""
        self._warned = False
        # The library's task groups must be entered and left by one task, so this one owns every connection.
        self._keeper = asyncio.create_task(self._keep(), name=f"mcp {endpoint.name}")

    async def close(self) -> None:
        self._keeper.cancel()
        self._wake.set()  # In case an error in closing the connection takes the place of the cancellation.
        await asyncio.wait([self._keeper])

    async def settle(self, seconds: float) -> None:
        """Wait until the attempt to connect has succeeded or failed, for at most this long."""
        await wait_at_most(self._settled, seconds)

    async def call(self, tool: RemoteTool, arguments: Mapping[str, JsonValue]) -> Result:
        server, seconds = self._endpoint.name, self._endpoint.settings.timeout
        for _ in range(2):
            wire = await self._connected()
            try:
                result = await wire.call(tool.own_name, arguments)
            except TooSlow:
                self._wake.set()
                raise Problem(f"{server} gave no answer within {seconds:g} seconds. The call may have run.") from None
            except Lost as lost:
                if self._wire is wire:
                    self._wire = None
                    self._wake.set()
                if lost.may_have_run and not tool.read_only:
                    break
            else:
                return replace(result, text=self._endpoint.scrub(result.text))
        raise Problem(f"The connection to {server} was lost. The call may have run.")

    async def _connected(self) -> "Wire":
        if self._wire is None:
            self._settled.clear()
            self._wake.set()
            await self.settle(CONNECT_SECONDS)
        if self._wire is None:
            raise Problem(f"The server {self._endpoint.name} cannot be reached just now, so the call was not made.")
        return self._wire

    async def _keep(self) -> None:
        await asyncio.to_thread(importlib.import_module, "workers.tools.mcp.wire")
        waits = pauses(1, LONGEST_PAUSE)
        while not self._keeper.cancelling():
            self._wake.clear()
            if await self._hold():
                waits = pauses(1, LONGEST_PAUSE)
            else:
                self._settled.set()
                await wait_at_most(self._wake, next(waits))

    async def _hold(self) -> bool:
        """Connect, and stay connected for as long as the server answers. False if it never did."""
        from workers.tools.mcp.wire import connect, listing_of

        answered, stored = False, None
        self._complaints = b""
        try:
            async with connect(self._endpoint, self._wake.set, self._hear) as wire:
                try:
                    while True:
                        self._wake.clear()
                        if (tools := await wire.tools()) != stored:
                            listing = await asyncio.to_thread(listing_of, tools)
                            with suppress(*DATABASE_DOWN):  # The next check stores it.
                                async with self._db.connect() as connection:
                                    await mcp_listings.save(connection, self._endpoint.name, listing)
                                stored = tools
                        if not answered:
                            log.info("MCP server connected", server=self._endpoint.name, tools=len(tools))
                        self._wire, answered, self._warned = wire, True, False
                        self._settled.set()
                        await wait_at_most(self._wake, CHECK_SECONDS)
                finally:
                    self._wire = None
        except Exception as error:  # Whatever another program does to the library, the cure is to connect again.
            self._warn(error)
        return answered

    def _hear(self, complaint: bytes) -> None:
        self._complaints = (self._complaints + complaint)[-8192:]

    def _warn(self, error: BaseException) -> None:
        if self._warned:
            return
        cause = cause_of(error, self._endpoint)
        said = _tidy(self._complaints.decode(errors="replace"), self._endpoint)
        log.warning("MCP server is down, and will be retried", server=self._endpoint.name, cause=cause, stderr=said)
        self._warned = True


def cause_of(error: BaseException, endpoint: Endpoint) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    if isinstance(error, FileNotFoundError) and endpoint.settings.command:
        return _tidy(f"there is no program {endpoint.settings.command!r}", endpoint)
    return _tidy(str(error) or type(error).__name__, endpoint)


def _tidy(text: str, endpoint: Endpoint) -> str:
    return redact(endpoint.scrub(text)).strip()[-500:]
