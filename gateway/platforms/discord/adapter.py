"""The Discord adapter: log in, then join the receiving and the sending side to the gateway."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass

import structlog
from discord import ApplicationFlags

from gateway.domain.command import Command
from gateway.domain.platform import BOTS, Platform
from gateway.domain.problem import Problem
from gateway.domain.reply import Preview
from gateway.platforms.discord import slash, wire
from gateway.platforms.discord.backfill import first_start
from gateway.platforms.discord.invite import invite_url
from gateway.platforms.discord.receiving import Receiver
from gateway.platforms.discord.rest import Refused, Rest
from gateway.platforms.discord.sending import Sender
from gateway.platforms.discord.shards import WRONG_TOKEN
from gateway.platforms.port import Delivery, Intake, NotNow, Observation, Send, Sketchbook
from gateway.settings.platforms import DiscordSettings
from gateway.store.sketches import Sketch

log = structlog.get_logger()

_MESSAGE_CONTENT = ApplicationFlags(gateway_message_content=True, gateway_message_content_limited=True).value


@dataclass(frozen=True, slots=True)
class _Login:
    rest: Rest
    me: wire.User
    first_start: int
    sender: Sender


class DiscordAdapter:
    platform: Platform = "discord"

    def __init__(self, settings: DiscordSettings, token: str, commands: Sequence[Command]) -> None:
        self._settings = settings
        self._token = token.strip().removeprefix("Bot ")
        self._commands = {command.name: command for command in commands}
        self._login: _Login | None = None
        self._listening = asyncio.Event()

    async def examine(self) -> Sequence[Observation]:
        rest = Rest(self._settings.api_url)
        try:
            me, application = await self._log_in(rest)
        finally:
            await rest.close()
        who = Observation(self.platform, "ok", f"{me.username}. Add it to a server: {invite_url(application.id)}")
        return [who, _intents(application.flags)]

    async def _log_in(self, rest: Rest) -> tuple[wire.User, wire.Application]:
        if not (self._token.isascii() and self._token.isprintable()):
            raise Problem(WRONG_TOKEN)
        try:
            return await rest.log_in(self._token)
        except Refused as refusal:
            reason = f"discord.api_url does not answer as Discord's API does: logging in gave status {refusal.status}."
            raise Problem(WRONG_TOKEN if refusal.status == 401 else reason) from None

    async def connect(self) -> None:
        await self.close()
        rest = Rest(self._settings.api_url)
        try:
            me, application = await self._log_in(rest)
            self._login = _Login(rest, me, first_start(await self._publish(rest)), Sender(rest))
        finally:
            if self._login is None:
                await rest.close()
        log.info("discord.connected", bot=me.username, invite=invite_url(application.id))

    async def receive(self, intake: Intake) -> None:
        """Raises `Problem` if the Message Content intent is off, or the token is reset."""
        login = self._connected()
        await Receiver(
            self._settings, self._commands, login.me, login.first_start, login.rest, login.sender, intake
        ).run(self._listening.set)

    async def listening(self) -> None:
        await self._listening.wait()

    def parts(self, delivery: Delivery) -> Sequence[Send]:
        return self._connected().sender.parts(delivery)

    async def show(self, preview: Preview) -> None:
        if self._login:
            self._login.sender.previews.show(preview)

    def record_in(self, book: Sketchbook) -> None:
        self._connected().sender.previews.book = book

    async def erase(self, sketch: Sketch) -> None:
        await self._connected().sender.previews.erase(sketch)

    async def close(self) -> None:
        if login := self._login:
            self._login = None
            await login.sender.previews.close()
            await login.rest.close()

    def _connected(self) -> _Login:
        if self._login is None:
            raise NotNow
        return self._login

    async def _publish(self, rest: Rest) -> list[int]:
        try:
            return await rest.publish([slash.definition(each) for each in self._commands.values() if each.listed])
        except Refused as refusal:
            log.warning("discord.commands_not_published", reason=str(refusal))  # Typed ones still work.
            return []


def _intents(flags: int | None) -> Observation:
    fix = f"Turn on Message Content Intent on {BOTS['discord'].token_source}."
    if flags is None:
        return Observation("intents", "warning", "Discord did not say whether Message Content is on.", fix)
    if flags & _MESSAGE_CONTENT:
        return Observation("intents", "ok", "Message Content is on.")
    return Observation("intents", "failed", "Message Content is off, so Discord will refuse to connect the bot.", fix)
