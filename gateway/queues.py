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
        self._wanted: dict[tuple[Job, int], None] = {}
        self._sending = asyncio.Lock()

    async def wake(self, job: Job, *ids: int) -> None:
        """Ask a worker to look. If Redis is away nothing is lost: the sweeper asks again."""
        self._wanted.update(dict.fromkeys((job, target) for target in ids))
        # Whatever is asked for during one round trip goes together in the next.
        async with self._sending:
            batch, self._wanted = self._wanted, {}
            try:
                if batch:
                    await asyncio.to_thread(self._enqueue, batch)
            except RedisError as error:
                log.warning("could not enqueue", jobs=len(batch), error=str(error))

    def _enqueue(self, batch: Iterable[tuple[Job, int]]) -> None:
        with self.redis.pipeline(transaction=False) as pipeline:
            for job, target in batch:
                data = Queue.prepare_data(f"pith.{job}", args=(target,))
                self.by_role[_QUEUE_OF[job]].enqueue_many([data], pipeline=pipeline)
            pipeline.execute()

    def close(self) -> None:
        self.redis.close()
