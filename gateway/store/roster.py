"""Sessions as an operator sees them: listed a page at a time, called up for a lease, and thrown away."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Literal

import sqlalchemy as sa

from gateway.domain.cut import COMPACTIONS
from gateway.domain.entry import Entry
from gateway.domain.platform import Platform
from gateway.domain.session import Session
from gateway.store.chats import chats
from gateway.store.cuts import cuts
from gateway.store.database import Connection
from gateway.store.sessions import COLUMNS, from_row, sessions
from gateway.store.transcript import entries

Order = Literal["active", "newest", "largest", "fullest"]


@dataclass(frozen=True, slots=True)
class Search:
    platform: Platform | None = None
    words: str = ""
    """Part of the chat's title or id, in any letter case."""
    order: Order = "active"


@dataclass(frozen=True, slots=True)
class Listed:
    session: Session
    active_at: datetime
    """When its last message was said."""
    compactions: int


_its_entries = entries.c.session_id == sessions.c.id
_last_said = sa.select(entries.c.at).where(_its_entries).order_by(entries.c.seq.desc()).limit(1).scalar_subquery()
_active_at = sa.func.coalesce(_last_said, sessions.c.started_at)
# An erased session keeps its row, by which the inbox knows a message that is delivered again.
_holds_something = sa.exists().where(_its_entries) | (sessions.c.pending > 0)
_compactions = sa.select(sa.func.count()).where(cuts.c.session_id == sessions.c.id, cuts.c.reason.in_(COMPACTIONS))
_listed = sa.select(*COLUMNS, _active_at.label("active_at"), _compactions.label("compactions")).join_from(
    sessions, chats
)
_ORDERS = {
    "active": _active_at.desc(),
    "newest": sessions.c.id.desc(),
    "largest": sessions.c.said_tokens.desc(),
    "fullest": sessions.c.tokens.desc(),
}


def _matching(search: Search) -> sa.Select[int]:
    ids = sa.select(sessions.c.id).where(_holds_something)
    if search.platform or search.words:
        ids = ids.join_from(sessions, chats)
    if search.platform:
        ids = ids.where(chats.c.platform == search.platform)
    if search.words:
        columns = chats.c.title, chats.c.external_id
        ids = ids.where(sa.or_(*(column.icontains(search.words, autoescape=True) for column in columns)))
    return ids


def _from_row(row: sa.RowMapping) -> Listed:
    return Listed(from_row(row), row["active_at"], row["compactions"])


async def count(connection: Connection, search: Search) -> int:
    return await connection.scalar(sa.select(sa.func.count()).select_from(_matching(search).subquery())) or 0


async def page(connection: Connection, search: Search, skip: int, most: int) -> Sequence[Listed]:
    order = _ORDERS[search.order], sessions.c.id.desc()
    ids = (await connection.scalars(_matching(search).order_by(*order).offset(skip).limit(most))).all()
    found = await connection.execute(_listed.where(sessions.c.id.in_(ids)).order_by(*order))
    return [_from_row(row) for row in found.mappings()]


async def one(connection: Connection, session_id: int) -> Listed | None:
    """`None` if it holds nothing."""
    found = await connection.execute(_listed.where(sessions.c.id == session_id, _holds_something))
    return next(map(_from_row, found.mappings()), None)


async def stored_messages(connection: Connection, session_id: int, first: int = 0) -> int:
    query = sa.select(sa.func.count()).where(entries.c.session_id == session_id, entries.c.seq >= first)
    return await connection.scalar(query) or 0


async def last_messages(connection: Connection, session: Session, most: int) -> Sequence[Entry]:
    query = sa.select(entries.c.entry).where(entries.c.session_id == session.id, entries.c.seq >= session.start_seq)
    return (await connection.scalars(query.order_by(entries.c.seq.desc()).limit(most))).all()[::-1]


async def call_up(connection: Connection, session_id: int) -> Literal["hygiene", "agent"] | None:
    """Make a session wait for a queue, as it must to be leased, and say which. `None` if it is gone.

    A worker that gets there first finds nothing to do.
    """
    due = sessions.update().where(sessions.c.id == session_id).values(due=sa.func.coalesce(sessions.c.due, "hygiene"))
    queue = await connection.scalar(due.returning(sessions.c.due))
    return None if queue is None else "agent" if queue == "agent" else "hygiene"


async def remove_chat(connection: Connection, chat_id: int) -> None:
    """With its sessions and all that they own. Only for a chat that no platform delivers to."""
    await connection.execute(chats.delete().where(chats.c.id == chat_id))


async def remove_abandoned(connection: Connection, platform: Platform, prefix: str, age: timedelta) -> None:
    """`remove_chat` for those whose id starts so, and that nobody has held for this long."""
    last_held = sa.func.coalesce(sessions.c.leased_until, sessions.c.started_at)
    abandoned = sa.exists().where(sessions.c.chat_id == chats.c.id, last_held < sa.func.now() - age)
    theirs = (chats.c.platform == platform) & chats.c.external_id.startswith(prefix, autoescape=True)
    await connection.execute(chats.delete().where(theirs, abandoned))
