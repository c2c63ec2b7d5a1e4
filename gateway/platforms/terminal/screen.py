"""Where the terminal's messages come from and its replies go: a person, or a pipe."""

import asyncio
import sys
from collections.abc import Sequence
from typing import Protocol

from gateway.domain.command import Command
from gateway.platforms.terminal.pipe import Pipe


class Screen(Protocol):
    async def read(self, answered: asyncio.Event) -> str | None:
        """The next message, or `None` at the end. `answered` is set while no message waits for its reply."""

    def show(self, text: str, activity: str) -> None:
        """The running turn so far."""

    async def write(self, markdown: str) -> None: ...


def open_screen(commands: Sequence[Command], session: str) -> Screen:
    if sys.stdin.isatty() and sys.stdout.isatty():
        from gateway.platforms.terminal.prompt import Prompt  # A pipe need not wait for prompt-toolkit to load.

        return Prompt(commands, session)
    return Pipe(sys.stdin.fileno(), sys.stdout)
