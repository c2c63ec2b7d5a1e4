"""The part of each session's transcript that its view needs, kept in memory between turns."""

from collections import OrderedDict
from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass

from gateway.domain.entry import Entry
from gateway.domain.session import Session
from gateway.store import cuts, transcript
from gateway.store.database import Database
from workers.context.view import History

MOST_BYTES = 64 * 1024 * 1024
_ENTRY_BYTES = 600  # besides its text
_BATCH = 2000


@dataclass(frozen=True, slots=True)
class _Kept:
    version: tuple[int, int]
    last_seq: int
    history: History
    size: int


def _version(session: Session) -> tuple[int, int]:
    return session.cut_id, session.revision


async def batches(db: Database, session_id: int, first: int, last: int) -> AsyncIterator[Sequence[Entry]]:
    """So that a night's backlog holds neither the loop nor a connection for long."""
    for start in range(first, last + 1, _BATCH):
        async with db.connect() as connection:
            entries = await transcript.between(connection, session_id, start, min(start + _BATCH - 1, last))
        yield entries


async def read(db: Database, session_id: int, first: int, last: int) -> list[Entry]:
    return [entry async for batch in batches(db, session_id, first, last) for entry in batch]


class Histories:
    """Checked against the session's row at each use, so any number of workers may each keep their own."""

    def __init__(self) -> None:
        self._kept: OrderedDict[int, _Kept] = OrderedDict()
        self._size = 0

    def current(self, session: Session) -> History | None:
        kept = self._kept.get(session.id)
        if kept and kept.version == _version(session) and kept.last_seq == session.last_seq:
            return kept.history
        return None

    async def load(self, db: Database, session: Session) -> History:
        if history := self.current(session):
            return history
        kept = self._kept.get(session.id)
        if kept and kept.version == _version(session) and kept.last_seq < session.last_seq:
            # The newest entry is read again: a request gets its rider when the model first sees it.
            cut, first = kept.history.cut, max(kept.last_seq, kept.history.cut.tail_from)
            known = [entry for entry in kept.history.entries if entry.seq < first]
        else:
            async with db.connect() as connection:
                cut = await cuts.get(connection, session.id, session.cut_id)
                known = [*await transcript.picked(connection, session.id, cut.kept)] if cut.kept else []
            first = cut.tail_from
        history = History(cut, (*known, *await read(db, session.id, first, session.last_seq)))
        self.keep(session, history)
        return history

    def keep(self, session: Session, history: History) -> None:
        old = self._kept.get(session.id)
        if old and (old.version, old.last_seq) > (_version(session), session.last_seq):
            return
        size = sum(len(entry.text) for entry in history.entries) + _ENTRY_BYTES * (len(history.entries) + 10)
        self._size += size - (old.size if old else 0)
        self._kept[session.id] = _Kept(_version(session), session.last_seq, history, size)
        self._kept.move_to_end(session.id)
        while self._size > MOST_BYTES and len(self._kept) > 1:
            self._size -= self._kept.popitem(last=False)[1].size
