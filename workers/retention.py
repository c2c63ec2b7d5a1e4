"""Erasing what is older than `retention_days`, and the inbox rows that no redelivery needs any more."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from datetime import UTC, datetime, time, timedelta

import structlog

from gateway.store import erasure as erasure_store
from gateway.store import retention as store
from gateway.store import roster
from gateway.store.database import DATABASE_DOWN, Connection
from workers import erasure
from workers.lease import Lease, under_lease
from workers.runtime import Runtime

EVERY = timedelta(hours=1)

BATCH = 500
"""Entries erased under one lease, besides the rest of their turns. A message that arrives waits for no more."""

_LEFTOVERS, _RECEIPTS = 100, 10_000  # rows to a statement; a leftover may be a large file

log = structlog.get_logger()


async def keep(runtime: Runtime) -> None:
    while True:
        with suppress(*DATABASE_DOWN):
            await expire(runtime)
        await asyncio.sleep(EVERY.total_seconds())


async def expire(runtime: Runtime) -> None:
    """Any number of workers may do this at once. A session that is busy is left for the next time."""
    if days := runtime.config.settings.retention_days:
        before = _cutoff(datetime.now(UTC), days)
        async with runtime.db.connect() as connection:
            found = await store.sessions_with_entries(connection, before)
        for session_id in found:
            await _expire_session(runtime, session_id, before)
        await _until_done(runtime, lambda connection: store.delete_leftovers(connection, before, _LEFTOVERS))
    await _until_done(runtime, lambda connection: store.delete_receipts(connection, _RECEIPTS))


def _cutoff(now: datetime, days: int) -> datetime:
    """It moves once a day, since each erasure costs a session its cached prompt and its oldest summaries."""
    return datetime.combine(now.date() - timedelta(days=days), time.min, UTC)


async def _until_done(runtime: Runtime, delete: Callable[[Connection], Awaitable[int]]) -> None:
    while True:
        async with runtime.db.connect() as connection:
            if not await delete(connection):
                return


async def _expire_session(runtime: Runtime, session_id: int, before: datetime) -> None:
    batches: list[int] = []

    async def erase_batch(lease: Lease) -> None:
        if lease.session.turn is None:
            batches.append(await _erase_oldest(lease, before))

    try:
        while True:
            done = len(batches)
            async with runtime.db.connect() as connection:
                await roster.call_up(connection, session_id)
            await under_lease(runtime, session_id, "hygiene", erase_batch)
            if len(batches) == done or batches[-1] < BATCH:
                break
    except DATABASE_DOWN:
        raise
    except Exception:  # One session must not keep the others from expiring.
        log.exception("expiry failed", session=session_id)
    if erased := sum(batches):
        log.info("expired", session=session_id, entries=erased)


async def _erase_oldest(lease: Lease, before: datetime) -> int:
    session_id = lease.session.id
    async with lease.runtime.db.connect() as connection:
        old = await store.oldest(connection, session_id, before, BATCH)
    message_ids = [message_id for message_id in old.values() if message_id]
    lease.also(lambda transaction: store.spare_pins_and_facts(transaction, session_id, list(old)))
    lease.also(lambda transaction: erasure_store.delete_attachments(transaction, session_id, message_ids))
    lease.also(lambda transaction: erasure_store.delete_pieces(transaction, session_id, old.keys()))
    await erasure.erase(lease, old.keys())
    await lease.commit(keep=False)
    return len(old)
