"""A lease holder's commit as one statement: the session's row, with the letters, entries and replies."""

from collections.abc import Sequence
from dataclasses import dataclass

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import ARRAY

from gateway.domain.entry import Entry
from gateway.domain.reply import Reply
from gateway.domain.session import Session
from gateway.store import inbox, leases, transcript
from gateway.store.database import Connection
from gateway.store.outbox import outbox
from gateway.store.sessions import sessions

_row = sessions.c
_STATE = ("start_seq", "started_at", "last_seq", "cut_id", "revision", "tokens", "said_tokens", "turn", "measure")

# Each part writes only if the one before it did. The seq, the cut and the letters, which only the holder finishes,
# make a commit fail if it is sent again after its answer was lost.
_held = (
    sa.select(_row.id)
    .where(*leases.HELD, _row.last_seq == sa.bindparam("old_seq"), _row.cut_id == sa.bindparam("old_cut"))
    .with_for_update(key_share=True)
    .cte("held")
)
_finished = inbox.FINISH.where(sa.exists(_held.select())).returning(inbox.inbox.c.id).cte("finished")
_taken = sa.bindparam("taken", type_=sa.Integer)
_turn_waits_for = sa.bindparam("turn_waits_for", type_=sa.Text)
_saved = (
    sessions.update()
    .where(_row.id == _held.select().scalar_subquery())
    .where(sa.select(sa.func.count()).select_from(_finished).scalar_subquery() == _taken)
    .values({name: sa.bindparam(f"new_{name}") for name in _STATE})
    .values(
        pending=_row.pending - _taken,
        strikes=sa.case((sa.bindparam("progressed", type_=sa.Boolean), 0), else_=_row.strikes),
        stop_requested=_row.stop_requested & _turn_waits_for.is_not(None),
        due=sa.func.coalesce(_turn_waits_for, sa.case((_row.pending > _taken, "hygiene"))),
        leased_until=sa.case((sa.bindparam("keep", type_=sa.Boolean), sa.func.now() + leases.TERM)),
    )
    .returning(_row.id, _row.pending, _row.stop_requested, _row.due)
    .cte("saved")
)
_appended = transcript.appending(sa.exists(_saved.select())).cte("appended")
_replies = sa.func.unnest(sa.bindparam("replies", type_=ARRAY(outbox.c.reply.type)))
_posted = outbox.insert().from_select(["session_id", "reply"], sa.select(_saved.c.id, _replies)).cte("posted")
_commit = sa.select(_saved.c.pending, _saved.c.stop_requested, _saved.c.due).add_cte(_appended, _posted)


@dataclass(frozen=True, slots=True)
class News:
    """What others have done to a session since its holder last looked."""

    pending: int
    stop_requested: bool
    due: str | None


async def make(
    connection: Connection,
    old: Session,
    new: Session,
    letters: Sequence[int],
    entries: Sequence[Entry] = (),
    replies: Sequence[Reply] = (),
    *,
    keep: bool,
) -> News | None:
    """`None` means that the lease is lost: nothing was written, and nothing more may be."""
    values = {f"new_{name}": getattr(new, name) for name in _STATE} | {
        "session": old.id,
        "token": old.fence,
        "old_seq": old.last_seq,
        "old_cut": old.cut_id,
        "letters": list(letters),
        "taken": len(letters),
        "rows": transcript.as_json(old.id, entries),
        "replies": list(replies),
        "keep": keep,
        # Work that commits and then fails at the same place each time must still run out of strikes.
        "progressed": bool(letters) or new.last_seq != old.last_seq or _waits_for(new) != _waits_for(old) or not keep,
        "turn_waits_for": _waits_for(new),
    }
    return next((News(*row) for row in await connection.execute(_commit, values)), None)


def _waits_for(session: Session) -> str | None:
    return None if session.turn is None else "agent" if session.turn.checked else "hygiene"
