"""Each chat's updates in order and different chats side by side, with albums and cut pastes put together."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field

import structlog
from pydantic import ValidationError

from gateway.patience import wait_at_most
from gateway.platforms.telegram.wire import MESSAGE_UNITS, Post, Update
from gateway.platforms.units import width

log = structlog.get_logger()

_ALBUM_PIECES = 10
_PASTE_PIECES = 50  # Well within the 100 updates that can be seen without confirming any.
_CUT_UNITS = 4000  # Clients cut at the last break before the limit.
_PASTE_SECONDS = 2
_HOLDS_FOR_A_MOVE = 2


@dataclass
class _Lane:
    waiting: deque[tuple[Update, asyncio.Future[None]]] = field(default_factory=deque)
    grew: asyncio.Event = field(default_factory=asyncio.Event)
    empty: asyncio.Event = field(default_factory=asyncio.Event)


class Lanes:
    def __init__(
        self, tasks: asyncio.TaskGroup, handle: Callable[[Sequence[Update]], Awaitable[bool]], hold: float
    ) -> None:
        """`hold` is how long a visibly unfinished message waits for its next piece, and a refused one for a move."""
        self._tasks = tasks
        self._handle = handle
        self._hold = hold
        self._lanes: dict[int, _Lane] = {}
        self._former: dict[int, int] = {}
        """A supergroup stays in the lane of the group that it was, so that the move keeps its place."""

    def submit(self, raw: object) -> asyncio.Future[None]:
        """The future is done once the update may be confirmed."""
        handled: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        update = _parsed(raw)
        if update is None or update.chat is None:
            handled.set_result(None)
            return handled
        if update.said and (migration := update.said.migration):
            self._former[migration[1]] = migration[0]
        chat = self._former.get(update.chat.id, update.chat.id)
        if chat not in self._lanes:
            self._lanes[chat] = _Lane()
            self._tasks.create_task(self._drain(chat))
        self._lanes[chat].waiting.append((update, handled))
        self._lanes[chat].grew.set()
        return handled

    async def _drain(self, chat: int) -> None:
        lane = self._lanes[chat]
        while lane.waiting:
            pieces = [lane.waiting.popleft()]
            while (last := pieces[-1][0].said) and _unfinished(last, len(pieces)):
                if not lane.waiting:
                    lane.grew.clear()
                    await wait_at_most(lane.grew, self._hold)
                # Others may have spoken between the pieces. If they have and no piece follows, they do not wait.
                following = next((item for item in lane.waiting if _same_sender(last, item[0].said)), None)
                if following is None or not _continues(last, following[0].said):
                    break
                lane.waiting.remove(following)
                pieces.append(following)
            may_move = await self._handle([update for update, _ in pieces])
            for _, handled in pieces:
                if may_move:  # The intake has it in memory alone. The lane goes on, since the notice may be next.
                    self._tasks.create_task(self._confirm_late(chat, handled))
                else:
                    handled.set_result(None)
        del self._lanes[chat]
        lane.empty.set()

    async def _confirm_late(self, chat: int, handled: asyncio.Future[None]) -> None:
        await asyncio.sleep(_HOLDS_FOR_A_MOVE * self._hold)
        if chat in self._former and (former := self._lanes.get(self._former[chat])):
            await former.empty.wait()
        handled.set_result(None)


def _parsed(raw: object) -> Update | None:
    try:
        return Update.model_validate(raw)
    except ValidationError as error:
        places = [".".join(map(str, fault["loc"])) for fault in error.errors()]
        log.warning("Skipped a Telegram update that could not be read", fields=places[:5])
        return None


def _unfinished(last: Post, pieces: int) -> bool:
    if last.media_group_id:
        return pieces < _ALBUM_PIECES
    return pieces < _PASTE_PIECES and len(last.text) <= MESSAGE_UNITS and width(last.text) >= _CUT_UNITS


def _same_sender(last: Post, post: Post | None) -> bool:
    return post is not None and (post.sender, post.sender_chat) == (last.sender, last.sender_chat)


def _continues(last: Post, post: Post | None) -> bool:
    if post is None or last.media_group_id:
        return post is not None and post.media_group_id == last.media_group_id
    return (
        bool(post.text)
        and (post.message_thread_id, post.forward_origin) == (last.message_thread_id, last.forward_origin)
        and (post.date - last.date).total_seconds() <= _PASTE_SECONDS
        and not any(entity.type == "bot_command" and entity.offset == 0 for entity in post.entities)
    )
