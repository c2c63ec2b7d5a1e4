"""Sketches: the previews that stand in a chat as real messages, on record so that none outlives a crash."""

from collections.abc import Sequence
from dataclasses import dataclass

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import insert

from gateway.domain.chat import Address
from gateway.domain.platform import Platform
from gateway.store.database import Connection
from gateway.store.outbox import Parcel, outbox
from gateway.store.schema import Stored, Text, flag, metadata, owner
from gateway.store.sessions import sessions

sketches = sa.Table(
    "sketches",
    metadata,
    owner("session", primary_key=True),
    sa.Column("message_id", Text, primary_key=True),
    sa.Column("platform", Text, nullable=False),
    # Its own, since a chat that moves numbers its messages anew.
    sa.Column("address", Stored(Address), nullable=False),
    # A later leader is going to delete it, so it can no longer become a reply.
    flag("abandoned"),
)


@dataclass(frozen=True, slots=True)
class Sketch:
    session_id: int
    address: Address
    message_id: str


_row = sketches.c
_this = (_row.session_id == sa.bindparam("session")) & (_row.message_id == sa.bindparam("message"))
_add = insert(sketches).from_select(
    ["session_id", "message_id", "platform", "address"],
    sa.select(
        sessions.c.id,
        sa.bindparam("message", type_=Text),
        sa.bindparam("where", type_=Text),
        sa.bindparam("place", type_=Stored(Address)),
    ).where(sessions.c.id == sa.bindparam("session")),
)
_remove = sketches.delete().where(_this)
_spent = _remove.where(~_row.abandoned).returning(_row.message_id).cte("spent")
_promote = (
    outbox.update()
    .where(outbox.c.id == sa.bindparam("parcel"), sa.exists(_spent.select()))
    .values(parts_sent=sa.func.greatest(outbox.c.parts_sent, 1))
)


async def add(connection: Connection, sketch: Sketch) -> None:
    place = {"where": sketch.address.platform, "place": sketch.address}
    row = {"session": sketch.session_id, "message": sketch.message_id, **place}
    await connection.execute(_add.on_conflict_do_nothing(), row)


async def remove(connection: Connection, sketch: Sketch) -> None:
    await connection.execute(_remove, {"session": sketch.session_id, "message": sketch.message_id})


async def promote(connection: Connection, parcel: Parcel, message_id: str) -> bool:
    """Count a sketch as its reply's first part. False if it was abandoned, or this has been done."""
    row = {"session": parcel.session_id, "message": message_id, "parcel": parcel.id}
    return (await connection.execute(_promote, row)).rowcount > 0


async def abandon_all(connection: Connection, platform: Platform) -> Sequence[Sketch]:
    every = sketches.update().where(_row.platform == platform).values(abandoned=True)
    return [
        Sketch(*row)
        for row in await connection.execute(every.returning(_row.session_id, _row.address, _row.message_id))
    ]
