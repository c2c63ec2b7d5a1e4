"""The transcript: every entry of every session, appended and never reordered."""

from collections.abc import Sequence

import sqlalchemy as sa
from pydantic_core import to_json
from sqlalchemy.dialects.postgresql import ARRAY, JSON

from gateway.domain.entry import Entry
from gateway.domain.text import storable
from gateway.store.database import Connection
from gateway.store.schema import Instant, Stored, Text, metadata, owner

_ENTRY = Stored(Entry)

entries = sa.Table(
    "entries",
    metadata,
    owner("session", primary_key=True),
    sa.Column("seq", sa.Integer, primary_key=True),
    sa.Column("entry", _ENTRY, nullable=False),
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
_new = sa.func.json_populate_recordset(
    sa.literal_column("NULL::entries"), sa.cast(sa.bindparam("rows", type_=sa.Text), JSON)
)

BATCH = 1000
"""Entries in one statement. Postgres ends a transaction that is silent for as long as a huge one takes to build."""


def appending(*conditions: sa.ColumnElement[bool]) -> sa.Insert:
    """The statement that adds `rows`, as `as_json` gives them."""
    rows = _new.table_valued(*entries.c.keys())
    return entries.insert().from_select(entries.c.keys(), sa.select(rows).where(*conditions))


_append = appending()
_rewrite = entries.update().where(
    entries.c.session_id == sa.bindparam("session"), entries.c.seq == sa.bindparam("this")
)


def _row_of(session_id: int, entry: Entry) -> dict[str, object]:
    return {
        "session_id": session_id,
        "seq": entry.seq,
        "entry": entry,
        "role": entry.role,
        "at": entry.at,
        "author": storable(entry.author),
        "author_id": storable(entry.author_id),
        "message_id": storable(entry.message_id),
        "tokens": entry.tokens,
        "turn": entry.turn,
        "sources": list(entry.sources),
    }


def as_json(session_id: int, new: Sequence[Entry]) -> str:
    return to_json([_row_of(session_id, entry) | {"entry": _ENTRY.dump(entry)} for entry in new]).decode()


async def append(connection: Connection, session_id: int, new: Sequence[Entry]) -> None:
    for start in range(0, len(new), BATCH):
        await connection.execute(_append, {"rows": as_json(session_id, new[start : start + BATCH])})


async def between(connection: Connection, session_id: int, first: int, last: int) -> Sequence[Entry]:
    return (await connection.scalars(_between, {"session": session_id, "first": first, "last": last})).all()


async def picked(connection: Connection, session_id: int, seqs: Sequence[int]) -> Sequence[Entry]:
    return (await connection.scalars(_picked, {"session": session_id, "seqs": list(seqs)})).all()


async def rewrite(connection: Connection, session_id: int, entry: Entry) -> None:
    """For erasure, and for the rider of a request that the model has not seen yet."""
    await connection.execute(_rewrite, _row_of(session_id, entry) | {"session": session_id, "this": entry.seq})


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
