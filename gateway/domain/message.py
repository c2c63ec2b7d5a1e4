"""What a platform hands over, in a form that names no platform's types."""

import re
from dataclasses import dataclass
from datetime import datetime
from typing import Literal, Self

from gateway.domain.chat import Address, Speaker

_COMMAND = re.compile(r"/([A-Za-z][A-Za-z0-9_-]*)(?:\s+(.*))?", re.DOTALL)


@dataclass(frozen=True, slots=True)
class Invocation:
    """A command as it was typed, picked from a menu or pressed as a button."""

    name: str
    argument: str = ""
    passed_on: bool = False
    """It was confirmed in another thread, and Pith repeats it here. Nothing that a user sends sets this."""

    @classmethod
    def parse(cls, text: str) -> Self | None:
        """`None` for what is no command, such as a path."""
        typed = _COMMAND.fullmatch(text.strip())
        return cls(typed[1].lower(), typed[2] or "") if typed else None

    def __str__(self) -> str:
        return f"/{self.name} {self.argument}".strip()


@dataclass(frozen=True, slots=True)
class Attachment:
    kind: Literal["image", "document", "voice", "other"]
    name: str
    media_type: str = ""
    file_id: int | None = None
    """Its row among the session's files, once it is downloaded."""
    problem: str = ""
    """Why it was not downloaded, as a sentence for the sender."""


@dataclass(frozen=True, slots=True)
class Message:
    address: Address
    id: str
    """The platform's id of the message, unique in its session. An edit or a deletion has the id of what it changes."""
    speaker: Speaker
    text: str
    sent_at: datetime
    addressed: bool = True
    """Whether it asks for an answer: a private message, a mention, or a reply to the bot."""
    event: Literal["said", "edited", "deleted"] = "said"
    command: Invocation | None = None
    quote: str = ""
    """What it replies to or was forwarded from, as "name: text"."""
    quoted_id: str = ""
    """The platform's id of the message that it replies to, so that erasing that one reaches the quote."""
    attachments: tuple[Attachment, ...] = ()
    ticket: str = ""
    """Set if the platform waits for an answer, as to a slash command: what the adapter needs back to give it."""

    @property
    def hangs(self) -> bool:
        """It shows as pending until it is answered, even with a refusal, and is no part of the chat's history."""
        return bool(self.ticket)
