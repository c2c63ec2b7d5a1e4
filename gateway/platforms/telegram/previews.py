"""A running turn as the chat sees it: typing, then a draft in private, or elsewhere a message that is edited.

Each turn has a task that makes the calls, so that no reply ever waits for one.
"""

import asyncio
import contextlib
import time
from collections.abc import Coroutine
from dataclasses import dataclass, field

import structlog
from telegram import Bot
from telegram.error import BadRequest, ChatMigrated, Forbidden, InvalidToken, RetryAfter, TelegramError

from gateway.domain.chat import Address
from gateway.domain.reply import Preview
from gateway.patience import wait_at_most
from gateway.platforms.outages import until_it_answers
from gateway.platforms.port import NotNow, Sketchbook
from gateway.platforms.telegram.calls import Place
from gateway.platforms.telegram.pacing import Pacing
from gateway.platforms.telegram.pages import pages
from gateway.platforms.telegram.transport import wait_asked
from gateway.recent import Recent
from gateway.store.sketches import Sketch

log = structlog.get_logger()

CURSOR = "▍"
"""Ends every preview, so that nobody takes it for the reply."""
QUIET_SECONDS = 1.5
"""A turn that ends sooner shows only typing."""
ABANDONED_SECONDS = 15.0
"""A turn that is silent for this long has died or been answered by another gateway."""
_TICK_SECONDS = 0.25
_DRAFT_REFRESH_SECONDS = 20.0  # A draft vanishes after 30.
_PREVIEW_CHARACTERS = 16_000


@dataclass
class _Turn:
    preview: Preview
    heard_at: float
    drafts: bool
    ended: asyncio.Event = field(default_factory=asyncio.Event)
    shown: tuple[str, str] = ("", "")
    shown_at: float = 0
    sketch: Sketch | None = None
    sketched_at: float = 0
    steady: bool = True
    """False while a call that writes the message may yet land, which would overwrite the reply."""


class TelegramPreviews:
    def __init__(self, bot: Bot, pacing: Pacing) -> None:
        self._bot = bot
        self._pacing = pacing
        self.book: Sketchbook | None = None
        self._turns: dict[tuple[int, int | None], _Turn] = {}
        self._replied_at: Recent[int, float] = Recent(10_000)
        self._tasks: set[asyncio.Task[None]] = set()

    def show(self, preview: Preview) -> None:
        key = (preview.session_id, preview.turn)
        if turn := self._turns.get(key):
            turn.preview, turn.heard_at = preview, time.monotonic()
        else:
            self._turns[key] = turn = _Turn(preview, time.monotonic(), drafts=not preview.address.shared)
            self._spawn(self._follow(turn))

    def end(self, session_id: int, number: int | None, *, reuse_in: Address | None = None) -> Sketch | None:
        """Stop a turn's previews. Its message is deleted, unless it is returned for the reply to replace."""
        if (turn := self._turns.pop((session_id, number), None)) is None:
            return None
        turn.ended.set()
        overtaken = turn.sketched_at <= self._replied_at.get(session_id, 0)
        if overtaken or not turn.steady or turn.preview.address != reuse_in:
            return None
        sketch, turn.sketch = turn.sketch, None
        return sketch

    def replied(self, session_id: int) -> None:
        """A preview from before this stands above it in the chat, so no later reply may take its place."""
        self._replied_at[session_id] = time.monotonic()

    def discard(self, sketch: Sketch) -> None:
        self._spawn(self._delete(sketch))

    async def erase(self, sketch: Sketch) -> None:
        try:
            with contextlib.suppress(BadRequest, Forbidden, ChatMigrated):
                await self._bot.delete_message(sketch.address.chat, int(sketch.message_id))
        except RetryAfter as error:
            raise NotNow(wait_asked(error)) from None
        except TelegramError as error:
            raise NotNow from error
        if self.book:
            await self.book.remove(sketch)

    async def close(self) -> None:
        for key in list(self._turns):
            self.end(*key)
        if self._tasks:
            await asyncio.wait(self._tasks, timeout=2)
        for task in self._tasks:
            task.cancel()

    def _spawn(self, work: Coroutine[None, None, None]) -> None:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    async def _follow(self, turn: _Turn) -> None:
        address, quiet_until = turn.preview.address, turn.heard_at + QUIET_SECONDS
        while not turn.ended.is_set() and time.monotonic() < turn.heard_at + ABANDONED_SECONDS:
            try:
                await self._step(turn, quiet=time.monotonic() < quiet_until)
            except RetryAfter as error:
                self._pacing.pause(address, wait_asked(error))
            except TelegramError as error:
                log.debug("A Telegram preview was lost", cause=error.message)
            await wait_at_most(turn.ended, max(_TICK_SECONDS, quiet_until - time.monotonic()))
        if not turn.ended.is_set():
            self.end(turn.preview.session_id, turn.preview.turn)
        if turn.sketch:
            await self._delete(turn.sketch)

    async def _step(self, turn: _Turn, *, quiet: bool) -> None:
        """Make one call at most."""
        preview, now = turn.preview, time.monotonic()
        place = Place(self._bot, preview.address, preview.answers)
        state = (preview.text[:_PREVIEW_CHARACTERS].strip(), preview.activity.strip())
        drafted = turn.drafts and any(turn.shown)
        due = state != turn.shown or (drafted and now > turn.shown_at + _DRAFT_REFRESH_SECONDS)
        # After a send of unknown outcome, another might leave two messages.
        lost = turn.sketch is None and not turn.steady
        if any(state) and due and not quiet and not lost and self._pacing.allows_preview(preview.address):
            await self._write(turn, place, *state)
            turn.shown, turn.shown_at = state, now
        elif not drafted and self._pacing.allows_typing(preview.address):
            await place.type()

    async def _write(self, turn: _Turn, place: Place, text: str, activity: str) -> None:
        page = pages(text, f"{activity} {CURSOR}".strip())[-1]
        if turn.drafts:
            try:
                await place.draft(turn.preview.turn or 1, page)
            except (BadRequest, InvalidToken):  # The second is the 404 of a server that has no drafts.
                turn.drafts = False
                raise
            return
        steady, turn.steady = turn.steady, False
        try:
            if turn.sketch:
                await place.edit(int(turn.sketch.message_id), page)
            else:
                turn.sketched_at = time.monotonic()
                turn.sketch = Sketch(turn.preview.session_id, place.address, str(await place.send(page)))
                if self.book:
                    await self.book.add(turn.sketch)
        except (RetryAfter, BadRequest):
            turn.steady = steady
            raise
        turn.steady = steady

    async def _delete(self, sketch: Sketch) -> None:
        """If Telegram stays away, the book keeps it for the next leader."""
        with contextlib.suppress(NotNow):
            await until_it_answers(lambda: self.erase(sketch), (0.5, 2, 10, 60))
