"""The terminal adapter: one named chat, whose user is an admin."""

import asyncio
import uuid
from collections.abc import Sequence
from datetime import UTC, datetime
from functools import partial
from itertools import count
from pathlib import Path

from gateway.attachments import safe_name
from gateway.domain.chat import OPERATOR, Address
from gateway.domain.message import Invocation, Message
from gateway.domain.platform import Platform
from gateway.domain.reply import Preview
from gateway.platforms.port import Arrival, Delivery, Intake, Send
from gateway.platforms.terminal.screen import Screen
from gateway.platforms.terminal.text import inert
from gateway.store.files import File


class TerminalAdapter:
    platform: Platform = "terminal"

    def __init__(self, session: str, screen: Screen, folder: Path) -> None:
        """Files that the bot sends are saved in `folder`."""
        self.only_chat = session
        self._screen = screen
        self._folder = folder
        self._awaited: str | None = None
        """The id of the message whose reply is awaited. `None` after /stop, which the turn's own reply answers."""
        self._answered = asyncio.Event()
        self._answered.set()
        self._unaccepted: Arrival | None = None

    async def connect(self) -> None:
        """There is nothing to log in to."""

    async def receive(self, intake: Intake) -> None:
        """Returns at the end of the input."""
        while True:
            if self._unaccepted is None:
                if (line := await self._screen.read(self._answered)) is None:
                    return
                if not line.strip():
                    continue
                self._unaccepted = self._arrival(line.strip())
                message = self._unaccepted.message
                self._awaited = None if message.command and message.command.name == "stop" else message.id
                self._answered.clear()
            await intake.accept(self._unaccepted)  # It refuses only strangers.
            self._unaccepted = None

    def parts(self, delivery: Delivery) -> Sequence[Send]:
        return [partial(self._print, delivery)]

    async def show(self, preview: Preview) -> None:
        self._screen.show(inert(preview.text), inert(preview.activity or ("" if preview.text else "…")))

    async def close(self) -> None:
        """There is nothing to log out of."""

    def _arrival(self, text: str) -> Arrival:
        command = Invocation.parse(text)
        address, key = Address("terminal", self.only_chat), uuid.uuid4().hex
        return Arrival(Message(address, key, OPERATOR, text, datetime.now(UTC), command=command), key, self.only_chat)

    async def _print(self, delivery: Delivery) -> None:
        reply = delivery.reply
        choices = (f"- {button.label}: `{button.command}`" for button in reply.buttons)
        saved = await asyncio.to_thread(_save, self._folder, delivery.file) if delivery.file else ""
        if reply.turn is not None:
            self._screen.show("", "")
        await self._screen.write(inert("\n\n".join(filter(None, (reply.text, "\n".join(choices), saved)))))
        if self._awaited in (None, reply.answers):
            self._answered.set()


def _save(folder: Path, file: File) -> str:
    """Write a file under a name that nothing has, for its owner alone, and say where."""
    name = Path(safe_name(file.path))
    paths = (folder / (name if copy == 1 else name.with_stem(f"{name.stem}-{copy}")) for copy in count(1))
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        path = next(filter(_claim, paths))
        path.write_bytes(file.content)
    except OSError as error:
        return f"`{name}` could not be saved in `{folder}`: {error.strerror}."
    return f"Saved as `{path}`"


def _claim(path: Path) -> bool:
    try:
        path.touch(mode=0o600, exist_ok=False)
    except FileExistsError:
        return False
    return True
