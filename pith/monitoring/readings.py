"""The whole instance at this moment, as Postgres and Redis tell it. What is away is `None`."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeVar

from redis import RedisError
from rq import Worker
from rq.serializers import JSONSerializer

from gateway.ground import Ground
from gateway.queues import Queues, Role
from gateway.store import backlog
from gateway.store.database import DATABASE_DOWN, Connection

T = TypeVar("T")

_PATIENCE_SECONDS = 4


@dataclass(frozen=True, slots=True)
class WorkerState:
    host: str | None
    pid: int | None
    roles: Sequence[str]
    busy: bool


@dataclass(frozen=True, slots=True)
class Workforce:
    workers: Sequence[WorkerState]
    queues: Mapping[Role, int]
    """Jobs that no worker has taken yet."""

    def serving(self, role: Role) -> int:
        return sum(role in worker.roles for worker in self.workers)


async def ask_postgres(ground: Ground, query: Callable[[Connection], Awaitable[T]]) -> T | None:
    try:
        async with asyncio.timeout(_PATIENCE_SECONDS), ground.db.connect() as connection:
            return await query(connection)
    except (TimeoutError, *DATABASE_DOWN):
        return None


async def ask_redis(ground: Ground, query: Callable[[Queues], T]) -> T | None:
    try:
        async with asyncio.timeout(_PATIENCE_SECONDS):
            return await asyncio.to_thread(query, ground.queues)
    except (TimeoutError, RedisError):
        return None


def workforce(queues: Queues) -> Workforce:
    workers = [
        WorkerState(worker.hostname, worker.pid, worker.queue_names(), worker.get_state() == "busy")
        for worker in Worker.all(queues.redis, serializer=JSONSerializer)
    ]
    workers.sort(key=lambda worker: (worker.host or "", worker.pid or 0))
    return Workforce(workers, {role: queue.count for role, queue in queues.by_role.items()})


async def servers_away(ground: Ground) -> list[str]:
    postgres, redis = await asyncio.gather(
        ask_postgres(ground, backlog.ping), ask_redis(ground, lambda queues: queues.redis.ping())
    )
    return [name for name, answered in (("Postgres", postgres), ("Redis", redis)) if not answered]
