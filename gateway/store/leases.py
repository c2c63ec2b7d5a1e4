"""Leases: one writer for each session, and a fencing token that refuses any earlier one."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import timedelta
from typing import Literal

import sqlalchemy as sa

from gateway.domain.session import Session
from gateway.store.chats import chats
from gateway.store.database import Connection
from gateway.store.sessions import COLUMNS, from_row, sessions

TERM = timedelta(seconds=7)
"""How long a lease outlives its last renewal, and so how soon work resumes after a worker's death."""

DANGEROUS_FROM = 5
"""Strikes from which a session may be what kills its workers. A process runs one such at a time, and taking
its lease is no longer a strike, so that those that merely died beside it collect no more."""

_row = sessions.c
_free = _row.leased_until.is_(None) | (_row.leased_until < sa.func.now())
HELD = (_row.id == sa.bindparam("session"), _row.fence == sa.bindparam("token"), _row.leased_until.is_not(None))
_struck = sa.case((_row.strikes < DANGEROUS_FROM, _row.strikes + 1), else_=_row.strikes)

_take = (
    sessions.update()
    .where(_row.id == sa.bindparam("session"), _row.due == sa.bindparam("queue"), _free, chats.c.id == _row.chat_id)
    .values(fence=_row.fence + 1, strikes=_struck, leased_until=sa.func.now() + TERM)
    .returning(*COLUMNS)
)


async def take(connection: Connection, session_id: int, queue: str) -> Session | None:
    """Lease a session, if it waits for this queue and nobody holds it."""
    row = (await connection.execute(_take, {"session": session_id, "queue": queue})).mappings().first()
    return None if row is None else from_row(row)


async def renew(connection: Connection, fences: Sequence[tuple[int, int]]) -> dict[tuple[int, int], bool]:
    """Extend these leases, each a session and its token. Returns the stop flag of each that is still held."""
    mine = sa.tuple_(_row.id, _row.fence).in_(fences) & _row.leased_until.is_not(None)
    # A row that is locked is being committed, which renews it. Waiting for it would hold up the rest.
    idle = sa.select(_row.id).where(mine).with_for_update(key_share=True, skip_locked=True)
    extend = sessions.update().where(_row.id.in_(idle)).values(leased_until=sa.func.now() + TERM).cte("extend")
    held = await connection.execute(sa.select(_row.id, _row.fence, _row.stop_requested).where(mine).add_cte(extend))
    return {(session_id, fence): stop for session_id, fence, stop in held}


Ending = Literal["interrupted", "failed", "postponed"]

_rest = sa.func.now() + timedelta(seconds=1)
_DROPS = {
    "interrupted": sessions.update().where(*HELD).values(leased_until=None, strikes=0),
    "failed": sessions.update().where(*HELD).values(leased_until=_rest, strikes=_row.strikes + 1),
    "postponed": sessions.update().where(*HELD).values(leased_until=_rest),
}


async def drop(connection: Connection, session: Session, ending: Ending) -> None:
    """Let go without a commit. The attempt was one strike, which is all that a holder's death leaves."""
    await connection.execute(_DROPS[ending], {"session": session.id, "token": session.fence})


async def strike(connection: Connection, session: Session) -> Session:
    """Count an attempt at a dangerous session, before it is made."""
    struck = sessions.update().where(*HELD).values(strikes=session.strikes + 1)
    await connection.execute(struck, {"session": session.id, "token": session.fence})
    return replace(session, strikes=session.strikes + 1)


async def pardon(connection: Connection, session_ids: Sequence[int]) -> None:
    """Take back one strike from each."""
    struck = sessions.update().where(_row.id.in_(session_ids), _row.strikes > 0)
    await connection.execute(struck.values(strikes=_row.strikes - 1))


async def unattended(connection: Connection) -> Sequence[tuple[int, str, bool]]:
    """Each session that waits for a queue and has no holder, with that queue, and whether its lease ran out."""
    query = sa.select(_row.id, _row.due, _row.leased_until.is_not(None)).where(_row.due.is_not(None), _free)
    return [(session_id, queue, lapsed) for session_id, queue, lapsed in await connection.execute(query)]
