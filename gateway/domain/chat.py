"""Where a conversation happens, and who takes part."""

from dataclasses import dataclass
from enum import IntEnum
from typing import Literal

from gateway.domain.platform import Platform


class Rank(IntEnum):
    """What a speaker may do. Each rank includes those below it."""

    STRANGER = 0
    MEMBER = 1
    MODERATOR = 2
    """Runs this chat: one of its own administrators, or the user of a private chat."""
    ADMIN = 3


@dataclass(frozen=True, slots=True)
class Address:
    """A place on a platform. Each address has one session."""

    platform: Platform
    chat: str
    """The platform's id of the private chat, group or channel. Access and memory go by it."""
    thread: str = ""
    """The forum topic or thread inside that chat, if any."""
    shared: bool = False


@dataclass(frozen=True, slots=True)
class Speaker:
    id: str
    name: str
    rank: Rank = Rank.STRANGER
    """Settled when the message arrives, by the access check and by nothing else."""


OPERATOR = Speaker("operator", "Operator", Rank.ADMIN)
"""Whoever runs `pith` in a terminal."""


@dataclass(frozen=True, slots=True)
class Preferences:
    """What a chat has chosen for itself. `None` follows the settings."""

    always_answer: bool = False
    keep_unaddressed: bool = True
    announce_compaction: bool = False
    hide_activity: bool = False
    timezone: str | None = None
    model: str | None = None
    persona: str = ""
    threshold: float | None = None
    threshold_tokens: int | None = None
    tail_mode: Literal["lean", "legacy"] | None = None


@dataclass(frozen=True, slots=True)
class Chat:
    """A chat as it is stored. Its threads share it."""

    id: int
    title: str
    preferences: Preferences
