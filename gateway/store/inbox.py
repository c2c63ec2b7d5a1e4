"""The inbox: every message that a platform handed over, once.

A row outlives its message, which is cleared when it has been dealt with, so that a redelivery is
still recognised.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import Literal

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import ARRAY, insert

from gateway.domain.message import Message
from gateway.store.database import Connection
from gateway.store.schema import Stored, Text, metadata, moment, owner, serial_id
from gateway.store.sessions import sessions

State = Literal["waiting", "instant", "done", "aside"]
"""waiting: for the lease holder. instant: a command that needs no lease. aside: it failed every time."""

inbox = sa.Table(
    "inbox",
    metadata,
    serial_id(),
    owner("session"),
    sa.Column("key", Text, nullable=False),
    sa.Column("state", Text, nullable=False),
    sa.Column("message", Stored(Message)),
    moment("received_at"),
    sa.UniqueConstraint("session_id", "key"),
    sa.Index("inbox_open_ix", "session_id", "id", postgresql_where=sa.text("state <> 'done'")),
)

# Spelt as a literal, so that a prepared statement can still use the partial index.
_OPEN = inbox.c.state != sa.literal_column("'done'")


@dataclass(frozen=True, slots=True)
class Letter:
    id: int
    session_id: int
    message: Message


_insert = (
    insert(inbox)
    .values({name: sa.bindparam(f"new_{name}") for name in ("session_id", "key", "state", "message")})
    .on_conflict_do_nothing()
    .returning(inbox.c.id, inbox.c.session_id)
)
_new = _insert.cte("new")
# Counting the row on its session takes that row's lock, so a holder who is letting go cannot miss it.
_insert_and_count = (
    sessions.update()
    .where(sessions.c.id == _new.c.session_id)
    .values(pending=sessions.c.pending + 1, due=sa.func.coalesce(sessions.c.due, "hygiene"))
    .returning(_new.c.id)
)
_letters = sa.select(inbox.c.id, inbox.c.session_id, inbox.c.message).where(_OPEN).order_by(inbox.c.id)
_waiting = _letters.where(inbox.c.session_id == sa.bindparam("session"), inbox.c.state == "waiting").limit(
    sa.bindparam("most")
)
FINISH = (
    inbox.update()
    .where(inbox.c.id == sa.any_(sa.bindparam("letters", type_=ARRAY(sa.BigInteger))), _OPEN)
    .values(state="done", message=None)
)


async def add(connection: Connection, session_id: int, key: str, message: Message, state: State) -> int | None:
    """Store a message and return its row, or `None` if `key` has been seen in this session."""
    row = {
        "new_session_id": session_id,
        "new_key": key,
        "new_state": state,
        "new_message": None if state == "done" else message,
    }
    added: int | None = await connection.scalar(_insert_and_count if state == "waiting" else _insert, row)
    return added


async def waiting(connection: Connection, session_id: int, most: int) -> Sequence[Letter]:
    return [Letter(*row) for row in await connection.execute(_waiting, {"session": session_id, "most": most})]


async def instant(connection: Connection, letter_id: int) -> Letter | None:
    found = await connection.execute(_letters.where(inbox.c.id == letter_id, inbox.c.state == "instant"))
    return next((Letter(*row) for row in found), None)


async def overdue_instants(connection: Connection, age: timedelta) -> Sequence[int]:
    old = inbox.c.received_at < sa.func.now() - age
    return (await connection.scalars(sa.select(inbox.c.id).where(_OPEN, inbox.c.state == "instant", old))).all()


async def finish(connection: Connection, letter_ids: Sequence[int]) -> bool:
    """Mark rows as dealt with. False if somebody else already had."""
    return (await connection.execute(FINISH, {"letters": list(letter_ids)})).rowcount == len(letter_ids)
