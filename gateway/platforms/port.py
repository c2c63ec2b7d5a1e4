"""What the gateway asks of a platform's adapter, and what it offers in return."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, Protocol, runtime_checkable

from gateway.domain.chat import Address
from gateway.domain.message import Attachment, Message
from gateway.domain.platform import Platform
from gateway.domain.reply import Preview, Reply
from gateway.store.files import File
from gateway.store.sketches import Sketch

MAX_ATTACHMENT_BYTES = 20 * 1024 * 1024


@dataclass(frozen=True, slots=True)
class Download:
    """An attachment that is fetched only if its message is let in."""

    attachment: Attachment
    size: int | None
    fetch: Callable[[], Awaitable[bytes]]
    """Raises `Problem` if the platform will not hand it over."""


@dataclass(frozen=True, slots=True)
class Arrival:
    """A platform's event, before the access check. Bots' messages never become one."""

    message: Message
    """Its speaker has no rank yet, and its attachments are in `downloads`."""
    key: str
    """The same whenever this event is delivered again, and different for every other event in its session.

    Where the platform back-fills, a new message's key is its id.
    """
    title: str = ""
    roles: tuple[str, ...] = ()
    moderates: Callable[[], Awaitable[bool]] | None = None
    """Asks the platform whether the speaker administers this chat. Called only for commands."""
    downloads: tuple[Download, ...] = field(default=())
    pieces: tuple[str, ...] = ()
    """If several of the platform's messages were joined to make it, the ids of them all, in order."""


class Bookmarks(Protocol):
    """For an adapter that reads the history after a gap."""

    async def read(self) -> Mapping[Address, str]:
        """For each of this platform's sessions, the id of the newest message that was accepted."""

    async def back_fill_begins(self, floor: int) -> int:
        """Record how far back it reads. Returns that, or the lower floor of one that never ended."""

    async def back_fill_ended(self) -> None: ...


class Intake(Protocol):
    @property
    def bookmarks(self) -> Bookmarks: ...

    async def accept(self, arrival: Arrival) -> str | None:
        """Check access and commit. It waits out a database outage, so on return the event may be confirmed.

        Returns a refusal that was not stored, such as a stranger's, which the adapter says if it can.
        """

    async def moved(self, old: Address, new: Address) -> None:
        """The platform gave a chat a new id."""

    def turned_away(self, arrival: Arrival) -> bool:
        """Whether its chat was not let in. It is then taken after all if `moved` soon shows the chat to be known."""


@dataclass(frozen=True, slots=True)
class Delivery:
    address: Address
    session_id: int
    reply: Reply
    key: str
    """Unique to this reply and the same at every attempt, in at most 20 characters."""
    file: File | None = None


Send = Callable[[], Awaitable[str | None]]
"""Sends one message. Raises `NotNow` or `Undeliverable`. If it wrote over a sketch, it returns that one's id."""


class NotNow(Exception):
    """The platform is away, or has asked for a pause of this many seconds."""

    def __init__(self, seconds: float | None = None) -> None:
        self.seconds = seconds


class Undeliverable(Exception):
    """No later attempt can succeed: the bot is blocked, or the chat is gone."""


class Adapter(Protocol):
    platform: Platform

    async def connect(self) -> None:
        """Log in and publish the commands. Raises `Problem` for a wrong token, `NotNow` for an outage."""

    async def receive(self, intake: Intake) -> None:
        """Hand over events, each chat's in order, until cancelled. It rides out outages by itself.

        It is cancelled when this gateway stops leading the bot, and called again, with no new `connect`,
        if the gateway comes to lead it once more.
        """

    def parts(self, delivery: Delivery) -> Sequence[Send]:
        """A reply as messages that the platform takes. The same reply always gives the same parts.

        For a long reply it is called in a thread.
        """

    async def show(self, preview: Preview) -> None:
        """Show typing and the turn so far, as well as the rate limits allow. It never raises.

        A turn's first preview comes as it starts, and further ones at least every four seconds. Calls
        for one session never overlap, and none comes after its reply's first part has been sent.
        """

    async def close(self) -> None: ...


@dataclass(frozen=True, slots=True)
class Observation:
    """A line of `pith doctor`."""

    subject: str
    verdict: Literal["ok", "warning", "failed"]
    detail: str
    fix: str = ""


class BotAdapter(Adapter, Protocol):
    """The adapter of a platform in `BOTS`. It is made of that platform's settings, its token and the commands."""

    async def examine(self) -> Sequence[Observation]:
        """Who the bot is, then what the platform lets it read. It raises as `connect` does.

        It changes nothing and opens no socket for events, so it is safe beside a running gateway.
        """


class Sketchbook(Protocol):
    async def add(self, sketch: Sketch) -> None:
        """Only a sketch that has been added may be written over by a reply."""

    async def remove(self, sketch: Sketch) -> None: ...


@runtime_checkable
class Sketching(Protocol):
    """An adapter whose previews may be real messages, which a crash would leave behind."""

    def record_in(self, book: Sketchbook) -> None: ...

    async def erase(self, sketch: Sketch) -> None:
        """Delete it from its chat, if that can be done, and from the book. Raises `NotNow`."""


@runtime_checkable
class Streaming(Protocol):
    """An adapter whose platform keeps no events for a bot that has yet to open its socket."""

    async def listening(self) -> None:
        """Return once `receive` hears all that is said."""


@runtime_checkable
class OneChat(Protocol):
    """An adapter that serves a single chat of its platform, as a terminal does, and leaves the rest to others."""

    only_chat: str
