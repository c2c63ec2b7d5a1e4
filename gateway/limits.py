"""How much, and how often, anyone may send to the bot."""

from dataclasses import dataclass
from datetime import timedelta

from gateway.domain.chat import Rank
from gateway.platforms.port import Arrival
from gateway.rates import Rate
from gateway.settings.platforms import RateLimitSettings

MAX_CHARACTERS = 1_000_000
USERS_AT_FULL_RATE = 5
"""A chat as a whole may send as much as this many users."""

_MINUTE = timedelta(minutes=1)


@dataclass(frozen=True, slots=True)
class Excess:
    notice: str | None
    """What to tell the sender. `None` if they were told a moment ago."""


class RateLimits:
    def __init__(self, settings: RateLimitSettings) -> None:
        limit = settings.messages_per_minute
        self._rates = (Rate(limit, _MINUTE), Rate(limit * USERS_AT_FULL_RATE, _MINUTE)) if limit else None
        self._notices = Rate(1, _MINUTE)

    def exceeded_by(self, arrival: Arrival, rank: Rank) -> Excess | None:
        message = arrival.message
        if (size := len(message.text)) > MAX_CHARACTERS:
            notice = f"That message has {size:,} characters, and I take at most {MAX_CHARACTERS:,}."
            return Excess(notice if message.addressed else None)
        if self._rates is None or rank is Rank.ADMIN or not message.addressed:
            return None

        # Commands are counted apart, so that whoever said too much can still /stop.
        kind = "commands" if message.command else "messages"
        per_user, per_chat = self._rates
        for rate, sender, who in (
            (per_user, (kind, "user", message.speaker.id), "You have"),
            (per_chat, (kind, "chat", message.address.chat), "This chat has"),
        ):
            if not rate.admits(sender, message.sent_at, arrival.key):
                notice = f"{who} sent me over {rate.limit} {kind} in a minute. I skip the rest, so wait a little."
                tell = message.hangs or self._notices.admits(sender, message.sent_at, arrival.key)
                return Excess(notice if tell else None)
        return None
