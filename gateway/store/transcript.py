"""The transcript: every entry of every session, appended and never reordered."""

from collections.abc import Sequence

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import ARRAY

from gateway.domain.entry import Entry
from gateway.store.database import Connection
from gateway.store.schema import Instant, Stored, Text, metadata, owner

entries = sa.Table(
    "entries",
    metadata,
    owner("session", primary_key=True),
    sa.Column("seq", sa.Integer, primary_key=True),
    sa.Column("entry", Stored(Entry), nullable=False),
    # Copies of the fields that queries go by.
    sa.Column("role", Text, nullable=False),
    sa.Column("at", Instant, nullable=False),
    sa.Column("author", Text, nullable=False),
    sa.Column("author_id", Text, nullable=False),
    sa.Column("message_id", Text, nullable=False),
    sa.Column("tokens", sa.Integer, nullable=False),
    sa.Column("turn", sa.Integer, nullable=False),
    sa.Column("sources", ARRAY(sa.Integer), nullable=False),
    sa.Index(None, "session_id", "message_id"),
)

_in_session = sa.select(entries.c.entry).where(entries.c.session_id == sa.bindparam("session"))
_between = _in_session.where(entries.c.seq.between(sa.bindparam("first"), sa.bindparam("last"))).order_by(entries.c.seq)
_picked = _in_session.where(entries.c.seq == sa.any_(sa.bindparam("seqs", type_=ARRAY(sa.Integer)))).order_by(
    entries.c.seq
)
_insert = entries.insert()
_BATCH = 1000


def row_of(session_id: int, entry: Entry) -> dict[str, object]:
    return {
        "session_id": session_id,
        "seq": entry.seq,
        "entry": entry,
        "role": entry.role,
        "at": entry.at,
        "author": entry.author,
        "author_id": entry.author_id,
        "message_id": entry.message_id,
        "tokens": entry.tokens,
        "turn": entry.turn,
        "sources": list(entry.sources),
    }


async def append(connection: Connection, session_id: int, new: Sequence[Entry]) -> None:
    """In batches: Postgres ends a transaction that is silent for as long as a huge statement takes to build."""
    for start in range(0, len(new), _BATCH):
        await connection.execute(_insert, [row_of(session_id, entry) for entry in new[start : start + _BATCH]])


async def between(connection: Connection, session_id: int, first: int, last: int) -> Sequence[Entry]:
    return (await connection.scalars(_between, {"session": session_id, "first": first, "last": last})).all()


async def picked(connection: Connection, session_id: int, seqs: Sequence[int]) -> Sequence[Entry]:
    return (await connection.scalars(_picked, {"session": session_id, "seqs": list(seqs)})).all()


async def rewrite(connection: Connection, session_id: int, entry: Entry) -> None:
    """For erasure, and for the rider of a request that the model has not seen yet."""
    this = (entries.c.session_id == session_id) & (entries.c.seq == entry.seq)
    await connection.execute(entries.update().where(this).values(row_of(session_id, entry)))


async def of_messages(connection: Connection, session_id: int, message_ids: Sequence[str]) -> dict[str, int]:
    """The first entry that each of these platform messages became."""
    query = (
        sa.select(entries.c.message_id, sa.func.min(entries.c.seq).label("seq"))
        .where(entries.c.session_id == session_id, entries.c.message_id.in_(message_ids))
        .group_by(entries.c.message_id)
    )
    return {row.message_id: row.seq for row in await connection.execute(query)}


async def last_turn(connection: Connection, session_id: int, since: int) -> Sequence[Entry]:
    here = entries.c.session_id == session_id
    newest = sa.select(entries.c.turn).where(here, entries.c.turn >= since).order_by(entries.c.seq.desc()).limit(1)
    turn = await connection.scalar(newest)
    if turn is None:
        return []
    query = sa.select(entries.c.entry).where(here, entries.c.seq >= turn, entries.c.turn == turn)
    return (await connection.scalars(query.order_by(entries.c.seq))).all()
