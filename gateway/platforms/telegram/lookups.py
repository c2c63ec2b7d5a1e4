"""What the access check may ask Telegram about a message: its files, and its sender's standing."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import TypeVar

from telegram import Bot, ChatMember
from telegram.error import BadRequest, NetworkError, RetryAfter, TelegramError

from gateway.domain.message import Attachment
from gateway.domain.problem import Problem
from gateway.platforms.telegram.transport import wait_asked
from gateway.platforms.telegram.wire import Media

T = TypeVar("T")

HURRIED_DOWNLOAD_SECONDS = 10.0
_STANDING_SECONDS = 5.0


class Lookups:
    def __init__(self, bot: Bot) -> None:
        self._bot = bot
        self._downloads: dict[asyncio.Timeout, float] = {}
        """Each running download's deadline, and when it began."""

    async def administers(self, chat_id: int, user_id: int) -> bool:
        """False if Telegram does not say."""
        try:
            async with asyncio.timeout(_STANDING_SECONDS):
                member = await _insist(lambda: self._bot.get_chat_member(chat_id, user_id))
        except (TelegramError, TimeoutError):
            return False
        return member.status in (ChatMember.OWNER, ChatMember.ADMINISTRATOR)

    async def download(self, attachment: Attachment, media: Media | None) -> bytes:
        if media is None:
            raise Problem(attachment.problem)
        deadline = asyncio.timeout(None)  # The intake sets the usual limit.
        try:
            async with deadline:
                self._downloads[deadline] = asyncio.get_running_loop().time()
                return await _insist(lambda: self._fetch(media))
        except TimeoutError:
            raise Problem(f"Telegram took too long to hand over {attachment.name}. Please send it again.") from None
        except TelegramError as error:
            raise Problem(f"Telegram would not hand over {attachment.name} ({error.message}).") from None
        finally:
            del self._downloads[deadline]

    def hurry(self) -> None:
        """Other chats are waiting, so give the downloads that are running less time."""
        for deadline, began in self._downloads.items():
            if not deadline.expired():
                deadline.reschedule(began + HURRIED_DOWNLOAD_SECONDS)

    async def _fetch(self, media: Media) -> bytes:
        file = await self._bot.get_file(media.file_id)
        if not (file.file_path or "").startswith(self._bot.base_file_url):
            raise BadRequest("the Bot API server gave no link to it")
        return await self._bot.request.retrieve(str(file.file_path))


async def _insist(call: Callable[[], Awaitable[T]]) -> T:
    """Try a few times. The caller limits the time."""
    for pause in (0.2, 1, 3):
        try:
            return await call()
        except BadRequest:
            raise
        except RetryAfter as error:
            await asyncio.sleep(wait_asked(error))
        except NetworkError:
            await asyncio.sleep(pause)
    return await call()
