"""Show a running turn: typing, then one message that is edited as the reply grows, and that the reply takes over."""

import asyncio
import secrets
import time
from contextlib import suppress
from dataclasses import dataclass, field, replace

import structlog

from gateway.domain.chat import Address
from gateway.domain.reply import Preview
from gateway.platforms.discord.directory import Place
from gateway.platforms.discord.layout import preview_text
from gateway.platforms.discord.rest import Json, Refused, Rest
from gateway.platforms.outages import until_it_answers
from gateway.platforms.pacing import Budget, Pace
from gateway.platforms.port import Delivery, NotNow, Sketchbook
from gateway.recent import Recent
from gateway.store.sketches import Sketch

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
    unsure: bool = False
    """A send was cut off, so there may be a message whose id is not known."""
    steady: bool = True
    """False once an edit was cut off: it may yet land, and would overwrite the reply."""
    began: float = field(default_factory=time.monotonic)
    heard_at: float = field(default_factory=time.monotonic)
    nonce: str = field(default_factory=lambda: secrets.token_hex(10))
    message: Sketch | None = None
    sketched_at: float = 0
    painted: Preview | None = None
    shown: str = ""
    busy: asyncio.Lock = field(default_factory=asyncio.Lock)
    ended: bool = False


class DiscordPreviews:
    def __init__(self, rest: Rest) -> None:
        self._rest = rest
        self.book: Sketchbook | None = None
        self._budget = Budget(_OVERALL)
        self._drafts: dict[tuple[int, int], _Draft] = {}
        self._taken: Recent[str, Sketch] = Recent(2000)
        """For each delivery, the preview that it is taking over."""
        self._replied_at: Recent[int, float] = Recent(10_000)
        self._painters: set[asyncio.Task[None]] = set()

    def spend(self, channel: int) -> None:
        """Count a reply's message, so that previews make way."""
        self._budget.spend(channel, _REPLIES)

    def show(self, preview: Preview) -> None:
        key = (preview.session_id, preview.turn)
        if draft := self._drafts.get(key):
            draft.latest, draft.heard_at = preview, time.monotonic()
            return
        draft = self._drafts[key] = _Draft(preview)
        painter = asyncio.create_task(self._keep_up(key, draft))
        self._painters.add(painter)
        painter.add_done_callback(self._painters.discard)

    async def take(self, delivery: Delivery) -> Sketch | None:
        """End the turn's preview, and give its message for the reply to overwrite. A retry gets the same one."""
        turn = delivery.reply.turn
        if turn is not None and (draft := self._drafts.pop((delivery.session_id, turn), None)):
            try:
                with suppress(TimeoutError):  # What is not taken, its painter removes.
                    async with asyncio.timeout(PATIENCE_SECONDS), draft.busy:
                        newest = draft.sketched_at > self._replied_at.get(delivery.session_id, 0)
                        if draft.message and draft.steady and newest and delivery.key not in self._taken:
                            self._taken[delivery.key], draft.message = draft.message, None
            finally:
                draft.ended = True
        return self._taken.get(delivery.key)

    def replied(self, session_id: int) -> None:
        """A preview from before this stands above it in the chat, so no later reply may take its place."""
        self._replied_at[session_id] = time.monotonic()

    def spent(self, delivery: Delivery) -> None:
        """The reply has taken its place. Should it be sent again, that is because the message is being deleted."""
        self._taken.pop(delivery.key, None)

    async def erase(self, message: Sketch) -> None:
        with suppress(Refused):
            await self._rest.delete_message(Place.at(message.address).id, int(message.message_id))
        if self.book:
            await self.book.remove(message)

    async def close(self) -> None:
        for painter in self._painters:
            painter.cancel()
        await asyncio.gather(*self._painters, return_exceptions=True)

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
            text = await asyncio.to_thread(preview_text, preview)
            async with draft.busy:
                if draft.ended:
                    return
                await self._write(channel, draft, text)
            draft.painted = preview
        elif not draft.message and self._budget.take((channel, draft.latest.turn), _TYPING):
            await self._rest.send_typing(channel)

    async def _write(self, channel: int, draft: _Draft, text: str) -> None:
        if not draft.message:
            await self._create(channel, draft, text)
        elif text != draft.shown:
            steady, draft.steady = draft.steady, False
            await self._rest.edit(channel, int(draft.message.message_id), {"content": text})
            draft.steady = steady
        draft.shown = text

    async def _create(self, channel: int, draft: _Draft, text: str) -> None:
        """After a send that was cut off, the nonce gives back the message that it made."""
        preview, draft.unsure = draft.latest, True
        draft.sketched_at = draft.sketched_at or time.monotonic()
        made = await self._rest.create(
            channel, {"content": text, **reference(preview.address, preview.answers)}, draft.nonce
        )
        draft.message, draft.unsure = Sketch(preview.session_id, preview.address, str(made)), False
        if self.book:
            await self.book.add(draft.message)

    async def _remove(self, channel: int, draft: _Draft) -> None:
        async def remove() -> None:
            if draft.unsure:
                with suppress(Refused):
                    await self._create(channel, draft, preview_text(replace(draft.latest, text="")))
            if draft.message:
                await self.erase(draft.message)

        try:
            await until_it_answers(remove, (0.5, 2, 10, 20))
        except NotNow:
            log.warning("discord.preview_left", channel=channel)
