"""A wall clock that can jump, shared by the system, Telegram's dates and the provider's cache.

The system's processes, Postgres and Redis included, read their offset from a file through libfaketime. Monotonic
clocks stay real, or every open connection would time out. What each system reads:

- Pith measures idleness and its cache's age by the wall clock, in Python and in Postgres.
- nanobot compacts a session that has been idle for 15 minutes by the wall clock, but looks only once a real minute.
  It is set to look every second instead, and is given that second in each pause of 15 minutes or more.
- Hermes does nothing to an idle session by default.

Jobs on long monotonic timers run less often than they would. The one that calls the model is nanobot's two-hourly
"dream", so nanobot's bills are lower here than in life.
"""

import asyncio
import math
import time
from contextlib import suppress
from pathlib import Path

from gateway.domain.problem import Problem


def library() -> Path:
    for pattern in ("usr/lib*/faketime", "usr/lib/*/faketime", "usr/local/lib/faketime"):
        for found in Path("/").glob(f"{pattern}/libfaketimeMT.so.1"):
            return found
    raise Problem("Pauses are simulated with libfaketime: install it (`apt install libfaketime`).")


class Clock:
    def __init__(self, file: Path) -> None:
        self._file, self._ahead = file, 0
        self._alarms: dict[asyncio.Event, float] = {}
        self.jump_to(0)

    def environment(self) -> dict[str, str]:
        """What puts a process on this clock."""
        return {
            "LD_PRELOAD": str(library()),
            "FAKETIME_TIMESTAMP_FILE": str(self._file),
            "FAKETIME_NO_CACHE": "1",
            "FAKETIME_DONT_FAKE_MONOTONIC": "1",
            "FAKETIME_FORCE_MONOTONIC_FIX": "0",  # Or a thread that waits for Python's lock spins.
            "NO_FAKE_STAT": "1",  # Or every file would seem to have changed at every jump.
        }

    def now(self) -> float:
        return time.time() + self._ahead

    @property
    def next_alarm(self) -> float:
        return min(self._alarms.values(), default=math.inf)

    def jump_to(self, moment: float) -> None:
        self._ahead += math.ceil(max(0, moment - self.now()))
        draft = self._file.with_suffix(".new")
        draft.write_text(f"+{self._ahead}\n")
        draft.replace(self._file)
        for alarm in [alarm for alarm, due in self._alarms.items() if due <= self.now()]:
            del self._alarms[alarm]
            alarm.set()

    async def sleep(self, seconds: float) -> None:
        """Ends when that much has passed on this clock, by waiting or by jumps."""
        alarm, due = asyncio.Event(), self.now() + seconds
        self._alarms[alarm] = due
        try:
            while not alarm.is_set() and self.now() < due:
                with suppress(TimeoutError):
                    await asyncio.wait_for(alarm.wait(), min(0.1, due - self.now()))
        finally:
            self._alarms.pop(alarm, None)
