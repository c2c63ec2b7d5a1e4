"""An RQ worker that runs many jobs at once on one event loop."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from typing import cast

import structlog
from redis import Redis, RedisError
from rq import Queue, SimpleWorker, worker_registration
from rq.exceptions import DeserializationError
from rq.job import Job
from rq.serializers import JSONSerializer
from rq.worker import WorkerStatus

from gateway.queues import Role
from gateway.store.database import is_outage
from workers import agent, compactor, hygiene, retention
from workers.commands import dispatch
from workers.runtime import Runtime
from workers.sweeper import sweep

_ONE_AT_A_TIME = ("pith.index", "pith.command")
"""No lease or claim keeps two of these apart, so one that is asked for while it runs is run again afterwards."""

CAPACITY: dict[Role, int] = {"hygiene": 200, "agent": 2000, "compact": 100}
"""Jobs at once in one process. Past that they stay in Redis, for this worker or another."""

DRAIN_SECONDS = 8
"""How long running turns get to finish on shutdown. The rest resume from their last step in the next worker."""

_TAKEN_AT_ONCE = 16

log = structlog.get_logger()


class Worker(SimpleWorker):
    """RQ's registration and queues, without its one-job-at-a-time loop.

    A job is deleted as it is taken. RQ's registries would only repeat what the lease and the sweeper
    do, ten minutes later and at sixty Redis commands a job.
    """

    def take(self, queues: Sequence[Queue]) -> list[tuple[str, str, int]]:
        """Some jobs of the first queue that has any, each as queue, name and id. None after a second's wait."""
        keys = [queue.key for queue in queues]
        popped = self.connection.blmpop(1, len(keys), *keys, direction="LEFT", count=_TAKEN_AT_ONCE)
        if not popped:
            return []
        job_ids = [job_id.decode() for job_id in cast("list[bytes]", popped[1])]
        jobs = Job.fetch_many(job_ids, self.connection, serializer=JSONSerializer)
        self.connection.delete(*map(Job.key_for, job_ids))
        taken = []
        for job in filter(None, jobs):
            try:
                taken.append((job.origin, str(job.func_name), int(job.args[0])))
            except (DeserializationError, LookupError, TypeError, ValueError):
                log.warning("dropped a job that is not Pith's", job=job.id)
        return taken

    def beat(self, *, busy: bool) -> None:
        if not self.connection.hexists(self.key, "birth"):  # at start, or after Redis was emptied
            self.connection.delete(self.key)  # A heartbeat may have made it anew.
            self.register_birth()  # type: ignore[no-untyped-call]  # RQ leaves this one unannotated
            for queue in self.queues:
                worker_registration.clean_worker_registry(queue)
        with self.connection.pipeline(transaction=False) as pipeline:
            self.set_state(WorkerStatus.BUSY if busy else WorkerStatus.IDLE, pipeline=pipeline)
            self.heartbeat(timeout=15, pipeline=pipeline)
            pipeline.execute()


