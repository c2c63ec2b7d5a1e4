"""Long polling that confirms an update only once it, and all before it, have been handled."""

import asyncio
import contextlib
import time
from collections.abc import Awaitable, Callable
from typing import TypeVar

import structlog
from pydantic import ValidationError
from telegram.error import Conflict, InvalidToken, RetryAfter, TelegramError

from gateway.patience import pauses
from gateway.platforms.telegram.lanes import Lanes
from gateway.platforms.telegram.transport import Client, wait_asked
from gateway.platforms.telegram.wire import UPDATE_KINDS, Numbered

log = structlog.get_logger()
T = TypeVar("T")

_POLL_SECONDS = 30
_BATCH = 100
_BATCH_PATIENCE = 0.05
# Asked for the same offset twice in half a second, Telegram's server may return only the first update.
_REPEAT_SECONDS = 0.55
HOLD_SECONDS = 1.6
"""How long an album or a cut paste waits for more. It spans two more looks at the same offset, and their answers."""

CONFLICT = (
    "Another program is receiving this Telegram bot's messages, by polling or by a webhook. "
    "Stop it, or give Pith a bot of its own."
)


async def poll(bot: Client, lanes: Lanes, on_jam: Callable[[], None]) -> None:
    """Telegram shows the first hundred unconfirmed updates, so others pass a slow one until those run out."""
    await persist(bot.delete_webhook)
    seen: dict[int, asyncio.Future[None]] = {}
    offset: int | None = None
    while True:
        asked_at = time.monotonic()
        batch = await persist(bot.raw_updates, offset, _POLL_SECONDS, UPDATE_KINDS)
        # Ids restart at random after a quiet week, so none is remembered once it has been confirmed.
        seen = {number: handled for number, handled in seen.items() if offset is None or number >= offset}
        for raw in batch:
            with contextlib.suppress(ValidationError):
                if (number := Numbered.model_validate(raw).update_id) not in seen:
                    seen[number] = lanes.submit(raw)

        if running := [handled for handled in seen.values() if not handled.done()]:
            await asyncio.wait(running, timeout=_BATCH_PATIENCE)
        if offset in seen and not seen[offset].done():
            if len(batch) >= _BATCH:
                on_jam()
            await asyncio.wait([seen[offset]], timeout=max(0, asked_at + _REPEAT_SECONDS - time.monotonic()))
        unfinished = (number for number, handled in seen.items() if not handled.done())
        offset = min(unfinished, default=max(seen) + 1) if seen else None


async def persist(call: Callable[..., Awaitable[T]], *arguments: object) -> T:
    """Call until Telegram answers, and say once what stands in the way."""
    waits, said = pauses(0.1, 10), ""
    while True:
        try:
            return await call(*arguments)
        except InvalidToken:
            raise
        except RetryAfter as error:
            await asyncio.sleep(wait_asked(error))
        except TelegramError as error:
            conflict = isinstance(error, Conflict)
            trouble = CONFLICT if conflict else f"Telegram cannot be reached ({error.message}). Trying again."
            if trouble != said:
                log.warning(said := trouble)
            await asyncio.sleep(3 if conflict else next(waits))
