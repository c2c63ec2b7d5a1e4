"""Pins: words that stay in the prompt until they are withdrawn."""

from collections.abc import Sequence

import sqlalchemy as sa

from gateway.domain.summary import Pin
from gateway.store.database import Connection
from gateway.store.schema import Text, counter, flag, metadata, owner, serial_id

pins = sa.Table(
    "pins",
    metadata,
    serial_id(),
    owner("session"),
    sa.Column("text", Text, nullable=False),
    sa.Column("author_id", Text, nullable=False),
    sa.Column("author", Text, nullable=False),
    flag("personal"),
    counter("source"),
    # The row stays, so that a summariser which meets the same words later does not pin them again.
    flag("withdrawn"),
    sa.Index(None, "session_id"),
)

_row = pins.c
IN_FORCE = (
    sa.select(_row.text, _row.author_id, _row.author, _row.personal, _row.source, _row.id)
    .where(_row.session_id == sa.bindparam("session"), ~_row.withdrawn)
    .order_by(_row.id)
)


async def in_force(connection: Connection, session_id: int) -> Sequence[Pin]:
    return [Pin(*row) for row in await connection.execute(IN_FORCE, {"session": session_id})]


async def lock(transaction: Connection, session_id: int) -> None:
    """Keep others from pinning in this session until the transaction ends, so that its limits hold."""
    await transaction.execute(sa.select(sa.func.pg_advisory_xact_lock(sa.func.hashtextextended("pins", session_id))))


async def add(connection: Connection, session_id: int, pin: Pin) -> None:
    values = {"text": pin.text, "author_id": pin.author_id, "author": pin.author, "personal": pin.personal}
    await connection.execute(pins.insert().values(session_id=session_id, source=pin.source, **values))


async def ever_pinned(connection: Connection, session_id: int, text: str, source: int) -> bool:
    same = (_row.text == text) | (_row.source == source)
    return bool(await connection.scalar(sa.select(sa.exists().where(_row.session_id == session_id, same))))


async def withdraw(connection: Connection, session_id: int, pin_id: int) -> None:
    await connection.execute(
        pins.update().where(_row.session_id == session_id, _row.id == pin_id).values(withdrawn=True)
    )


async def clear(connection: Connection, session_id: int) -> None:
    await connection.execute(pins.delete().where(_row.session_id == session_id))
