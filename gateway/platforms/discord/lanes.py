"""Work that keeps its order within a channel, while no channel waits for another."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable
from typing import Generic, TypeVar

import structlog

from gateway.patience import wait_at_most

log = structlog.get_logger()
T = TypeVar("T")


class Lane(Generic[T]):
    def __init__(self) -> None:
        self.waiting: deque[T] = deque()
        self.grown = asyncio.Event()
        self.empty = asyncio.Event()

    async def peek(self, seconds: float) -> T | None:
        """What comes next, if it comes in time. It stays in the lane."""
        if not self.waiting:
            self.grown.clear()
            await wait_at_most(self.grown, seconds)
        return self.waiting[0] if self.waiting else None


class Lanes(Generic[T]):
    """A channel has a task for as long as it has work."""

    def __init__(self, tasks: asyncio.TaskGroup, handle: Callable[[T, Lane[T]], Awaitable[None]]) -> None:
        self._tasks = tasks
        self._handle = handle
        self._lanes: dict[int, Lane[T]] = {}

    def add(self, channel: int, work: T) -> None:
        if channel not in self._lanes:
            self._lanes[channel] = Lane()
            self._tasks.create_task(self._drain(channel))
        lane = self._lanes[channel]
        lane.waiting.append(work)
        lane.grown.set()

    async def flush(self) -> None:
        """Return once all the work that has been added so far is done."""
        for lane in list(self._lanes.values()):
            await lane.empty.wait()

    async def _drain(self, channel: int) -> None:
        lane = self._lanes[channel]
        while lane.waiting:
            try:
                await self._handle(lane.waiting.popleft(), lane)
            except Exception:
                log.exception("discord.event_failed", channel=channel)
        del self._lanes[channel]
        lane.empty.set()
