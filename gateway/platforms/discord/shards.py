"""Keep the gateway sockets open, without spending the day's allowance of logins.

discord.py's socket does the heartbeats, the compression and the handshakes. Its reconnecting loop is not used: that
dials Discord's own address whatever `api_url` says, and counts no IDENTIFY, a thousand of which reset the token.
"""

import asyncio
import itertools
import random
import time
from collections.abc import Callable, Mapping
from functools import partial
from typing import NoReturn

import aiohttp
import discord
import structlog
from discord.gateway import DiscordWebSocket, ReconnectWebSocket
from yarl import URL

from gateway.domain.problem import Problem
from gateway.platforms.discord import wire
from gateway.platforms.discord.rest import Refused, Rest
from gateway.platforms.outages import until_it_answers

log = structlog.get_logger()

Listeners = Mapping[str, Callable[[object], None]]

WRONG_TOKEN = "Discord refused DISCORD_BOT_TOKEN: copy a new one from the Bot page of the Developer Portal."
MISSING_INTENT = (
    "Discord will not let the bot read messages: turn on Message Content Intent on the Bot page of the "
    "Developer Portal (https://discord.com/developers/applications), then start again."
)
INTENTS = discord.Intents(guilds=True, guild_messages=True, dm_messages=True, message_content=True)
IDENTIFY_SECONDS = 5.0
"""Discord takes one IDENTIFY in this time."""

_RESERVE = 10
_RESUME_ATTEMPTS = 4
_STEADY_SECONDS = 60
_NEEDS_MORE_SHARDS = 4011

# Pith joins no voice channel, so the libraries for that are not missed.
discord.VoiceClient.warn_nacl = discord.VoiceClient.warn_dave = False


class _Reshard(Exception):
    pass


def back_off(failures: int) -> float:
    """The seconds to wait after this many failures in a row."""
    return min(2.0 ** min(failures - 2, 6), 60) * random.uniform(0.8, 1) if failures else 0


def identify_wait(limit: wire.StartLimit) -> float:
    """Once half the allowance is gone, spread the rest over the time left.

    Discord does the counting, so this holds for a process that crashes and restarts as well.
    """
    if limit.remaining > limit.total / 2:
        return 0
    return limit.reset_after / 1000 / max(limit.remaining - _RESERVE, 1)


class Shards:
    """Listeners are called in the order of the events, with nothing cached on the way."""

    def __init__(self, rest: Rest, listeners: Listeners, on_listening: Callable[[], None]) -> None:
        self._rest = rest
        self._listeners = dict(listeners)
        self._on_listening = on_listening
        self._awaited: set[int] = set()
        """The shards that have had no READY yet."""
        self._identifying = asyncio.Lock()
        self._identified_at = -IDENTIFY_SECONDS

    async def run(self) -> NoReturn:
        """Raises `Problem` for what only the operator can put right."""
        while True:
            count = (await self._entrance()).shards
            self._awaited = set(range(count))
            try:
                async with asyncio.TaskGroup() as group:
                    for shard in range(count):
                        group.create_task(self._keep(shard, count))
            except* _Reshard:
                await asyncio.sleep(IDENTIFY_SECONDS)
            except* Problem as problems:
                raise problems.exceptions[0] from None

    async def _entrance(self) -> wire.Entrance:
        try:
            return await until_it_answers(self._rest.entrance, map(back_off, itertools.count(1)))
        except Refused as refusal:
            reason = f"Discord will not say where its gateway is: {refusal}."
            raise Problem(WRONG_TOKEN if refusal.status == 401 else reason) from None

    async def _keep(self, shard: int, count: int) -> NoReturn:
        client = discord.Client(intents=INTENTS, max_messages=None, shard_count=count if count > 1 else None)
        client.http, client.loop = self._rest, asyncio.get_running_loop()
        client._connection.parsers = self._listeners | {"READY": partial(self._on_ready, shard)}
        socket: DiscordWebSocket | None = None
        failures = failed_resumes = 0
        while True:
            await asyncio.sleep(back_off(failures))
            began = time.monotonic()
            try:
                if socket and socket.session_id and failed_resumes < _RESUME_ATTEMPTS:
                    failed_resumes += 1
                    socket = await _open(client, socket.gateway, shard, resuming=socket)
                else:
                    socket = await self._identify(client, shard)
                failed_resumes, began = 0, time.monotonic()
                await _listen(socket)
            except discord.ConnectionClosed as closed:
                _raise_if_fatal(closed.code)
            except (ReconnectWebSocket, aiohttp.ClientError, OSError) as error:
                log.info("discord.reconnecting", shard=shard, cause=type(error).__name__)
            steady = not failed_resumes and time.monotonic() - began > _STEADY_SECONDS
            failures = 0 if steady else failures + 1

    def _on_ready(self, shard: int, data: object) -> None:
        self._listeners["READY"](data)
        self._awaited.discard(shard)
        if not self._awaited:
            self._on_listening()

    async def _identify(self, client: discord.Client, shard: int) -> DiscordWebSocket:
        async with self._identifying:
            await asyncio.sleep(self._identified_at + IDENTIFY_SECONDS - time.monotonic())
            entrance = await self._entrance()
            if wait := identify_wait(entrance.session_start_limit):
                log.warning("discord.sparing_logins", left=entrance.session_start_limit.remaining, seconds=round(wait))
                await asyncio.sleep(wait)
            socket = await _open(client, URL(entrance.url), shard)
            self._identified_at = time.monotonic()
            return socket


async def _open(
    client: discord.Client, url: URL, shard: int, resuming: DiscordWebSocket | None = None
) -> DiscordWebSocket:
    async with asyncio.timeout(60):
        return await DiscordWebSocket.from_client(
            client,
            initial=True,  # Otherwise it sleeps before an IDENTIFY, which is paced already.
            gateway=url,
            shard_id=shard,
            resume=resuming is not None,
            session=resuming.session_id if resuming else None,
            sequence=resuming.sequence if resuming else None,
        )


async def _listen(socket: DiscordWebSocket) -> NoReturn:
    try:
        while True:
            await socket.poll_event()
    except asyncio.CancelledError:
        await socket.close(1000)  # This code ends the session, so the bot shows as offline at once.
        raise
    finally:
        await socket.close()


def _raise_if_fatal(code: int) -> None:
    if code == _NEEDS_MORE_SHARDS:
        raise _Reshard
    if code >= 4004:
        known = {4004: WRONG_TOKEN, 4014: MISSING_INTENT}
        raise Problem(known.get(code, f"Discord closed its gateway to the bot for good, with code {code}."))
