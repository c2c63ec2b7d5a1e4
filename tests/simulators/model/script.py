"""What a test tells the simulator to answer."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, field


@dataclass
class Fail:
    """An error in the shape of the format that was asked, unless `body` gives all of it. The status may be 200."""

    status: int
    message: str = "The server had an error."
    code: str | None = None
    type: str | None = None
    retry_after: float | str | None = None
    body: object = None
    delay: float = 0


@dataclass
class Say:
    """A reply. `Say()` is an empty one. One longer than the request allows stops at the output limit."""

    text: str = ""
    calls: Sequence[tuple] = ()
    """(name, arguments) or (name, arguments, id). Arguments are a dictionary, or text to be sent as it is."""
    thinking: str | None = None
    delay: float = 0
    """Seconds before the first byte."""
    pace: float = 0
    """Seconds between events."""
    halfway: asyncio.Event | None = None
    """A paced reply waits for this in its middle."""
    chunk: int = 16
    """Characters in each event."""
    truncated: bool = False
    """Stop at the output limit, halfway through the last call's arguments."""
    refusal: bool = False
    cut: bool = False
    """Drop the connection after the content."""
    unfinished: bool = False
    """End the response cleanly after the content, with no finish reason."""
    hang: bool = False
    """Send only keep-alives after the content."""
    error: Fail | None = None
    """Send this inside the stream after the content."""
    omit: Sequence[str] = field(default=())
    """What a careless Chat Completions server leaves out: "usage", "index", "id"."""

    def pieces(self, text):
        return [text[start : start + self.chunk] for start in range(0, len(text), self.chunk)]


def in_order(*answers):
    """A script that gives these answers one after another, and the last from then on."""
    left = list(answers)
    return lambda request: left.pop(0) if len(left) > 1 else left[0]
