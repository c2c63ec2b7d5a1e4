"""The outbox: replies that are committed and not yet delivered."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import sqlalchemy as sa
from pydantic import TypeAdapter
from sqlalchemy.dialects.postgresql import ARRAY, distinct_on

from gateway.domain.chat import Address
from gateway.domain.platform import Platform
from gateway.domain.reply import Reply
from gateway.store.chats import chats
from gateway.store.database import Connection
from gateway.store.moves import moves
from gateway.store.schema import Stored, Text, counter, metadata, moment, owner, serial_id
from gateway.store.sessions import sessions

outbox = sa.Table(
    "outbox",
    metadata,
    serial_id(),
    owner("session"),
    sa.Column("reply", Stored(Reply), nullable=False),
    counter("parts_sent"),
    moment("created_at"),
    # Why it was set aside. Such a row is never sent.
    sa.Column("problem", Text),
    sa.Index("outbox_open_ix", "session_id", "id", postgresql_where=sa.text("problem IS NULL")),
)

_REPLY = TypeAdapter(Reply)


@dataclass(frozen=True, slots=True)
class Parcel:
    """The oldest reply that a session has yet to deliver."""

    id: int
    session_id: int
    address: Address
    parts_sent: int
    stored: str

    def open(self) -> Reply:
        """Parsed on demand, so that an unreadable row fails alone."""
        return _REPLY.validate_json(self.stored)


_insert = outbox.insert()
_open = (
    sa.select(
        outbox.c.id,
        outbox.c.session_id,
        chats.c.platform,
        sa.func.coalesce(moves.c.new, chats.c.external_id),
        sessions.c.thread,
        chats.c.shared,
        outbox.c.parts_sent,
        sa.type_coerce(outbox.c.reply, sa.Text),
    )
    .select_from(
        outbox.join(sessions)
        .join(chats)
        .outerjoin(moves, (moves.c.platform == chats.c.platform) & (moves.c.old == chats.c.external_id))
    )
    .where(outbox.c.problem.is_(None))
    .order_by(outbox.c.session_id, outbox.c.id)
)
_heads = _open.ext(distinct_on(outbox.c.session_id)).where(
    chats.c.platform == sa.bindparam("platform"),
    outbox.c.session_id != sa.all_(sa.bindparam("busy", type_=ARRAY(sa.BigInteger))),
)
_heads_in_chat = _heads.where(chats.c.external_id == sa.bindparam("chat"))
_head = _open.where(outbox.c.session_id == sa.bindparam("session")).limit(1)
_this = outbox.c.id == sa.bindparam("parcel")
_delete_and_next = _head.where(~_this).add_cte(outbox.delete().where(_this).cte("sent"))
_advance = outbox.update().where(_this).values(parts_sent=sa.func.greatest(outbox.c.parts_sent, sa.bindparam("sent")))


async def _parcels(connection: Connection, query: sa.Executable, **values: object) -> Sequence[Parcel]:
    return [
        Parcel(row_id, session_id, Address(platform, chat, thread, shared), sent, stored)
        for row_id, session_id, platform, chat, thread, shared, sent, stored in await connection.execute(query, values)
    ]


async def add(connection: Connection, session_id: int, reply: Reply) -> None:
    await connection.execute(_insert, {"session_id": session_id, "reply": reply})


async def heads(
    connection: Connection, platform: Platform, chat: str | None, busy: Collection[int]
) -> Sequence[Parcel]:
    """The next reply of each session of a platform, or of one of its chats, except the sessions in `busy`."""
    query = _heads if chat is None else _heads_in_chat
    return await _parcels(connection, query, platform=platform, chat=chat, busy=list(busy))


async def head(connection: Connection, session_id: int) -> Parcel | None:
    return next(iter(await _parcels(connection, _head, session=session_id)), None)


async def advance(connection: Connection, parcel: Parcel, parts_sent: int) -> bool:
    """Record progress. False if the reply was erased meanwhile."""
    return (await connection.execute(_advance, {"parcel": parcel.id, "sent": parts_sent})).rowcount > 0


async def delivered(connection: Connection, parcel: Parcel) -> Parcel | None:
    """Delete a reply, and return its session's next."""
    following = await _parcels(connection, _delete_and_next, parcel=parcel.id, session=parcel.session_id)
    return next(iter(following), None)


async def set_aside(connection: Connection, parcel: Parcel, problem: str) -> bool:
    """Give up on a reply. False if it was erased or set aside meanwhile.

    Only the cause is kept. A turn's words are in the transcript, where erasing reaches them.
    """
    still_open = outbox.update().where(outbox.c.id == parcel.id, outbox.c.problem.is_(None))
    return (await connection.execute(still_open.values(problem=problem, reply=Reply("")))).rowcount > 0
