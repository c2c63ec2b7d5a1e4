"""Holding a session: changes are staged in memory, and committed together under the fencing token."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Literal

import structlog

from gateway.domain.entry import Entry
from gateway.domain.reply import Reply
from gateway.domain.session import Session, Turn
from gateway.store import commits, cuts, leases, outbox, transcript
from gateway.store.database import DATABASE_DOWN, Connection, is_outage
from gateway.store.inbox import Letter
from workers.context.view import History
from workers.keeper import LeaseLost, Stopped, Watch
from workers.runtime import Runtime

Write = Callable[[Connection], Awaitable[object]]

_RETRY_PAUSES = (0, 0.2, 0.5, 1, 2, 2, 5, 5, 5, 5, 5)
"""Seconds. A commit may hold a paid answer or a tool's result, so it outwaits a restart of Postgres."""

log = structlog.get_logger()


@dataclass
class _Staged:
    entries: list[Entry] = field(default_factory=list)
    letters: list[int] = field(default_factory=list)
    replies: list[Reply] = field(default_factory=list)
    writes: list[Write] = field(default_factory=list)


class Lease:
    def __init__(self, runtime: Runtime, session: Session, watch: Watch) -> None:
        self.runtime = runtime
        self.session = session
        """As it will be after the next commit."""
        self.interruptible = watch.interruptible
        self.held = True
        self._committed = session
        self._watch = watch
        self._history = runtime.histories.current(session)
        self._staged = _Staged()
        if session.stop_requested:
            watch.alarm(Stopped())

    @property
    def turn(self) -> Turn:
        assert self.session.turn, "no turn is open"
        return self.session.turn

    @property
    def next_seq(self) -> int:
        return self.session.last_seq + 1

    async def history(self) -> History:
        """Read only when asked for: taking in a group's chatter never needs it."""
        if self._history is None:
            stored = await self.runtime.histories.load(self.runtime.db, self._committed)
            self._history = stored.plus(*self._staged.entries)
        return self._history

    def set_turn(self, turn: Turn | None) -> None:
        self.session = replace(self.session, turn=turn)

    def append(self, *entries: Entry) -> None:
        added = sum(entry.tokens for entry in entries)
        self._staged.entries += entries
        self._history = self._history and self._history.plus(*entries)
        self.session = replace(
            self.session,
            last_seq=self.session.last_seq + len(entries),
            tokens=self.session.tokens + added,
            said_tokens=self.session.said_tokens + added,
        )

    async def amend(self, entry: Entry) -> None:
        """Replace the newest entry, which no model has seen."""
        history = await self.history()
        self._history = History(history.cut, (*history.entries[:-1], entry))
        self.also(lambda connection: transcript.rewrite(connection, self.session.id, entry))

    def show(self, history: History) -> None:
        """Stage the cut of `history`."""
        before = self._history.tokens if self._history else self.session.tokens
        self._history = history
        session = self.session = replace(self.session, cut_id=self.session.cut_id + 1, tokens=history.tokens)
        self.also(
            lambda connection: cuts.add(connection, session.id, session.cut_id, history.cut, before, session.tokens)
        )

    def take(self, letters: Sequence[Letter]) -> None:
        self._staged.letters += [letter.id for letter in letters]

    def reply(self, reply: Reply) -> None:
        self._staged.replies.append(reply)

    def also(self, write: Write) -> None:
        self._staged.writes.append(write)

    def discard(self) -> None:
        """Forget all that was staged since the last commit."""
        self.session, self._staged, self._history = self._committed, _Staged(), None

    async def commit(self, *, keep: bool = True) -> None:
        """Write all that is staged in one transaction, which with `keep=False` also lets go."""
        if self._history:
            self.session = replace(self.session, tokens=self._history.tokens)
        if (news := await self._write_patiently(keep)) is None:
            raise LeaseLost
        self._watch.dangerous = False
        replied, self._staged, self.held = bool(self._staged.replies), _Staged(), keep
        self.session = self._committed = replace(self.session, pending=news.pending, stop_requested=news.stop_requested)
        if self._history:
            self.runtime.histories.keep(self.session, self._history)
        if news.stop_requested:
            self._watch.alarm(Stopped())
        if replied:
            await self.runtime.signals.reply_waits(self.session.address.platform)
        if not keep and news.due:
            await self.runtime.queues.wake("agent" if news.due == "agent" else "hygiene", self.session.id)

    async def _write_patiently(self, keep: bool) -> commits.News | None:
        for pause in _RETRY_PAUSES:
            with suppress(*DATABASE_DOWN):
                return await self._write(keep)
            await asyncio.sleep(pause)
        return await self._write(keep)

    async def _write(self, keep: bool) -> commits.News | None:
        db, staged, old, new = self.runtime.db, self._staged, self._committed, self.session
        if not staged.writes and len(staged.entries) <= transcript.BATCH:
            async with db.connect() as connection:
                return await commits.make(
                    connection, old, new, staged.letters, staged.entries, staged.replies, keep=keep
                )
        async with db.transaction() as transaction:
            if news := await commits.make(transaction, old, new, staged.letters, keep=keep):
                await transcript.append(transaction, new.id, staged.entries)
                for write in staged.writes:
                    await write(transaction)
                for reply in staged.replies:  # last, since a write may empty the outbox
                    await outbox.add(transaction, new.id, reply)
        return news


async def under_lease(
    runtime: Runtime, session_id: int, queue: Literal["hygiene", "agent"], work: Callable[[Lease], Awaitable[None]]
) -> None:
    """Do `work` if the session waits for this queue and is free, then commit and let go."""
    async with runtime.db.connect() as connection:
        session = await leases.take(connection, session_id, queue)
    if session is None:
        return
    if not runtime.keeper.has_room_for(session):
        await _drop(runtime, session, "postponed")
        return
    with runtime.keeper.watching(session) as watch:
        try:
            if watch.dangerous:
                async with runtime.db.connect() as connection:
                    session = await leases.strike(connection, session)
            lease = Lease(runtime, session, watch)
            await work(lease)
            if lease.held:
                await lease.commit(keep=False)
        except LeaseLost:
            log.warning("lease lost")
            runtime.keeper.pardon(session)
        except BaseException as error:
            innocent = isinstance(error, asyncio.CancelledError) or is_outage(error)
            await _drop(runtime, session, "interrupted" if innocent else "failed")
            raise


async def _drop(runtime: Runtime, session: Session, ending: leases.Ending) -> None:
    try:
        async with runtime.db.connect() as connection:
            await leases.drop(connection, session, ending)
    except DATABASE_DOWN:
        if ending == "interrupted":
            runtime.keeper.pardon(session)
