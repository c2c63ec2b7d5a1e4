"""The demo's script, as an adapter that plays the group and prints what it is told."""

import asyncio
import itertools
import tempfile
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from pathlib import Path

from rich.console import Console
from rich.markdown import Markdown
from rich.padding import Padding

from gateway.domain.chat import Address, Speaker
from gateway.domain.message import Invocation, Message
from gateway.domain.platform import Platform
from gateway.domain.reply import Preview
from gateway.inbox import KEEPING_NOTICE
from gateway.platforms.port import Arrival, Delivery, Intake, Send
from gateway.queues import ROLES
from gateway.settings.schema import Config, Settings
from pith import process
from pith.demo import traffic

WINDOW = 32_000
_GROUP = Address("telegram", "-100", shared=True)
_SETTINGS = {
    "model": {"provider": "offline", "name": "offline", "context_length": WINDOW},
    "telegram": {"allowed_chats": [_GROUP.chat], "admins": ["admin"]},
}


def play() -> None:
    with tempfile.TemporaryDirectory(prefix="pith-demo-") as home:
        config = Config(Path(home), Settings.model_validate(_SETTINGS))
        process.run([Stage()], ROLES, quiet=True, durable=False, config=config)


class Stage:
    platform: Platform = _GROUP.platform

    def __init__(self) -> None:
        self._console = Console(highlight=False, markup=False, width=min(Console().width, 100))
        self._replies: asyncio.Queue[Delivery] = asyncio.Queue()
        self._ids = map(str, itertools.count(1))
        self._night = traffic.night()

    async def receive(self, intake: Intake) -> None:
        self._tell(
            f"A group chat, and a model with a {WINDOW:,}-token window. Postgres, Redis and the workers are real."
        )
        await self._ask(intake, "admin", "/settings notice on", shown=False)
        await self._chatter(intake, 1150, "Overnight, nobody addresses the bot")
        await self._ask(intake, "member3", "/context")
        self._tell("That is past the hard line of 85%, so hygiene compacts the session before the agent sees it.")
        await self._ask(intake, "member3", traffic.QUESTION)
        await self._ask(intake, "member3", "/context")
        await self._chatter(intake, 200, "The morning goes on")
        await self._ask(intake, "member3", "/compress")
        await self._ask(intake, "admin", "/compress")

    def _tell(self, sentence: str) -> None:
        self._console.print(f"\n{sentence}", style="bold cyan")

    async def _chatter(self, intake: Intake, lines: int, scene: str) -> None:
        self._tell(f"{scene}: {lines:,} messages.")
        start = datetime.now(UTC) - timedelta(seconds=20 * lines)
        for number, (name, text) in enumerate(itertools.islice(self._night, lines)):
            if number < 2 or text == traffic.ORDER:
                self._console.print(f"  {name}: {text}", style="dim")
            at = start + timedelta(seconds=20 * number)
            message = Message(_GROUP, next(self._ids), Speaker(name, name), text, at, addressed=False)
            await intake.accept(Arrival(message, message.id))
        # A command that waits its turn comes back only once all of that is in the transcript.
        await self._ask(intake, "admin", "/compress preview", shown=False)

    async def _ask(self, intake: Intake, name: str, text: str, *, shown: bool = True) -> None:
        command = Invocation.parse(text)
        message = Message(_GROUP, next(self._ids), Speaker(name, name), text, datetime.now(UTC), command=command)
        await intake.accept(Arrival(message, message.id))
        while (reply := (await self._replies.get()).reply).answers != message.id or reply.text == KEEPING_NOTICE:
            pass
        if shown:
            self._console.print(f"\n{name}: {'' if command else '@pith '}{text}", style="bold")
            self._console.print(Padding(Markdown(reply.text), (0, 0, 0, 2)))

    def parts(self, delivery: Delivery) -> Sequence[Send]:
        return [lambda: self._replies.put(delivery)]

    async def connect(self) -> None:
        """There is no platform to log in to."""

    async def show(self, preview: Preview) -> None:
        """The offline model answers at once, so there is nothing to preview."""

    async def close(self) -> None:
        """Nothing was opened."""
