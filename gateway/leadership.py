"""Of several gateways, one leads each bot: it alone receives and sends."""

import asyncio
import time
from collections.abc import Awaitable, Callable

import structlog

from gateway.store import leadership
from gateway.store.database import DATABASE_DOWN, Connection, Database

BEAT = 0.5
"""Seconds between a leader's signs of life, and between a standby's tries for the lock."""
SILENCE = 6.0
"""Seconds without one after which Postgres frees the lock. The leader gives up two beats sooner."""

log = structlog.get_logger()


class Term:
    """One unbroken spell as leader. Once over, it never holds again."""

    def __init__(self, confirmed_at: float) -> None:
        self._confirmed_at = confirmed_at
        self._over = False

    @property
    def remaining(self) -> float:
        return 0 if self._over else self._confirmed_at + SILENCE - 2 * BEAT - time.monotonic()

    @property
    def holds(self) -> bool:
        """Goes by the clock, so that a process that wakes from a freeze knows before it acts."""
        return self.remaining > 0

    def confirm(self, asked_at: float) -> None:
        if self.holds:
            self._confirmed_at = asked_at

    def end(self) -> None:
        self._over = True


async def lead(url: str, name: str, work: Callable[[Term], Awaitable[None]], on_standby: Callable[[], None]) -> None:
    """Run `work` whenever this process leads `name`, and cancel it when it no longer does, until it returns."""
    standing_by = warned = False
    while True:
        # The lock has a connection to itself, which closes with the term.
        try:
            async with Database.open(url) as db, db.connect() as connection:
                if standing_by:
                    # After an outage the last leader goes first: it may have sent what it could not record.
                    await asyncio.sleep(4 * BEAT)
                while (term := await _try_to_take(connection, name)) is None:
                    if not standing_by:
                        on_standby()
                    standing_by = True
                    await asyncio.sleep(BEAT)
                standing_by = warned = False
                if await _serve_term(connection, term, work):
                    return
                log.warning("no longer leading", bot=name)
        except DATABASE_DOWN as error:
            if not warned:
                log.warning("waiting for Postgres", bot=name, error=type(error).__name__)
            warned = True
        await asyncio.sleep(BEAT)


async def _try_to_take(connection: Connection, name: str) -> Term | None:
    asked_at = time.monotonic()
    return Term(asked_at) if await leadership.try_to_take(connection, name, SILENCE) else None


async def _serve_term(connection: Connection, term: Term, work: Callable[[Term], Awaitable[None]]) -> bool:
    """True if the work came to its end, and False if the term did."""
    working = asyncio.ensure_future(work(term))
    beating = asyncio.create_task(_beat(connection, term))
    try:
        # The clock is watched here, since a beat that hangs on a dead network is slow to cancel.
        while term.holds and not working.done():
            await asyncio.wait([working, beating], timeout=term.remaining, return_when=asyncio.FIRST_COMPLETED)
        if working.done():
            working.result()
        return working.done()
    finally:
        term.end()
        working.cancel()
        beating.cancel()
        await asyncio.gather(working, beating, return_exceptions=True)


async def _beat(connection: Connection, term: Term) -> None:
    try:
        while True:
            await asyncio.sleep(BEAT)
            asked_at = time.monotonic()
            await leadership.keep(connection)
            term.confirm(asked_at)
    finally:
        term.end()
