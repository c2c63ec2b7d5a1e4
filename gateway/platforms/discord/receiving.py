"""Hand Discord's events to the intake: each channel's in order, and what it missed before what is new."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from functools import partial
from typing import NoReturn, TypeVar

import structlog
from pydantic import ValidationError

from gateway.domain.command import Command
from gateway.domain.message import Invocation
from gateway.domain.problem import Problem
from gateway.platforms.discord import slash, wire
from gateway.platforms.discord.backfill import Gap, Plan, persist
from gateway.platforms.discord.directory import Directory, Place
from gateway.platforms.discord.lanes import Lane, Lanes
from gateway.platforms.discord.reading import Reader, looks_cut
from gateway.platforms.discord.rest import Refused, Rest
from gateway.platforms.discord.sending import Sender
from gateway.platforms.discord.shards import Listeners, Shards
from gateway.platforms.port import Arrival, Intake, NotNow
from gateway.recent import Recent
from gateway.settings.platforms import DiscordSettings

log = structlog.get_logger()
P = TypeVar("P", bound=wire.Payload)

PASTE_SECONDS = 2.0
"""How long a message that fills the limit waits for the rest."""

_PASTE_PIECES = 20
_STALE_REFUSAL = timedelta(minutes=10)


@dataclass(frozen=True, slots=True)
class Edit:
    post: wire.Post
    at: datetime


@dataclass(frozen=True, slots=True)
class Call:
    interaction: wire.Interaction
    user: wire.User
    command: Invocation
    ticket: slash.Ticket
    acknowledged: Awaitable[None]


@dataclass(frozen=True, slots=True)
class Work:
    gap: Gap
    channel: int
    guild: int | None
    event: wire.Post | Edit | wire.Deletion | Call | Place
    """A bare place asks for nothing but its back-fill."""


def _continues(pieces: Sequence[wire.Post], post: wire.Post) -> bool:
    last = pieces[-1]
    soon = (post.timestamp - last.timestamp).total_seconds() <= PASTE_SECONDS
    return len(pieces) < _PASTE_PIECES and looks_cut(last) and post.author.id == last.author.id and soon


class Receiver:
    def __init__(
        self,
        settings: DiscordSettings,
        commands: Mapping[str, Command],
        me: wire.User,
        first_start: int,
        rest: Rest,
        sender: Sender,
        intake: Intake,
    ) -> None:
        self._settings = settings
        self._commands = commands
        self._me = me.id
        self._first_start = first_start
        self._rest = rest
        self._sender = sender
        self._intake = intake
        self._directory = Directory()
        self._reader = Reader(me, rest, self._directory)
        self._tasks = asyncio.TaskGroup()
        self._lanes = Lanes(self._tasks, self._handle)
        self._gap: Gap | None = None
        self._texts: Recent[int, int] = Recent(10_000)
        """A hash of each message's text, which tells an edit from a link's preview or a pin."""
        self._pastes: Recent[int, list[wire.Post]] = Recent(200)
        """For each piece of a paste, all its pieces."""

    async def run(self, on_listening: Callable[[], None]) -> NoReturn:
        try:
            async with self._tasks:
                await Shards(self._rest, self._listeners(), on_listening).run()
        except* Problem as problems:
            raise problems.exceptions[0] from None

    def _listeners(self) -> Listeners:
        directory = self._directory
        channel = _parsed(wire.Channel, lambda each: directory.note_channels([each], each.guild_id))
        return {
            "READY": _parsed(wire.Ready, lambda ready: self._begin_gap([guild.id for guild in ready.guilds])),
            "GUILD_CREATE": _parsed(wire.Guild, self._on_guild),
            "GUILD_UPDATE": _parsed(wire.Guild, directory.note_guild),
            "GUILD_DELETE": _parsed(wire.Guild, directory.forget_guild),
            "THREAD_LIST_SYNC": _parsed(
                wire.Threads, lambda each: directory.note_channels(each.threads, each.guild_id)
            ),
            "MESSAGE_CREATE": _parsed(wire.Post, self._on_post),
            "MESSAGE_UPDATE": _parsed(wire.Post, self._on_update),
            "INTERACTION_CREATE": _parsed(wire.Interaction, self._on_interaction),
            **dict.fromkeys(("MESSAGE_DELETE", "MESSAGE_DELETE_BULK"), _parsed(wire.Deletion, self._on_deletion)),
            **dict.fromkeys(("CHANNEL_CREATE", "CHANNEL_UPDATE", "THREAD_CREATE", "THREAD_UPDATE"), channel),
            **dict.fromkeys(("CHANNEL_DELETE", "THREAD_DELETE"), _parsed(wire.Channel, directory.forget_channel)),
            **dict.fromkeys(
                ("GUILD_ROLE_CREATE", "GUILD_ROLE_UPDATE", "GUILD_ROLE_DELETE"),
                _parsed(wire.RoleChange, directory.note_role),
            ),
        }

    def _begin_gap(self, guilds: Sequence[int]) -> None:
        async def plan() -> Plan:
            made = Plan.make(await self._intake.bookmarks.read(), self._settings, self._first_start, datetime.now(UTC))
            return replace(made, floor=await self._intake.bookmarks.back_fill_begins(made.floor))

        self._directory.expect(guilds)
        self._gap = Gap(self._rest, self._directory, self._me, self._tasks.create_task(plan()), guilds)
        self._tasks.create_task(self._sweep(self._gap))

    async def _sweep(self, gap: Gap) -> None:
        async for place in gap.places():
            if gap is not self._gap:
                break
            self._add(place.id, place.guild, place)
        await self._lanes.flush()
        if gap is self._gap:
            await self._intake.bookmarks.back_fill_ended()

    def _on_guild(self, guild: wire.Guild) -> None:
        returning = guild.id in self._directory.servers
        self._directory.note_guild(guild)
        if self._gap and not self._gap.guild_arrived(guild.id) and returning:
            self._begin_gap([])  # The server is back from an outage of its own.

    def _on_post(self, post: wire.Post) -> None:
        if post.by_a_person:
            self._add(post.channel_id, post.guild_id, post)

    def _on_update(self, post: wire.Post) -> None:
        if post.by_a_person and post.edited_timestamp:
            self._add(post.channel_id, post.guild_id, Edit(post, post.edited_timestamp))

    def _on_deletion(self, deletion: wire.Deletion) -> None:
        self._add(deletion.channel_id, deletion.guild_id, deletion)

    def _on_interaction(self, interaction: wire.Interaction) -> None:
        command = slash.invocation(interaction)
        user = interaction.member.user if interaction.member else interaction.user
        if command is None or user is None:
            return
        personal = command.name in self._commands and self._commands[command.name].personal
        among_personal = interaction.message is not None and bool(interaction.message.flags & wire.EPHEMERAL)
        ticket = slash.Ticket(user.id, personal or among_personal, interaction.message is not None, interaction.token)
        # Discord allows three seconds, so this cannot wait in the lane.
        acknowledged = self._tasks.create_task(self._acknowledge(interaction, ticket))
        self._add(interaction.channel_id, interaction.guild_id, Call(interaction, user, command, ticket, acknowledged))

    async def _acknowledge(self, interaction: wire.Interaction, ticket: slash.Ticket) -> None:
        try:
            await self._sender.acknowledge(interaction, ticket)
        except (Refused, NotNow) as error:
            log.info("discord.not_acknowledged", reason=repr(error))  # The answer will go without the interaction.

    def _add(self, channel: int, guild: int | None, event: wire.Post | Edit | wire.Deletion | Call | Place) -> None:
        if self._gap:
            self._lanes.add(channel, Work(self._gap, channel, guild, event))

    async def _handle(self, work: Work, lane: Lane[Work]) -> None:
        place = await self._locate(work)
        match work.event:
            case Place():
                await self._catch_up(work.gap, place, None)
            case wire.Post() as post:
                await self._catch_up(work.gap, place, post.author.id, until=post.id)
                if post.id not in self._texts:
                    await self._say(await self._gather(post, lane), place)
            case Edit(post, at):
                await self._catch_up(work.gap, place, post.author.id)
                if self._texts.get(post.id) != hash(post.content):
                    self._texts[post.id] = hash(post.content)
                    pieces = self._pastes.get(post.id, [post])
                    pieces[:] = [post if piece.id == post.id else piece for piece in pieces]
                    await self._accept(self._reader.edited(pieces, place, at))
            case wire.Deletion(id=one, ids=many):
                await self._catch_up(work.gap, place, 0)
                for gone in (one,) if one else many:
                    for piece in self._pastes.pop(gone, ()):  # Or an edit of another piece would bring it all back.
                        self._pastes.pop(piece.id, None)
                    await self._accept(self._reader.deleted(gone, place))
            case Call(interaction, user, command, ticket, acknowledged):
                await self._catch_up(work.gap, place, user.id)
                await acknowledged
                await self._accept(self._reader.invoked(interaction, user, command, ticket.pack(), place))

    async def _locate(self, work: Work) -> Place:
        """An event does not say whether its channel is a thread, and a bookmark does not name its server."""
        given = work.event if isinstance(work.event, Place) else None
        if given and (given.guild or not given.shared):
            return given
        if not given and not work.guild:
            return Place(work.channel, shared=False)
        channel = self._directory.channels.get(work.channel) or await persist(partial(self._rest.channel, work.channel))
        if channel is None:
            channel = wire.Channel(id=work.channel, guild_id=work.guild)
        guild = work.guild or channel.guild_id
        if given:
            return replace(given, guild=guild)
        self._directory.channels.setdefault(channel.id, channel)
        return Place.of(channel, guild)

    async def _catch_up(self, gap: Gap, place: Place, user: int | None, until: int | None = None) -> None:
        """The history leaves out a speaker's roles, which are looked up where access or a command depends on them."""
        members: dict[int, wire.Member | None] = {}
        pieces: list[wire.Post] = []

        async def hand_over() -> None:
            author = pieces[0].author.id
            command = "/" in pieces[0].content and self._reader.said(pieces, place).message.command
            if place.guild and author not in members and (self._settings.allowed_roles or command):
                members[author] = await persist(partial(self._rest.member, place.guild, author))
            await self._say([piece.model_copy(update={"member": members.get(author)}) for piece in pieces], place)
            pieces.clear()

        async for post in gap.missed(place, user, until):
            if not post.by_a_person or post.id in self._texts:
                continue
            if pieces and not _continues(pieces, post):
                await hand_over()
            pieces.append(post)
        if pieces:
            await hand_over()

    async def _gather(self, post: wire.Post, lane: Lane[Work]) -> list[wire.Post]:
        pieces = [post]
        while looks_cut(pieces[-1]) and (following := await lane.peek(PASTE_SECONDS)):
            if not (isinstance(following.event, wire.Post) and _continues(pieces, following.event)):
                break
            pieces.append(following.event)
            lane.waiting.popleft()
        return pieces

    async def _say(self, pieces: list[wire.Post], place: Place) -> None:
        await self._accept(self._reader.said(pieces, place))
        for piece in pieces:
            self._texts[piece.id] = hash(piece.content)
            if len(pieces) > 1:
                self._pastes[piece.id] = pieces

    async def _accept(self, arrival: Arrival) -> None:
        try:
            refusal = await self._intake.accept(arrival)
        except Exception:
            # One message that can never be taken must not cost the rest of a back-fill.
            log.exception("discord.not_accepted", message=arrival.message.id)
            return
        # What is refused leaves no bookmark, so every back-fill meets it again.
        if refusal and datetime.now(UTC) - arrival.message.sent_at < _STALE_REFUSAL:
            self._tasks.create_task(self._sender.refuse(arrival, refusal))


def _parsed(kind: type[P], listener: Callable[[P], None]) -> Callable[[object], None]:
    def parse(data: object) -> None:
        try:
            payload = kind.model_validate(data)
        except ValidationError as error:
            log.info("discord.payload_skipped", kind=error.title, fields=[each["loc"] for each in error.errors()])
        else:
            listener(payload)

    return parse
