"""How many calls may run at once at an endpoint, and which goes next."""

import asyncio
import heapq
import itertools
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, nullcontext


class _Places:
    """A semaphore that admits the lowest rank first, and equals in order of arrival."""

    def __init__(self, count: int) -> None:
        self._free = count
        self._arrivals = itertools.count()
        self._waiting: list[tuple[int, int, asyncio.Future[None]]] = []

    @asynccontextmanager
    async def take(self, rank: int) -> AsyncIterator[None]:
        if self._free:
            self._free -= 1
        else:
            place = asyncio.get_running_loop().create_future()
            heapq.heappush(self._waiting, (rank, next(self._arrivals), place))
            try:
                await place
            except asyncio.CancelledError:
                if not place.cancelled():
                    self._hand_on()
                raise
        try:
            yield
        finally:
            self._hand_on()

    def _hand_on(self) -> None:
        while self._waiting:
            *_, place = heapq.heappop(self._waiting)
            if not place.cancelled():
                return place.set_result(None)
        self._free += 1
        return None


class Gate:
    def __init__(self, calls: int, summaries: int, *, chosen: bool = False) -> None:
        """`chosen`: the operator set the number of summaries, so it holds at a serial server too."""
        # Summaries leave a place free, so that a reply does not wait for one to end.
        self.summaries = max(1, min(summaries, calls - 1))
        self._calls = _Places(calls)
        self._summaries = _Places(self.summaries)
        # Where calls queue at the server, each summary that is sent is one more for the next reply to wait behind.
        self.serial_summaries = self.summaries if chosen else 1
        self._serial_summaries = self._summaries if chosen else _Places(1)

    @asynccontextmanager
    async def enter(self, *, summary: bool, background: bool, serial: bool = False) -> AsyncIterator[None]:
        """Replies go first, then summaries that someone waits for, then background work."""
        rank = 2 * background + summary
        summaries = self._serial_summaries if serial else self._summaries
        async with summaries.take(rank) if summary else nullcontext(), self._calls.take(rank):
            yield
