"""What Pith says to a chat."""

from dataclasses import dataclass

from gateway.domain.chat import Address
from gateway.domain.message import Invocation

MAX_FILE_BYTES = 20 * 2**20
"""The largest file that every platform takes. Discord sets it, though its library still assumes half."""


@dataclass(frozen=True, slots=True)
class Button:
    """Pressing it runs a command as the presser, under the usual access check."""

    label: str
    command: Invocation


@dataclass(frozen=True, slots=True)
class Reply:
    """Stored in the outbox, and so delivered whatever crashes."""

    text: str
    """Markdown."""
    answers: str = ""
    """The platform's id of the message that it answers."""
    ticket: str = ""
    personal: bool = False
    """Show it to the asker alone, where the platform can."""
    buttons: tuple[Button, ...] = ()
    settles: bool = False
    """It answers a button whose question is now closed, so that question's buttons go."""
    file_id: int | None = None
    """One of the session's files, sent with the text."""
    turn: int | None = None
    """The turn that it ends, whose preview it replaces."""


@dataclass(frozen=True, slots=True)
class Preview:
    """A running turn as it stands. Each replaces the one before, and any may be lost."""

    address: Address
    session_id: int
    turn: int
    answers: str
    text: str = ""
    """The reply so far, as Markdown."""
    activity: str = ""
    """One line about the tools at work."""
