"""Keeping one platform's bookmarks, and the mark of a back-fill that is under way."""

import asyncio
from collections.abc import Mapping

from gateway.domain.chat import Address
from gateway.domain.message import Message
from gateway.domain.platform import Platform
from gateway.patience import patiently
from gateway.store import bookmarks
from gateway.store.database import Database


class StoredBookmarks:
    """They are saved in batches. One that lags only means that a back-fill brings some messages again."""

    def __init__(self, db: Database, platform: Platform) -> None:
        self._db = db
        self._platform: Platform = platform
        self._unsaved: dict[int, str] = {}
        self._marking_back_fill = asyncio.Lock()

    def mark(self, message: Message, session_id: int | None) -> None:
        # What hangs is no part of the chat's history, and may overtake a back-fill.
        if session_id is not None and message.event == "said" and not message.hangs:
            self._unsaved[session_id] = message.id

    async def save(self) -> None:
        if newest := dict(self._unsaved):
            await patiently(self._db, lambda connection: bookmarks.put(connection, newest))
            self._unsaved = dict(self._unsaved.items() - newest.items())

    async def read(self) -> Mapping[Address, str]:
        await self.save()
        return await patiently(self._db, lambda connection: bookmarks.of_platform(connection, self._platform))

    async def back_fill_begins(self, floor: int) -> int:
        async with self._marking_back_fill:
            return await patiently(
                self._db, lambda connection: bookmarks.begin_back_fill(connection, self._platform, floor)
            )

    async def back_fill_ended(self) -> None:
        async with self._marking_back_fill:
            await patiently(self._db, lambda connection: bookmarks.end_back_fill(connection, self._platform))
