"""Waiting out an outage."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator
from typing import TypeVar

import structlog

from gateway.store.database import DATABASE_DOWN

T = TypeVar("T")

log = structlog.get_logger()


def pauses(first: float, longest: float) -> Iterator[float]:
    """Seconds to wait between attempts, doubling up to `longest`."""
    pause = first
    while True:
        yield pause
        pause = min(2 * pause, longest)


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
