"""Show a running turn: typing, then one message that is edited as the reply grows, and that the reply takes over."""

import asyncio
import secrets
import time
from contextlib import suppress
from dataclasses import dataclass, field

import structlog

from gateway.domain.chat import Address
from gateway.domain.reply import Preview
from gateway.platforms.discord.directory import Place
from gateway.platforms.discord.layout import is_sketch, sketch
from gateway.platforms.discord.recent import Recent
from gateway.platforms.discord.rest import Json, Refused, Rest
from gateway.platforms.pacing import Budget, Pace
from gateway.platforms.port import Delivery, NotNow

log = structlog.get_logger()

TICK_SECONDS = 0.3
"""Nothing at all is shown for a turn shorter than this."""
QUIET_SECONDS = 1.4
"""A turn shorter than this costs no message but its reply."""
ABANDONED_SECONDS = 20.0
"""A preview that has had no news for this long is removed."""
PATIENCE_SECONDS = 0.3
"""How long a reply waits for an edit that is under way, before it goes as a message of its own."""
WRITES = Pace(1.5)
"""A channel takes about five messages or edits in five seconds. This leaves one for the reply."""

_REPLIES = Pace(2.5)  # After two of them in a row, previews stay out of that channel for five seconds.
_TYPING = Pace(8)  # It shows for ten seconds.
_OVERALL = Pace(1 / 15, burst=10)  # Of 50 requests a second.


def reference(address: Address, answers: str) -> Json:
    """In a shared chat, point at the request. The message still goes if that has been deleted."""
    if not (address.shared and answers.isdecimal()):
        return {}
    return {"message_reference": {"message_id": answers, "fail_if_not_exists": False}}


@dataclass(slots=True)
class _Draft:
    latest: Preview
    unsure: bool
    """There may be a message whose id is not known: a send was cut off, or an earlier process ran this turn."""
    began: float = field(default_factory=time.monotonic)
    heard_at: float = field(default_factory=time.monotonic)
    nonce: str = field(default_factory=lambda: secrets.token_hex(10))
    message: int | None = None
    painted: Preview | None = None
    shown: str = ""
    busy: asyncio.Lock = field(default_factory=asyncio.Lock)
    ended: bool = False


