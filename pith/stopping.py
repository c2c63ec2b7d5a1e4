"""Ctrl-C and SIGTERM: the first asks a process to drain, and the second ends it at once."""

import asyncio
import signal
from collections.abc import Callable, Coroutine, Iterator
from contextlib import contextmanager, suppress


class Stop:
    """No signal raises where it lands, so none cuts short the starting or the stopping of Postgres and Redis."""

    def __init__(self) -> None:
        self.asked = asyncio.Event()
        self.drains = False
        """Until it is set there is nothing to drain, and the first signal ends the work too."""
        self._signalled = False
        self._work: asyncio.Task[None] | None = None

    @contextmanager
    def listening(self) -> Iterator[None]:
        before = {number: signal.signal(number, self._on_signal) for number in (signal.SIGTERM, signal.SIGINT)}
        try:
            yield
        finally:
            for number, handler in before.items():
                signal.signal(number, handler)

    async def guard(self, work: Callable[[], Coroutine[None, None, None]]) -> None:
        """Run `work`, unless a signal has come already."""
        task = self._work = asyncio.create_task(work())
        if self._signalled:
            task.cancel()
        try:
            with suppress(asyncio.CancelledError):
                await task
        finally:
            self._work = None

    def _on_signal(self, *_: object) -> None:
        at_once, self._signalled = self._signalled or not self.drains, True
        if (work := self._work) and not work.cancelling():
            work.get_loop().call_soon_threadsafe(work.cancel if at_once else self.asked.set)
