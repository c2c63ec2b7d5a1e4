"""How long to ask for a prompt to be cached: whichever would have been cheaper for this chat lately.

The long lifetime costs more to write, and pays only if the chat often pauses for longer than the short one
and less than the long. Each call adds to one running figure, the *lead*: what the long one would have saved.
"""

from collections.abc import Mapping
from dataclasses import dataclass

from workers.models.protocol import CacheLifetime


@dataclass(frozen=True, slots=True)
class Terms:
    """A provider's two lifetimes. Prices are multiples of its price for plain input."""

    seconds: Mapping[CacheLifetime, float]
    write: Mapping[CacheLifetime, float]
    read: float = 0.1


CLAUDE = Terms({"5m": 300, "1h": 3600}, {"5m": 1.25, "1h": 2})
OPENAI = Terms({"5m": 1800, "1h": 12 * 3600}, {"5m": 1.25, "1h": 2.5})
"""From GPT-5.6 on. Its short lifetime is half an hour, and its long one twelve hours."""
IMPLICIT = Terms({"5m": 300, "1h": 300}, {"5m": 1, "1h": 1}, read=1)
"""The rest cache unasked and promise nothing. Five minutes is what a hit can be expected within."""

_MEMORY = 0.99
"""A call counts half as much after about 70 more, so the choice follows a chat that changes its habits."""


def lead_after(terms: Terms, lead: float, pause: float, reusable: int, size: int) -> float:
    """The lead after a prompt whose first `reusable` tokens were last sent `pause` seconds before.

    `size` is the part that outlasts its turn. The rest is cached for the short lifetime either way.
    """

    def cost(lifetime: CacheLifetime) -> float:
        read = min(reusable, size) if pause < terms.seconds[lifetime] else 0
        return read * terms.read + (size - read) * terms.write[lifetime]

    return lead * _MEMORY + cost("5m") - cost("1h")


def cheaper(lead: float) -> CacheLifetime:
    return "1h" if lead > 0 else "5m"
