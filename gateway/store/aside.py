"""What was set aside: messages that failed every time, and replies that could not be delivered."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import ARRAY

from gateway.domain.message import Message
from gateway.domain.session import Session
from gateway.store.chats import chats
from gateway.store.database import Connection
from gateway.store.inbox import inbox
from gateway.store.outbox import outbox
from gateway.store.sessions import COLUMNS, from_row, sessions


@dataclass(frozen=True, slots=True)
class Unanswered:
    id: int
    session: Session
    at: datetime
    message: Message


@dataclass(frozen=True, slots=True)
class Undelivered:
    id: int
    session: Session
    at: datetime
    problem: str


_messages = (
    sa.select(*COLUMNS, inbox.c.id.label("row"), inbox.c.received_at, inbox.c.message)
    .select_from(inbox.join(sessions).join(chats))
    # The first condition is the partial index's own.
    .where(inbox.c.state != sa.literal_column("'done'"), inbox.c.state == "aside")
    .order_by(inbox.c.id)
)
_replies = (
    sa.select(*COLUMNS, outbox.c.id.label("row"), outbox.c.created_at, outbox.c.problem)
    .select_from(outbox.join(sessions).join(chats))
    .where(outbox.c.problem.is_not(None))
    .order_by(outbox.c.id)
)


async def messages(connection: Connection) -> Sequence[Unanswered]:
    found = (await connection.execute(_messages)).mappings()
    return [Unanswered(row["row"], from_row(row), row["received_at"], row["message"]) for row in found]


async def replies(connection: Connection) -> Sequence[Undelivered]:
    found = (await connection.execute(_replies)).mappings()
    return [Undelivered(row["row"], from_row(row), row["created_at"], row["problem"]) for row in found]


async def drop_replies(connection: Connection, reply_ids: Collection[int]) -> None:
    among = outbox.c.id == sa.any_(sa.literal(list(reply_ids), ARRAY(sa.BigInteger)))
    await connection.execute(outbox.delete().where(among, outbox.c.problem.is_not(None)))


async def drop_every_reply(connection: Connection, session_id: int) -> None:
    """Those that still wait to be sent, too."""
    await connection.execute(outbox.delete().where(outbox.c.session_id == session_id))
