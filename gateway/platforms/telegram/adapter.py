"""The Telegram adapter: logs in, and joins receiving, replies and previews."""

import asyncio
import re
from collections.abc import Sequence

import structlog
from telegram import User
from telegram.error import InvalidToken, RetryAfter, TelegramError

from gateway.domain.command import Command
from gateway.domain.platform import Platform
from gateway.domain.problem import Problem
from gateway.domain.reply import Preview
from gateway.platforms.port import Delivery, Intake, NotNow, Observation, Send, Sketchbook
from gateway.platforms.telegram.arrivals import Reader
from gateway.platforms.telegram.content import Identity
from gateway.platforms.telegram.lanes import Lanes
from gateway.platforms.telegram.lookups import Lookups
from gateway.platforms.telegram.pacing import Pacing
from gateway.platforms.telegram.polling import HOLD_SECONDS, poll
from gateway.platforms.telegram.previews import TelegramPreviews
from gateway.platforms.telegram.reception import Reception
from gateway.platforms.telegram.replies import Replies
from gateway.platforms.telegram.transport import Client, wait_asked
from gateway.settings.platforms import TelegramSettings
from gateway.store.sketches import Sketch

log = structlog.get_logger()

_TOKEN = re.compile(r"\d+:[\w-]+", re.ASCII)
_WRONG_TOKEN = "Telegram does not accept TELEGRAM_BOT_TOKEN; copy it again from @BotFather."
_MENU_ENTRIES = 100
_PRIVACY_OFF = Observation("privacy mode", "ok", "Off, so the bot follows the conversation in groups.")
_PRIVACY_ON = Observation(
    "privacy mode",
    "warning",
    "On, so in groups the bot misses mentions and the conversation.",
    "Send /setprivacy to @BotFather, pick Disable, and add the bot to each group again. Or make it an admin.",
)


class TelegramAdapter:
    platform: Platform = "telegram"

    def __init__(self, settings: TelegramSettings, token: str, commands: Sequence[Command]) -> None:
        self._settings = settings
        self._token = token.strip()
        self._commands = commands
        self._bot = Client(settings.api_url, self._token)
        pacing = Pacing()
        self._previews = TelegramPreviews(self._bot, pacing)
        self._replies = Replies(self._bot, pacing, self._previews)

    async def examine(self) -> Sequence[Observation]:
        me = await self._log_in()
        who = Observation(self.platform, "ok", f"@{me.username}, at https://t.me/{me.username}")
        return [who, _PRIVACY_OFF if me.can_read_all_group_messages else _PRIVACY_ON]

    async def _log_in(self) -> User:
        if not _TOKEN.fullmatch(self._token):
            raise Problem("TELEGRAM_BOT_TOKEN should look like 123456789:AAF…, as @BotFather gives it.")
        try:
            return await self._bot.get_me()
        except InvalidToken:
            raise Problem(_WRONG_TOKEN) from None
        except RetryAfter as error:
            raise NotNow(wait_asked(error)) from None
        except TelegramError as error:
            raise NotNow from error

    async def connect(self) -> None:
        me = await self._log_in()
        if not me.can_read_all_group_messages:
            log.info("Telegram's privacy mode is on: in groups, the bot sees mentions only as an administrator")
        menu = [(command.name, command.description) for command in self._commands if command.listed]
        try:
            await self._bot.set_my_commands(menu[:_MENU_ENTRIES])
        except TelegramError as error:  # Commands work without a menu.
            log.warning("Telegram's menu of commands was not updated", cause=error.message)

    async def receive(self, intake: Intake) -> None:
        self._replies.intake = intake
        try:
            async with asyncio.TaskGroup() as tasks:
                await self._receive(intake, tasks)
        except ExceptionGroup as group:
            cause = group.exceptions[0]
            raise Problem(_WRONG_TOKEN) if isinstance(cause, InvalidToken) else cause from None

    async def _receive(self, intake: Intake, tasks: asyncio.TaskGroup) -> None:
        lookups = Lookups(self._bot)
        me = Identity(self._bot.id, self._bot.username)
        reader = Reader(me, [command.name for command in self._commands], lookups)
        handle = Reception(self._bot, reader, self._replies, intake, tasks).handle
        if self._settings.webhook_url:
            from gateway.platforms.telegram.webhook import listen, secret_of  # Polling needs no web server.

            # Telegram posts a chat's next update only when the last is answered, so waiting would bring nothing.
            await listen(self._bot, Lanes(tasks, handle, hold=0), self._settings, secret_of(self._token))
        else:
            await poll(self._bot, Lanes(tasks, handle, HOLD_SECONDS), on_jam=lookups.hurry)

    def parts(self, delivery: Delivery) -> Sequence[Send]:
        return self._replies.parts(delivery)

    async def show(self, preview: Preview) -> None:
        self._previews.show(preview)

    def record_in(self, book: Sketchbook) -> None:
        self._previews.book = book

    async def erase(self, sketch: Sketch) -> None:
        await self._previews.erase(sketch)

    async def close(self) -> None:
        await self._previews.close()
        await self._bot.request.shutdown()
