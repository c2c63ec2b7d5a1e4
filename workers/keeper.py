"""Renewing all of a process's leases at once, and telling their holders when to stop."""

import asyncio
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress

from gateway.domain.session import Session
from gateway.signals import Signals
from gateway.store import leases
from gateway.store.database import DATABASE_DOWN, Database

RENEW_EVERY = leases.TERM.total_seconds() / 4


class LeaseLost(Exception):
    """Another worker has the session now. Whatever was not committed is its to redo."""


class Stopped(Exception):
    """Somebody asked for the running turn to stop."""


class Watch:
    """One lease, as the keeper sees it."""

    def __init__(self, session: Session) -> None:
        self.session_id, self.fence = session.id, session.fence
        self.dangerous = session.strikes >= leases.DANGEROUS_FROM
        self._alarm: Exception | None = None
        self._waiting: asyncio.Timeout | None = None

    def alarm(self, reason: LeaseLost | Stopped) -> None:
        self._alarm = reason
        if self._waiting and not self._waiting.expired():
            self._waiting.reschedule(0)

    @asynccontextmanager
    async def interruptible(self) -> AsyncIterator[None]:
        """For a long wait, never a commit: raises `Stopped` or `LeaseLost` as soon as either is known."""
        if self._alarm:
            raise self._alarm
        try:
            async with asyncio.timeout(None) as self._waiting:
                yield
        except TimeoutError:
            if self._alarm:
                raise self._alarm from None
            raise
        finally:
            self._waiting = None


class Keeper:
    def __init__(self) -> None:
        self._watches: set[Watch] = set()
        self._pardons: set[int] = set()

    def has_room_for(self, session: Session) -> bool:
        return session.strikes < leases.DANGEROUS_FROM or not any(watch.dangerous for watch in self._watches)

    def pardon(self, session: Session) -> None:
        """Its lease was lost to a freeze or an outage, which must not count as a worker's death."""
        self._pardons.add(session.id)

    @contextmanager
    def watching(self, session: Session) -> Iterator[Watch]:
        watch = Watch(session)
        self._watches.add(watch)
        try:
            yield watch
        finally:
            self._watches.remove(watch)

    async def run(self, db: Database, signals: Signals) -> None:
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self._on_each_stop(db, signals))
            while True:
                await asyncio.sleep(RENEW_EVERY)
                await self._renew(db)
                await self._grant_pardons(db)

    async def _grant_pardons(self, db: Database) -> None:
        if owed := set(self._pardons):
            with suppress(*DATABASE_DOWN):
                async with db.connect() as connection:
                    await leases.pardon(connection, sorted(owed))
                self._pardons -= owed

    async def _on_each_stop(self, db: Database, signals: Signals) -> None:
        async for _ in signals.stops():
            await self._renew(db)

    async def _renew(self, db: Database) -> None:
        if not (watches := list(self._watches)):
            return
        with suppress(*DATABASE_DOWN):
            async with db.connect() as connection:
                held = await leases.renew(connection, [(watch.session_id, watch.fence) for watch in watches])
            for watch in watches:
                if (stop := held.get((watch.session_id, watch.fence))) is None:
                    watch.alarm(LeaseLost())
                elif stop:
                    watch.alarm(Stopped())
