"""What stands for a stretch of the transcript, and what stands beside it word for word."""

from dataclasses import dataclass
from typing import Literal

Kind = Literal["span", "roll-up", "state"]
"""A span is written from the originals and a roll-up from summaries of one level: together they form
a tree. A state is written from the tree's roots, and nothing is ever written from a state."""


@dataclass(frozen=True, slots=True)
class Summary:
    first: int
    last: int
    kind: Kind = "span"
    level: int = 0
    text: str = ""
    tokens: int = 0
    status: Literal["written", "claimed", "failed"] = "written"
    """A claim or a failure keeps others off these entries until it lapses."""


@dataclass(frozen=True, slots=True)
class Pin:
    text: str
    author_id: str
    author: str
    personal: bool
    """It speaks for its author alone, who is a member of a shared chat."""
    source: int = 0
    """The entry that it quotes, if any."""
    id: int = 0
