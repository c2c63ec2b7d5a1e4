"""What is said to those who are not let in. Nothing of theirs is stored."""

from collections import deque
from collections.abc import Sequence
from datetime import timedelta

from gateway.platforms.port import Arrival
from gateway.rates import Rate

GUESSES_PER_HOUR = 5

_HOUR = timedelta(hours=1)


class Strangers:
    def __init__(self) -> None:
        self._refusals = Rate(1, _HOUR)
        self._guesses = Rate(GUESSES_PER_HOUR, _HOUR)
        # A platform may hand over the first messages under a chat's new id before it says which chat that was.
        self._maybe_moved: deque[Arrival] = deque(maxlen=100)

    def turn_away(self, arrival: Arrival) -> str | None:
        """The refusal, if they addressed the bot and have not just had one."""
        message = arrival.message
        address, user = message.address, message.speaker.id
        if address.shared:
            self._maybe_moved.append(arrival)
        if not message.addressed or message.event != "said":
            return None
        if not message.hangs and not self._refusals.admits((address.chat, user), message.sent_at, arrival.key):
            return None
        if address.shared:
            return f"I may not answer you here. An admin can /allow it: your id is {user}, this chat's {address.chat}."
        return f"This bot is private. An admin can /allow you: your id is {user}. If it is yours, send /pair CODE."

    def may_guess(self, arrival: Arrival) -> bool:
        return self._guesses.admits(arrival.message.speaker.id, arrival.message.sent_at, arrival.key)

    def recall(self, chat: str) -> Sequence[Arrival]:
        """What was lately turned away in a chat that proves to be an allowed one under a new id."""
        return [arrival for arrival in self._maybe_moved if arrival.message.address.chat == chat]
