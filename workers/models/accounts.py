"""Reserving a call's cost under the daily caps before it is made, and settling afterwards."""

import asyncio
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import asynccontextmanager
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from decimal import Decimal
from uuid import UUID, uuid4
from zoneinfo import ZoneInfo

import structlog

from gateway.settings.schema import Settings
from gateway.store import ledger
from gateway.store.database import DATABASE_DOWN, Database
from gateway.store.ledger import Amount, Reservation, Settlement
from workers.models import caps, watchdog
from workers.models.errand import Errand
from workers.models.watchdog import Trace

log = structlog.get_logger()

Clock = Callable[[], datetime]

RESERVATION_LASTS = timedelta(minutes=10)
"""After this, a call that has not settled is taken to have died with its worker. It may still settle."""

_TRACES_LAST = timedelta(days=30)
_SETTLING_PAUSES = (0, 0, 1, 2, 4)


@dataclass(slots=True)
class Tab:
    """One attempt's open account. Its holder fills in how it ended."""

    at: datetime
    last: Trace | None = None
    settlement: Settlement | None = None
    """While this is `None`, nothing has been sent to the provider."""
    trace: Trace | None = None


class Accounts:
    def __init__(self, settings: Settings, db: Database, clock: Clock) -> None:
        self._spending = settings.spending
        self._zone = ZoneInfo(settings.timezone)
        self._db = db
        self._clock = clock
        self._tidied: date | None = None

    def now(self) -> datetime:
        """In the time zone whose midnight starts a new day."""
        return self._clock().astimezone(self._zone)

    @asynccontextmanager
    async def open(self, errand: Errand, model: str, held: Amount) -> AsyncIterator[Tab]:
        """Raises `CapReached`. However the block ends, even by cancellation, the ledger is settled."""
        session, now = errand.session, self.now()
        reservation = Reservation(
            id=uuid4(),
            at=now,
            day=now.date(),
            session_id=session.id,
            chat_id=session.chat.id,
            cut_id=session.cut_id,
            model=model,
            purpose=errand.purpose,
            purses=caps.purses_of(session, errand.speaker),
            held_usd=held.usd,
            held_tokens=held.tokens,
        )
        tab = Tab(now)
        try:
            await _uninterrupted(self._reserve(reservation, errand, tab))
        except asyncio.CancelledError:
            await _uninterrupted(self._close(reservation.id, errand.key, tab))
            raise
        try:
            yield tab
        finally:
            await _uninterrupted(self._close(reservation.id, errand.key, tab))

    async def _reserve(self, reservation: Reservation, errand: Errand, tab: Tab) -> None:
        limits = caps.caps_of(self._spending, errand.session, errand.speaker)
        held, now = Amount(reservation.held_usd, reservation.held_tokens), reservation.at
        async with self._db.connect() as connection:
            if self._tidied != reservation.day:
                self._tidied = reservation.day
                await ledger.expire(connection, now - RESERVATION_LASTS)
                await ledger.prune(connection, reservation.day - _TRACES_LAST)
            while True:
                totals, trace = await ledger.reserve(connection, reservation, errand.key)
                if (refusal := caps.refusal(limits, totals, held, now)) is None:
                    tab.last = watchdog.load(trace)
                    return
                await ledger.withdraw(connection, reservation.id)
                if not await ledger.expire(connection, now - RESERVATION_LASTS):
                    raise refusal

    async def _close(self, call: UUID, cache_key: str, tab: Tab) -> None:
        """A reply that has been paid for is not thrown away because Postgres is restarting."""
        for pause in _SETTLING_PAUSES:
            await asyncio.sleep(pause)
            try:
                async with self._db.connect() as connection:
                    if tab.settlement is None:
                        return await ledger.withdraw(connection, call)
                    trace = (cache_key, tab.trace.dump()) if tab.trace else None
                    return await ledger.settle(connection, call, tab.settlement, _spent(tab.settlement), trace)
            except DATABASE_DOWN:
                continue
        log.error("ledger_not_settled", call=str(call), settlement=tab.settlement)
        return None


def _spent(settlement: Settlement) -> Amount:
    if settlement.cost is None:
        return Amount(Decimal(0), max(0, settlement.input - settlement.cache_read) + settlement.output)
    return Amount(settlement.cost)


async def _uninterrupted(work: Coroutine[None, None, None]) -> None:
    """Let the work end before a cancellation takes effect."""
    task = asyncio.create_task(work)
    try:
        await asyncio.shield(task)
    except asyncio.CancelledError:
        await asyncio.shield(asyncio.gather(task, return_exceptions=True))
        raise