class Previews:
    def __init__(self, rest: Rest, me: int) -> None:
        self._rest = rest
        self._me = me
        self._budget = Budget(_OVERALL)
        self._drafts: dict[tuple[int, int], _Draft] = {}
        self._first_heard: Recent[int, int] = Recent(50_000)
        self._taken: Recent[str, int | None] = Recent(2000)
        """For each delivery, the preview that it took over."""
        self._sought: Recent[str, None] = Recent(2000)
        """The deliveries whose preview has to be looked for."""
        self._made: Recent[int, None] = Recent(2000)
        """The previews that this process knows to be spoken for."""
        self._painters: set[asyncio.Task[None]] = set()

    def heard(self, channel: int, message: int) -> None:
        """A turn that answers this message or a later one cannot have been begun by an earlier process."""
        self._first_heard.setdefault(channel, message)

    def forget_heard(self) -> None:
        """Another gateway may have led the bot since."""
        self._first_heard.clear()

    def spend(self, channel: int) -> None:
        """Count a reply's message, so that previews make way."""
        self._budget.spend(channel, _REPLIES)

    def show(self, preview: Preview) -> None:
        key = (preview.session_id, preview.turn)
        if draft := self._drafts.get(key):
            draft.latest, draft.heard_at = preview, time.monotonic()
            return
        draft = self._drafts[key] = _Draft(preview, self._inherited(Place.at(preview.address).id, preview.answers))
        painter = asyncio.create_task(self._keep_up(key, draft))
        self._painters.add(painter)
        painter.add_done_callback(self._painters.discard)

    async def take(self, delivery: Delivery, text: str) -> int | None:
        """End the turn's preview, and give its message for the reply to overwrite. A retry gets the same one."""
        reply, channel = delivery.reply, Place.at(delivery.address).id
        if reply.turn is None or delivery.key in self._taken:
            return self._taken.get(delivery.key)
        message, unsure = None, delivery.key in self._sought or self._inherited(channel, reply.answers)
        if draft := self._drafts.pop((delivery.session_id, reply.turn), None):
            try:
                async with asyncio.timeout(PATIENCE_SECONDS), draft.busy:
                    message, unsure = draft.message, draft.unsure
                    draft.message, draft.unsure = None, False
            except TimeoutError:
                unsure = False  # Its painter removes it.
            finally:
                draft.ended = True
        if unsure and not message:
            self._sought[delivery.key] = None
            message = await self._find(channel, reply.answers, text)
        self._taken[delivery.key] = message
        return message

    async def close(self) -> None:
        for painter in self._painters:
            painter.cancel()
        await asyncio.gather(*self._painters, return_exceptions=True)

    def _inherited(self, channel: int, answers: str) -> bool:
        first = self._first_heard.get(channel)
        return answers.isdecimal() and (first is None or int(answers) < first)

    async def _keep_up(self, key: tuple[int, int], draft: _Draft) -> None:
        channel = Place.at(draft.latest.address).id
        await asyncio.sleep(TICK_SECONDS)
        while not draft.ended and time.monotonic() - draft.heard_at < ABANDONED_SECONDS:
            try:
                await self._paint(channel, draft)
            except NotNow as outage:
                self._budget.pause(channel, WRITES, outage.seconds or 5)
            except Refused:
                self._budget.pause(channel, WRITES, 60)  # Refusals count towards a ban.
            await asyncio.sleep(TICK_SECONDS)
        if self._drafts.get(key) is draft:
            del self._drafts[key]
        await self._remove(channel, draft)

    async def _paint(self, channel: int, draft: _Draft) -> None:
        preview = draft.latest
        has_news = preview != draft.painted and (preview.text.strip() or preview.activity or draft.message)
        if has_news and time.monotonic() - draft.began >= QUIET_SECONDS and self._budget.take(channel, WRITES):
            async with draft.busy:
                await self._write(channel, draft, sketch(preview))
            draft.painted = preview
        elif not draft.message and self._budget.take((channel, draft.latest.turn), _TYPING):
            await self._rest.send_typing(channel)

    async def _write(self, channel: int, draft: _Draft, text: str) -> None:
        if draft.unsure and not draft.message:
            draft.message = await self._find(channel, draft.latest.answers)
        if not draft.message:
            body = {"content": text, **reference(draft.latest.address, draft.latest.answers)}
            draft.unsure = True
            draft.message = await self._rest.create(channel, body, draft.nonce)
            self._made[draft.message] = None
        elif text != draft.shown:
            await self._rest.edit(channel, draft.message, {"content": text})
        draft.shown, draft.unsure = text, False

    async def _remove(self, channel: int, draft: _Draft) -> None:
        for _ in range(5):
            try:
                message = draft.message or (await self._find(channel, draft.latest.answers) if draft.unsure else None)
                if message:
                    with suppress(Refused):
                        await self._rest.delete_message(channel, message)
                return
            except NotNow as outage:
                await asyncio.sleep(outage.seconds or ABANDONED_SECONDS)
        log.warning("discord.preview_left", channel=channel)

    async def _find(self, channel: int, answers: str, reply: str | None = None) -> int | None:
        """A preview that nobody here knows of, or the one that became this reply just before a crash."""
        try:
            posts = await self._rest.history(channel, int(answers)) if answers.isdecimal() else []
        except Refused:
            return None
        mine = [post for post in posts if post.author.id == self._me and post.id not in self._made]
        found = next((post for post in mine if is_sketch(post.content)), None)
        if not found and mine and mine[-1].edited_timestamp and mine[-1].content == reply:
            found = mine[-1]
        if found is None:
            return None
        self._made[found.id] = None
        return found.id
