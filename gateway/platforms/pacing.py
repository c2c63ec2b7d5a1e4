"""A budget for calls that may be lost, such as typing and previews, so that replies keep their share of a limit."""

import time
from collections.abc import Callable, Hashable
from dataclasses import dataclass

_OVERALL = object()


@dataclass(frozen=True, slots=True)
class Pace:
    """One call every `seconds` on average, and up to `burst` at once after a quiet spell."""

    seconds: float
    burst: int = 1


class Budget:
    """Nothing here waits: a lossy call that finds no room is skipped, and a reply always goes.

    A key is whatever the platform limits by itself, usually a chat.
    """

    def __init__(self, overall: Pace, clock: Callable[[], float] = time.monotonic) -> None:
        self._overall = overall
        self._clock = clock
        self._paid_at: dict[Hashable, float] = {}
        """When the calls made so far will have been paid for."""
        self._sweep_at = 1024

    def take(self, key: Hashable, pace: Pace) -> bool:
        """Whether a lossy call may go now. If so, it is counted."""
        if not (self._has_room(key, pace) and self._has_room(_OVERALL, self._overall)):
            return False
        self.spend(key, pace)
        return True

    def spend(self, key: Hashable, pace: Pace) -> None:
        """Count a call that goes whatever the budget says, so that lossy calls make way for it."""
        self._charge(key, pace)
        self._charge(_OVERALL, self._overall)

    def pause(self, key: Hashable, pace: Pace, seconds: float) -> None:
        """Allow no lossy call for this key until the platform's wait is over."""
        self._set(key, self._clock() + seconds + (pace.burst - 1) * pace.seconds)

    def _has_room(self, key: Hashable, pace: Pace) -> bool:
        return self._paid_at.get(key, 0) <= self._clock() + (pace.burst - 1) * pace.seconds

    def _charge(self, key: Hashable, pace: Pace) -> None:
        # The debt is capped, or a long rush of replies would silence previews for as long again.
        now = self._clock()
        owed = max(self._paid_at.get(key, 0) - now, 0) + pace.seconds
        self._set(key, now + min(owed, 2 * pace.burst * pace.seconds))

    def _set(self, key: Hashable, paid_at: float) -> None:
        self._paid_at[key] = max(self._paid_at.get(key, 0), paid_at)
        if len(self._paid_at) >= self._sweep_at:
            now = self._clock()
            self._paid_at = {key: at for key, at in self._paid_at.items() if at > now}
            self._sweep_at = 1024 + 2 * len(self._paid_at)
