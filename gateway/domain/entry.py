"""One item of a session's transcript."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from gateway.domain.prompt import Image, Native, ToolCall

Role = Literal["user", "assistant", "tool"]

UNTRACED, FILES = 0, -1
"""Among an entry's sources: words that no entry is known for (a pin, a fact, a quoted reply), and the chat's files."""


@dataclass(frozen=True, slots=True)
class Entry:
    seq: int
    """Its place in the session, from 1. The model and users know it as #seq."""
    role: Role
    text: str
    """All that was said or returned, however long."""
    at: datetime
    author: str = ""
    """The speaker's name, or the tool's."""
    author_id: str = ""
    message_id: str = ""
    turn: int = 0
    """The seq of the request that opened its turn. 0 for a message that did not address the bot."""

    day: str = ""
    """The local date, shown above the entry whenever it changes."""
    lead: str = ""
    """Shown before the text: time and speaker."""
    quote: str = ""
    """The message that it replies to."""
    shown: str | None = None
    """Shown in place of the text, if that is too long or imitates one of our markers."""
    rider: str = ""
    """Shown with a request: recalled excerpts."""
    rider_tokens: int = 0
    news: str = ""
    """Shown with a request until the next cut: the pins, facts and skills that the prefix does not have yet."""
    news_tokens: int = 0
    tokens: int = 0
    """Of all that is shown in its own turn."""
    brief: str | None = None
    """Shown in place of the text once its turn is over, if the text is large."""
    brief_tokens: int = 0
    """Of all that is shown once its turn is over."""
    pruned_tokens: int = 0
    """Of all that is shown once a cut has pruned it."""

    images: tuple[Image, ...] = ()
    calls: tuple[ToolCall, ...] = ()
    brief_calls: tuple[ToolCall, ...] = ()
    """The calls with their long arguments shortened, if they have any."""
    paused: bool = False
    """This reply stopped short of the end, so its turn's work stays whole for the next request."""
    native: Native | None = None
    call_id: str = ""
    failed: bool = False
    skill: str = ""
    """The skill whose text this is. Such text is never summarised, indexed or expanded."""
    sources: tuple[int, ...] = ()
    """The entries that its rider or its tool result quotes, so that erasing them reaches it."""

    @property
    def is_request(self) -> bool:
        return self.role == "user" and self.turn != 0

    @property
    def ends_turn(self) -> bool:
        return self.role == "assistant" and not self.calls and not self.paused
