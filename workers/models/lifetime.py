"""How long to ask for a prompt to be cached: whichever would have been cheaper for this chat lately.

An hour costs more to write than five minutes, and pays only if the chat often pauses for between the two.
Each call adds to one running figure, the *lead*: what the hour would have saved so far.
"""

from workers.models.protocol import CacheLifetime

SECONDS: dict[CacheLifetime, float] = {"5m": 300, "1h": 3600}

READ = 0.1
WRITE: dict[CacheLifetime, float] = {"5m": 1.25, "1h": 2}
"""Claude's prices, as multiples of its price for plain input."""

_MEMORY = 0.99
"""A call counts half as much after about 70 more, so the choice follows a chat that changes its habits."""


def lead_after(lead: float, pause: float, reusable: int, size: int) -> float:
    """The lead after a prompt of `size` tokens, whose first `reusable` were last sent `pause` seconds before."""

    def cost(lifetime: CacheLifetime) -> float:
        read = min(reusable, size) if pause < SECONDS[lifetime] else 0
        return read * READ + (size - read) * WRITE[lifetime]

    return lead * _MEMORY + cost("5m") - cost("1h")


def cheaper(lead: float) -> CacheLifetime:
    return "1h" if lead > 0 else "5m"
