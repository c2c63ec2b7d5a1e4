"""What a command's handler is given, and what it gives back."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from gateway.domain.chat import Speaker
from gateway.domain.command import Command
from gateway.domain.message import Message
from gateway.domain.reply import Reply
from gateway.domain.session import Session

if TYPE_CHECKING:
    from workers.lease import Lease
    from workers.runtime import Runtime


@dataclass(frozen=True, slots=True)
class Call:
    """A command whose speaker has the rank that it asks for."""

    runtime: "Runtime"
    session: Session
    message: Message

    @property
    def speaker(self) -> Speaker:
        return self.message.speaker

    @property
    def argument(self) -> str:
        return self.message.command.argument.strip() if self.message.command else ""


Answer = str | Reply
"""Markdown, or a reply with buttons or a file. The text of a `Problem` that is raised is an answer too."""


@dataclass(frozen=True, slots=True)
class Instant:
    """Runs at once, even during a turn. After a crash it may run again, but it is answered once."""

    command: Command
    run: Callable[[Call], Awaitable[Answer | None]]


@dataclass(frozen=True, slots=True)
class InOrder:
    """Runs between turns, under the lease. What it stages there is committed with its answer, if it has one."""

    command: Command
    run: Callable[[Call, "Lease"], Awaitable[Answer | None]]


Handler = Instant | InOrder
