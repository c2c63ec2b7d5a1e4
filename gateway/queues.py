"""The RQ queues that wake workers. A job is a name and an id, and is safe to lose or to run twice."""

import asyncio
from collections.abc import Iterable
from typing import Literal, get_args

import structlog
from redis import Redis, RedisError
from rq import Queue
from rq.serializers import JSONSerializer

Role = Literal["hygiene", "agent", "compact"]
ROLES: tuple[Role, ...] = get_args(Role)

Job = Literal["hygiene", "agent", "compact", "index", "command"]
"""`command` takes an inbox row's id. The others take a session's."""

_QUEUE_OF: dict[Job, Role] = {
    "hygiene": "hygiene",
    "agent": "agent",
    "compact": "compact",
    "index": "compact",
    "command": "hygiene",
}

log = structlog.get_logger()


class Queues:
    def __init__(self, url: str) -> None:
        self.url = url
        self.redis = Redis.from_url(url)
        self.by_role = {role: Queue(role, connection=self.redis, serializer=JSONSerializer) for role in ROLES}

    async def wake(self, job: Job, *ids: int) -> None:
        """Ask a worker to look. If Redis is away nothing is lost: the sweeper asks again."""
        try:
            await asyncio.to_thread(self._enqueue, job, ids)
        except RedisError as error:
            log.warning("could not enqueue", job=job, error=str(error))

    def _enqueue(self, job: Job, ids: Iterable[int]) -> None:
        self.by_role[_QUEUE_OF[job]].enqueue_many(
            [Queue.prepare_data(f"pith.{job}", args=(target,), result_ttl=0) for target in ids]
        )

    def close(self) -> None:
        self.redis.close()
