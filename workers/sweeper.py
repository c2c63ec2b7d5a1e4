"""The sweeper: enqueues whatever Postgres says is unfinished and nobody holds, so that any job may be lost."""

import asyncio
import time
from collections.abc import Sequence
from contextlib import suppress
from datetime import timedelta

from redis import RedisError

from gateway.ground import Ground
from gateway.queues import Role
from gateway.store import inbox, leases
from gateway.store.database import DATABASE_DOWN

_EVERY, _WHEN_BUSY = 1.0, 5.0  # seconds


async def sweep(ground: Ground, roles: Sequence[Role]) -> None:
    queues, swept = ground.queues, dict.fromkeys(roles, 0.0)
    while True:
        with suppress(RedisError, *DATABASE_DOWN):
            async with ground.db.connect() as connection:
                due = await leases.unattended(connection)
                commands = await inbox.overdue_instants(connection, timedelta(seconds=_WHEN_BUSY))
            for role in roles:
                sessions = [session_id for session_id, due_at, _ in due if due_at == role]
                if not sessions and not (commands and role == "hygiene"):
                    continue
                # In a queue with a backlog most of these have a job already, and more would only lengthen it.
                if time.monotonic() - swept[role] > _WHEN_BUSY or await asyncio.to_thread(
                    queues.by_role[role].is_empty
                ):
                    swept[role] = time.monotonic()
                    await queues.wake(role, *sessions)
                    if role == "hygiene":
                        await queues.wake("command", *commands)
                elif orphans := [session_id for session_id, due_at, lapsed in due if lapsed and due_at == role]:
                    await queues.wake(role, *orphans)  # Their jobs went with their holders.
        await asyncio.sleep(_EVERY)
