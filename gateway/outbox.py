"""Delivering the outbox: each session's replies in order, and no session waiting for another."""

import asyncio
import hashlib
from collections.abc import Awaitable, Callable
from contextlib import aclosing
from dataclasses import replace
from typing import TypeVar

import structlog

from gateway.domain.reply import Reply
from gateway.ground import Ground
from gateway.leadership import Term
from gateway.patience import once_postgres_answers, pauses, wait_at_most
from gateway.platforms.port import Adapter, Delivery, NotNow, Sketching, Undeliverable
from gateway.previews import PreviewRelay
from gateway.sketches import StoredSketchbook, erase_all
from gateway.store import files, outbox, sketches
from gateway.store.database import Connection
from gateway.store.outbox import Parcel

T = TypeVar("T")

POLL_SECONDS = 1.0
"""How long a reply waits if the signal about it was lost."""
ATTEMPTS = 3
"""For a reply that fails in a way that no platform's outage explains."""
SET_ASIDE_NOTICE = "I wrote a reply here, but could not send it."
FILE_GONE_NOTE = "*The file that goes with this has been erased meanwhile.*"

_QUICK = 500  # characters of any Markdown that can be laid out without holding up the loop

log = structlog.get_logger()


class Outbox:
    """Each session with something to deliver has a task of its own, its courier.

    Couriers outlive a term of leadership. Once it is over they send nothing more, but they do record what
    they had sent, however long Postgres takes to come back.
    """

    def __init__(self, ground: Ground, adapter: Adapter, only_chat: str | None) -> None:
        self._ground = ground
        self._adapter = adapter
        self._only_chat = only_chat
        self._previews = PreviewRelay(ground.db, adapter)
        self._couriers: dict[int, asyncio.Task[None]] = {}
        self._news = asyncio.Event()
        self._polls = 0
        self._polling = asyncio.Lock()
        # Thousands of couriers must not queue for the pool ahead of the intake and the workers.
        self._connections = asyncio.Semaphore(2)

    async def run(self, term: Term) -> None:
        """Deliver and show previews until cancelled."""
        platform = self._adapter.platform
        try:
            async with asyncio.TaskGroup() as tasks:
                if isinstance(adapter := self._adapter, Sketching):
                    adapter.record_in(StoredSketchbook(self._ground.db))
                    left = await self._store(lambda connection: sketches.abandon_all(connection, platform))
                    tasks.create_task(erase_all(adapter, left))
                tasks.create_task(self._listen(term))
                while True:
                    self._news.clear()
                    await self._poll(term)
                    await wait_at_most(self._news, POLL_SECONDS)
        finally:
            self._previews.drop_all()

    async def drain(self, term: Term) -> None:
        """Return once all that is in the outbox has been delivered."""
        await self._poll(term)
        while self._couriers:
            await asyncio.wait(self._couriers.values())
            await self._poll(term)

    async def close(self) -> None:
        for courier in self._couriers.values():
            courier.cancel()
        await asyncio.gather(*self._couriers.values(), return_exceptions=True)

    async def _listen(self, term: Term) -> None:
        async with aclosing(self._ground.signals.outgoing(self._adapter.platform)) as signals:
            async for preview in signals:
                if preview is None:
                    self._news.set()
                elif term.holds and self._only_chat in (None, preview.address.chat):
                    self._previews.offer(preview)

    async def _poll(self, term: Term) -> None:
        async def heads() -> None:
            async with self._polling, self._ground.db.connect() as connection:
                self._polls += 1
                for parcel in await outbox.heads(connection, self._adapter.platform, self._only_chat, self._couriers):
                    self._couriers[parcel.session_id] = asyncio.create_task(self._carry(term, parcel))

        await once_postgres_answers(heads)

    async def _carry(self, term: Term, first: Parcel) -> None:
        parcel: Parcel | None = first
        polls = self._polls
        try:
            while parcel and term.holds:
                delivered = await self._deliver(term, parcel)
                polls = self._polls
                parcel = await self._next_after(parcel, delivered=delivered)
        finally:
            del self._couriers[first.session_id]
            if self._polls != polls:
                self._news.set()  # That poll passed over this session, and may have been meant for it.

    async def _next_after(self, parcel: Parcel, *, delivered: bool) -> Parcel | None:
        if delivered:
            return await self._store(lambda connection: outbox.delivered(connection, parcel))
        return await self._store(lambda connection: outbox.head(connection, parcel.session_id))

    async def _deliver(self, term: Term, parcel: Parcel) -> bool:
        """Send a reply, whatever pauses it takes. False if it was set aside, erased or left to the next leader."""
        waits, failures = pauses(0.25, 30), 0
        reply = Reply("")
        while term.holds:
            try:
                reply = parcel.open()
                with self._previews.giving_way(parcel.session_id, reply.turn):
                    return await self._send_parts(term, parcel, reply)
            except NotNow as pause:
                await asyncio.sleep(next(waits) if pause.seconds is None else pause.seconds)
            except Undeliverable as error:
                log.warning("reply set aside", session=parcel.session_id, reply=parcel.id, reason=str(error))
                await self._set_aside(parcel, str(error) or "Undeliverable")
            except Exception as error:  # Whatever it is, one reply must not block its chat.
                if (failures := failures + 1) < ATTEMPTS:
                    await asyncio.sleep(next(waits))
                else:
                    log.exception("reply set aside", session=parcel.session_id, reply=parcel.id)
                    notice = Reply(SET_ASIDE_NOTICE, reply.answers, reply.ticket, reply.personal, turn=reply.turn)
                    await self._set_aside(parcel, type(error).__name__, None if notice == reply else notice)
            # Meanwhile parts were sent, and the chat may have moved or the reply been erased.
            current = await self._next_after(parcel, delivered=False)
            if current is None or current.id != parcel.id:
                break
            parcel = current
        return False

    async def _send_parts(self, term: Term, parcel: Parcel, reply: Reply) -> bool:
        file = None
        if (file_id := reply.file_id) is not None:
            file = await self._store(lambda connection: files.get(connection, parcel.session_id, file_id))
            if file is None:
                reply = replace(reply, text=f"{reply.text}\n\n{FILE_GONE_NOTE}".strip())
        delivery, lay_out = Delivery(parcel.address, parcel.session_id, reply, _key(parcel), file), self._adapter.parts
        parts = lay_out(delivery) if len(reply.text) <= _QUICK else await asyncio.to_thread(lay_out, delivery)
        for count, send in enumerate(parts[parcel.parts_sent :], parcel.parts_sent + 1):
            if not term.holds:
                return False
            if sketch := await send():
                # If a later leader has given it up for deletion, the part has to be sent again.
                if not await self._promote(parcel, sketch):
                    return False
            elif count < len(parts) and not await self._advance(parcel, count):
                return False
        log.info("delivered", session=parcel.session_id, message=reply.answers)
        return True

    async def _promote(self, parcel: Parcel, sketch: str) -> bool:
        return await self._store(lambda connection: sketches.promote(connection, parcel, sketch))

    async def _advance(self, parcel: Parcel, parts_sent: int) -> bool:
        return await self._store(lambda connection: outbox.advance(connection, parcel, parts_sent))

    async def _set_aside(self, parcel: Parcel, problem: str, notice: Reply | None = None) -> None:
        async def commit() -> None:
            async with self._connections, self._ground.db.transaction() as transaction:
                if await outbox.set_aside(transaction, parcel, problem) and notice:
                    await outbox.add(transaction, parcel.session_id, notice)

        await once_postgres_answers(commit)

    async def _store(self, query: Callable[[Connection], Awaitable[T]]) -> T:
        async def attempt() -> T:
            async with self._connections, self._ground.db.connect() as connection:
                return await query(connection)

        return await once_postgres_answers(attempt)


def _key(parcel: Parcel) -> str:
    """Ids alone repeat on a new database, where the platform would take a different reply for an old one."""
    return hashlib.sha256(f"{parcel.id} {parcel.stored}".encode()).hexdigest()[:20]
