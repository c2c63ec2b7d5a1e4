"""The outbox: replies that are committed and not yet delivered."""

import sqlalchemy as sa

from gateway.domain.reply import Reply
from gateway.store.database import Connection
from gateway.store.schema import Stored, counter, metadata, moment, owner, serial_id

outbox = sa.Table(
    "outbox",
    metadata,
    serial_id(),
    owner("session"),
    sa.Column("reply", Stored(Reply), nullable=False),
    counter("parts_sent"),
    moment("created_at"),
)

_insert = outbox.insert()


async def add(connection: Connection, session_id: int, reply: Reply) -> None:
    await connection.execute(_insert, {"session_id": session_id, "reply": reply})
