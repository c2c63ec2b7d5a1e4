"""What happened in a run, as seen from outside Pith. Times are `time.time()`."""

import re
from dataclasses import dataclass, field

LABEL = re.compile(r"chat(\d+)-")
"""Whatever is said in a chat carries that chat's label."""
REQUEST = re.compile(r"chat\d+-ask(\d+)")
PARAGRAPH = re.compile(r"chat(\d+)-reply(\d+) part (\d+) of (\d+) to ([\d ]+)\.")


@dataclass(frozen=True)
class Request:
    number: int
    chat: int
    user: int


@dataclass(frozen=True)
class Shown:
    """One of the bot's messages, as it stands at the end."""

    text: str
    finished: bool = True
    at: float = 0
    host: int = 0
    unconfirmed: bool = False
    """Telegram took it, and answered with an error or not at all."""


@dataclass
class Fault:
    kind: str
    target: str
    began: float
    ended: float = float("inf")
    host: int = 0

    def overlaps(self, start, end):
        return self.began <= end and start <= self.ended


@dataclass
class History:
    requests: list[Request] = field(default_factory=list)
    chatter: list[int] = field(default_factory=list)
    platforms: dict[int, str] = field(default_factory=dict)
    shown: dict[int, list[Shown]] = field(default_factory=dict)
    faults: list[Fault] = field(default_factory=list)
    tool_calls: list[str] = field(default_factory=list)
    mixed_prompts: list[set[str]] = field(default_factory=list)
    refused: list[str] = field(default_factory=list)
    """What the model or a platform turned down as malformed or too large."""
    mishaps: list[str] = field(default_factory=list)
    memory: dict[str, list[float]] = field(default_factory=dict)
    # From the database.
    stored: list[int] = field(default_factory=list)
    """The number of each message in the transcripts."""
    notices: list[tuple[int, str, list[int]]] = field(default_factory=list)
    """Turns that Pith ended in words of its own: the chat, the words and the requests."""
    set_aside: list[str] = field(default_factory=list)
    stale_writes: list[str] = field(default_factory=list)
    takeovers: list[tuple[int, float, float]] = field(default_factory=list)
    """Leases that were never given back: the host, when it took the lease, and when the next holder did."""
    compactions: int = 0
