"""Counting events by when they were sent, so that a backlog that arrives at once is not taken for a flood."""

from collections import deque
from collections.abc import Hashable
from datetime import datetime, timedelta

from gateway.recent import Recent

_MOST_SENDERS = 20_000


class Rate:
    """At most `limit` events from each sender within `period`. It forgets the senders that were quiet longest."""

    def __init__(self, limit: int, period: timedelta) -> None:
        self.limit = limit
        self._period = period
        self._latest: Recent[Hashable, deque[tuple[datetime, str]]] = Recent(_MOST_SENDERS)

    def admits(self, sender: Hashable, sent_at: datetime, key: str) -> bool:
        """Count the event if there is room for it. Asking again about the same event counts nothing."""
        latest = self._latest.setdefault(sender, deque())
        self._latest.move_to_end(sender)
        if (sent_at, key) in latest:
            return True
        # A back-fill goes chat by chat, so one user's events may come out of order.
        while latest and abs(sent_at - latest[0][0]) >= self._period:
            latest.popleft()
        if len(latest) >= self.limit:
            return False
        latest.append((sent_at, key))
        return True
