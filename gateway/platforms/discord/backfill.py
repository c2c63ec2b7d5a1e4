"""Find what was said while the bot was not listening. Discord replays nothing after a new READY."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from functools import partial
from itertools import count
from typing import TypeVar

import structlog
from discord.utils import time_snowflake

from gateway.domain.chat import Address
from gateway.patience import wait_at_most
from gateway.platforms.discord import wire
from gateway.platforms.discord.directory import Directory, Place
from gateway.platforms.discord.rest import PAGE, Refused, Rest
from gateway.platforms.discord.shards import back_off
from gateway.platforms.outages import until_it_answers
from gateway.settings.platforms import DiscordSettings

log = structlog.get_logger()
T = TypeVar("T")

LOOK_BACK = timedelta(days=1)
"""How far back a place with no bookmark is read, unless the bot has been away for longer."""
PACE_SECONDS = 0.05
"""The back-fill takes 20 of the 50 requests a second that Discord allows."""

_GUILD_WAIT_SECONDS = 3
_WITHOUT_MESSAGES = (4, 15, 16)  # Categories, forums and media channels.


async def persist(call: Callable[[], Awaitable[T]]) -> T | None:
    """Wait out any outage. `None` if Discord refuses, as it does for what is gone or hidden from the bot."""
    try:
        return await until_it_answers(call, map(back_off, count(1)))
    except Refused as refusal:
        log.info("discord.unreadable", reason=str(refusal))
        return None


@dataclass(frozen=True, slots=True)
class Plan:
    """Where reading starts in each place."""

    bookmarks: Mapping[int, tuple[Place, int]]
    chats: frozenset[int]
    """The channels whose threads matter."""
    users: frozenset[int]
    floor: int
    """Where to start in a place with no bookmark."""

    @classmethod
    def make(
        cls, bookmarks: Mapping[Address, str], settings: DiscordSettings, first_start: int, now: datetime
    ) -> "Plan":
        places = ((Place.at(address), int(mark)) for address, mark in bookmarks.items() if mark.isdecimal())
        marks = {place.id: (place, mark) for place, mark in places}
        ids = [mark for _, mark in marks.values()]
        # The newest bookmark alone would not do: a back-fill that crashes halfway has moved it past the gap.
        away_since = min(max(ids, default=time_snowflake(now)), time_snowflake(now - LOOK_BACK))
        return cls(
            marks,
            frozenset(place.chat for place, _ in marks.values() if place.shared) | _ids(settings.allowed_chats),
            _ids(settings.allowed_users + settings.admins),
            max(away_since, min([first_start, *ids])),
        )


def _ids(listed: Iterable[str]) -> frozenset[int]:
    return frozenset(int(each) for each in listed if each.isdecimal())


class Gap:
    """All that one READY has left to read. Its plan is made before any later event can move a bookmark."""

    def __init__(
        self, rest: Rest, directory: Directory, me: int, plan: asyncio.Task[Plan], guilds: Iterable[int]
    ) -> None:
        self._rest = rest
        self._directory = directory
        self._me = me
        self._plan = plan
        self._awaited = set(guilds)
        self._described = asyncio.Event()
        self._read: set[int] = set()
        self._sweeping = False

    def guild_arrived(self, guild: int) -> bool:
        """Whether it came in time to be part of this back-fill."""
        self._awaited.discard(guild)
        if not self._awaited:
            self._described.set()
        return not self._sweeping

    async def places(self) -> AsyncIterator[Place]:
        """Every place that may have news, the most recently used first, at a pace that leaves room for replies."""
        plan = await self._plan
        awaited = None
        while self._awaited and awaited != len(self._awaited):  # For as long as they keep coming.
            awaited = len(self._awaited)
            await wait_at_most(self._described, _GUILD_WAIT_SECONDS)
        self._sweeping = True
        async for place in self._candidates(plan):
            if place.id not in self._read:
                yield place
                await asyncio.sleep(PACE_SECONDS)

    async def missed(self, place: Place, user: int | None, until: int | None) -> AsyncIterator[wire.Post]:
        """What was said there, oldest first, up to a live message. Only the first call for a place gives anything.

        `user` is whose event asks, which settles whether an unknown private chat is worth reading.
        """
        plan = await self._plan
        after = None if place.id in self._read else self._start(plan, place, user)
        if after is None:
            return
        self._read.add(place.id)
        if place.id not in plan.bookmarks and (after := await self._unanswered_after(place, after)) is None:
            return
        async for post in self._posts(place, after):
            if until and post.id >= until:
                return
            yield post

    async def _unanswered_after(self, place: Place, after: int) -> int | None:
        """With no bookmark, the bot's own last word stands for one. `None` if nobody has spoken since.

        What came before it was refused, or answered from a database that is gone.
        """
        news = False
        async for post in self._posts(place, after):
            if post.author.id == self._me and not post.flags & wire.LOADING:
                after, news = post.id, False
            news = news or post.by_a_person
        return after if news else None

    async def _posts(self, place: Place, after: int) -> AsyncIterator[wire.Post]:
        while page := await persist(partial(self._rest.history, place.id, after)):
            for post in page:
                yield post
            if len(page) < PAGE or page[-1].id <= after:
                break
            after = page[-1].id

    def _start(self, plan: Plan, place: Place, user: int | None) -> int | None:
        if place.id in plan.bookmarks:
            return plan.bookmarks[place.id][1]
        if not place.shared:
            return plan.floor if user is None or user in plan.users else None
        return self._floor(plan, place) if place.chat in plan.chats else None

    def _floor(self, plan: Plan, place: Place) -> int:
        joined_at = self._directory.server(self._directory.guild_of(place)).joined_at
        return max(plan.floor, time_snowflake(joined_at) if joined_at else 0)

    async def _candidates(self, plan: Plan) -> AsyncIterator[Place]:
        for place, _ in sorted(plan.bookmarks.values(), key=lambda marked: -marked[1]):
            yield replace(place, guild=self._directory.guild_of(place))
        known = self._directory.channels
        for chat in plan.chats - known.keys():
            yield Place(chat, shared=True)
        for channel in [each for each in known.values() if (each.thread_of or each.id) in plan.chats]:
            if channel.type not in _WITHOUT_MESSAGES:
                yield Place.of(channel, channel.guild_id)
        for user in plan.users:
            private = await persist(partial(self._rest.private_channel, user))
            if private and (private.last_message_id is None or private.last_message_id > plan.floor):
                yield Place(private.id, shared=False)
            await asyncio.sleep(PACE_SECONDS)
        for chat in plan.chats & known.keys():
            async for place in self._archived_threads(plan, Place(chat, shared=True)):
                yield place

    async def _archived_threads(self, plan: Plan, parent: Place) -> AsyncIterator[Place]:
        """A thread can open and fall asleep within one gap. Discord lists the most recently archived first."""
        floor, before = self._floor(plan, parent), None
        while page := await persist(partial(self._rest.archived_threads, parent.id, before)):
            await asyncio.sleep(PACE_SECONDS)
            for thread in page.threads:
                before = thread.thread_metadata.archive_timestamp if thread.thread_metadata else None
                if before is None or time_snowflake(before) < floor:
                    return
                yield Place(thread.id, True, parent.id, self._directory.guild_of(parent))
            if not (page.has_more and page.threads):
                return


def first_start(command_ids: Iterable[int]) -> int:
    """When Pith first ran as this bot. A slash command's id tells when it was first published."""
    return min(command_ids, default=time_snowflake(datetime.now(UTC)))
