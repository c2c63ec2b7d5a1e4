"""Waiting: for an event, between attempts, and for Postgres to come back."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator
from contextlib import suppress
from typing import TypeVar

import structlog

from gateway.store.database import DATABASE_DOWN, Connection, Database

T = TypeVar("T")

log = structlog.get_logger()


def pauses(first: float, longest: float) -> Iterator[float]:
    """Seconds to wait between attempts, doubling up to `longest`."""
    pause = first
    while True:
        yield pause
        pause = min(2 * pause, longest)


async def wait_at_most(event: asyncio.Event, seconds: float) -> None:
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await event.wait()


async def once_postgres_answers(attempt: Callable[[], Awaitable[T]]) -> T:
    """Repeat `attempt` for as long as Postgres is away. An attempt that seemed to fail may have committed."""
    waits, warned = pauses(0.05, 1), False
    while True:
        try:
            return await attempt()
        except DATABASE_DOWN as error:
            if not warned:
                log.warning("waiting for Postgres", error=type(error).__name__)
            warned = True
            await asyncio.sleep(next(waits))


async def patiently(db: Database, query: Callable[[Connection], Awaitable[T]]) -> T:
    """Run `query` on a connection of its own, once Postgres answers."""

    async def attempt() -> T:
        async with db.connect() as connection:
            return await query(connection)

    return await once_postgres_answers(attempt)
