"""Passing running turns on to the adapter: the latest preview wins, and the reply beats them all."""

import asyncio
import time
from collections import OrderedDict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

import structlog

from gateway.domain.reply import Preview
from gateway.platforms.port import Adapter
from gateway.store import sessions
from gateway.store.database import DATABASE_DOWN, Database

_STRAGGLER_SECONDS = 5
"""How long after its reply a turn's previews may still be on their way. Later ones mean that it was resumed."""

log = structlog.get_logger()


class PreviewRelay:
    def __init__(self, db: Database, adapter: Adapter) -> None:
        self._db = db
        self._adapter = adapter
        # Each by session.
        self._latest: dict[int, Preview] = {}
        self._showing: dict[int, asyncio.Task[None]] = {}
        self._replying: dict[int, int] = {}
        self._replied: OrderedDict[int, tuple[int, float]] = OrderedDict()

    def offer(self, preview: Preview) -> None:
        if preview.turn != self._ended_turn(preview.session_id):
            self._latest[preview.session_id] = preview
            self._start(preview.session_id)

    @contextmanager
    def giving_way(self, session_id: int, turn: int | None) -> Iterator[None]:
        """While a turn's reply is being sent, its previews are dropped and the next turn's wait."""
        if turn is None:
            yield
            return
        self._replying[session_id] = turn
        if (waiting := self._latest.get(session_id)) and waiting.turn == turn:
            del self._latest[session_id]
        if showing := self._showing.get(session_id):
            showing.cancel()
        try:
            yield
        finally:
            del self._replying[session_id]
            self._remember(session_id, turn)
            self._start(session_id)

    def drop_all(self) -> None:
        self._latest.clear()
        for showing in self._showing.values():
            showing.cancel()

    def _ended_turn(self, session_id: int) -> int | None:
        turn, until = self._replied.get(session_id, (None, 0))
        return self._replying.get(session_id, turn if time.monotonic() < until else None)

    def _remember(self, session_id: int, turn: int) -> None:
        now = time.monotonic()
        self._replied[session_id] = (turn, now + _STRAGGLER_SECONDS)
        self._replied.move_to_end(session_id)
        while next(iter(self._replied.values()))[1] < now:
            self._replied.popitem(last=False)

    def _start(self, session_id: int) -> None:
        if session_id in self._showing or session_id in self._replying or session_id not in self._latest:
            return

        def go_on(showing: asyncio.Task[None]) -> None:
            del self._showing[session_id]
            if not showing.cancelled() and (error := showing.exception()):
                log.error("could not show a preview", session=session_id, exc_info=error)
            self._start(session_id)

        self._showing[session_id] = asyncio.create_task(self._show(self._latest.pop(session_id)))
        self._showing[session_id].add_done_callback(go_on)

    async def _show(self, preview: Preview) -> None:
        if preview.activity and await self._hides_activity(preview.session_id):
            preview = replace(preview, activity="")
        await self._adapter.show(preview)

    async def _hides_activity(self, session_id: int) -> bool:
        async def look() -> bool:
            try:
                async with self._db.connect() as connection:
                    session = await sessions.get(connection, session_id)
            except DATABASE_DOWN:
                return True
            return session is None or session.chat.preferences.hide_activity

        # Cancelling a statement would cost the pool a connection.
        return await asyncio.shield(look())