class Runner:
    def __init__(self, runtime: Runtime, roles: Sequence[Role]) -> None:
        self._runtime = runtime
        self._queues = {role: runtime.queues.by_role[role] for role in roles}
        self._running: dict[str, set[asyncio.Task[None]]] = {role: set() for role in roles}
        self._worker: Worker | None = None
        self._wanted_again: dict[tuple[str, int], bool] = {}
        self._keeps_turns = False
        self._work: dict[str, Callable[[Runtime, int], Awaitable[None]]] = {
            "pith.hygiene": partial(hygiene.run, become_agent=self._become_agent),
            "pith.agent": agent.run,
            "pith.compact": compactor.run,
            "pith.index": compactor.index,
            "pith.command": dispatch.run_instant,
        }

    async def run(self, stopping: asyncio.Event) -> None:
        async with asyncio.TaskGroup() as tasks:
            keeper = tasks.create_task(self._runtime.keeper.run(self._runtime.db, self._runtime.signals))
            feeders = [tasks.create_task(self._feed()), tasks.create_task(sweep(self._runtime, list(self._queues)))]
            if "hygiene" in self._queues:
                feeders.append(tasks.create_task(retention.keep(self._runtime)))
            try:
                await stopping.wait()
                for feeder in feeders:
                    feeder.cancel()
                if awaited := self._jobs("hygiene", "agent"):
                    await asyncio.wait(awaited, timeout=DRAIN_SECONDS)
            finally:
                for job in (left := self._jobs(*self._running)):
                    job.cancel()
                await asyncio.gather(*left, return_exceptions=True)
                keeper.cancel()
        if self._worker:
            with suppress(RedisError):
                await asyncio.to_thread(self._worker.register_death)

    def _jobs(self, *roles: str) -> set[asyncio.Task[None]]:
        return {job for role in roles for job in self._running.get(role, ())}

    def _rq(self) -> Worker:
        """Made on first use and off the loop, because making it talks to Redis."""
        if self._worker is None:
            connection = Redis.from_url(self._runtime.queues.url)
            self._worker = Worker(list(self._queues.values()), connection=connection, serializer=JSONSerializer)
        return self._worker

    async def _feed(self) -> None:
        loop, thread = asyncio.get_running_loop(), ThreadPoolExecutor(1, "pith-dequeue")
        beaten = 0.0
        try:
            while True:
                try:
                    if time.monotonic() - beaten > 3:
                        await loop.run_in_executor(thread, lambda: self._rq().beat(busy=any(self._running.values())))
                        agents_apart = await loop.run_in_executor(thread, self._has_agents_apart)
                        self._keeps_turns = "agent" in self._queues and not agents_apart
                        beaten = time.monotonic()
                    # Replies first: turns that are under way, then new ones, then background work.
                    order: tuple[Role, ...] = ("agent", "hygiene", "compact")
                    queues = [
                        self._queues[r] for r in order if r in self._queues and len(self._running[r]) < CAPACITY[r]
                    ]
                    if not queues:
                        await asyncio.sleep(0.02)
                        continue
                    for job in await loop.run_in_executor(thread, self._rq().take, queues):
                        self._start(*job)
                except RedisError as error:
                    log.warning("Redis is away", error=str(error))
                    beaten = 0
                    await asyncio.sleep(1)
        finally:
            self._keeps_turns = False
            thread.shutdown(wait=False)

    def _has_agents_apart(self) -> bool:
        """Whether some worker has the agent's role without hygiene's, and so gets turns only from the queue."""
        queues = self._runtime.queues
        agents = worker_registration.get_keys(queues.by_role["agent"])
        apart = agents - worker_registration.get_keys(queues.by_role["hygiene"])
        return bool(apart and queues.redis.exists(*apart))  # A dead one's key expires.

    def _become_agent(self) -> bool:
        """Count the running hygiene job as the agent's, if there is room. That spares its turn a queue and a lease."""
        task = asyncio.current_task()
        if not (task and self._keeps_turns and len(self._running["agent"]) < CAPACITY["agent"]):
            return False
        self._running["hygiene"].discard(task)
        self._count("agent", task)
        structlog.contextvars.bind_contextvars(job="pith.agent")
        return True

    def _count(self, role: str, task: asyncio.Task[None]) -> None:
        self._running[role].add(task)
        task.add_done_callback(self._running[role].discard)

    def _start(self, role: str, name: str, target: int) -> None:
        if name in _ONE_AT_A_TIME:
            running = (name, target) in self._wanted_again
            self._wanted_again[name, target] = running
            if running:
                return
        self._count(role, asyncio.create_task(self._perform(role, name, target)))

    async def _perform(self, role: str, name: str, target: int) -> None:
        structlog.contextvars.clear_contextvars()
        structlog.contextvars.bind_contextvars(job=name, **{"letter" if name == "pith.command" else "session": target})
        try:
            await self._work[name](self._runtime, target)
        except Exception as error:
            if is_outage(error):
                log.warning("Postgres is away; the sweeper will bring this job back", error=type(error).__name__)
            else:
                log.exception("job failed")
        if self._wanted_again.pop((name, target), False):
            self._start(role, name, target)
