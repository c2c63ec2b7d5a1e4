"""Sessions: finding and reading them. Changing one takes its lease; see `leases`."""

from collections.abc import Sequence

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import insert

from gateway.domain.chat import Address, Chat
from gateway.domain.session import Measure, Session, Turn
from gateway.store import chats as chat_store
from gateway.store.chats import chats
from gateway.store.database import Connection
from gateway.store.schema import Instant, Stored, Text, counter, flag, metadata, moment, owner, serial_id

sessions = sa.Table(
    "sessions",
    metadata,
    serial_id(),
    owner("chat"),
    sa.Column("thread", Text, nullable=False),
    counter("start_seq", 1),
    moment("started_at"),
    counter("last_seq"),
    counter("cut_id"),
    counter("revision"),
    counter("tokens"),
    sa.Column("said_tokens", sa.BigInteger, nullable=False, server_default="0"),
    sa.Column("turn", Stored(Turn)),
    sa.Column("measure", Stored(Measure)),
    counter("pending"),
    flag("stop_requested"),
    sa.Column("fence", sa.BigInteger, nullable=False, server_default="0"),
    counter("strikes"),
    sa.Column("leased_until", Instant),
    # The queue that owes this session a look, if any. The sweeper reads nothing else.
    sa.Column("due", Text),
    sa.UniqueConstraint("chat_id", "thread"),
    sa.Index(None, "due", postgresql_where=sa.text("due IS NOT NULL")),
)

COLUMNS = (
    sessions,
    chats.c.platform,
    chats.c.external_id,
    chats.c.shared,
    chats.c.title,
    chats.c.preferences,
)

_joined = sa.select(*COLUMNS).join_from(sessions, chats)
_by_id = _joined.where(sessions.c.id == sa.bindparam("id"))
_by_address = _joined.where(
    chats.c.platform == sa.bindparam("platform"),
    chats.c.external_id == sa.bindparam("chat"),
    sessions.c.thread == sa.bindparam("thread"),
)


def from_row(row: sa.RowMapping) -> Session:
    return Session(
        id=row["id"],
        address=Address(row["platform"], row["external_id"], row["thread"], row["shared"]),
        chat=Chat(row["chat_id"], row["title"], row["preferences"]),
        start_seq=row["start_seq"],
        started_at=row["started_at"],
        last_seq=row["last_seq"],
        cut_id=row["cut_id"],
        revision=row["revision"],
        tokens=row["tokens"],
        said_tokens=row["said_tokens"],
        turn=row["turn"],
        measure=row["measure"],
        pending=row["pending"],
        stop_requested=row["stop_requested"],
        fence=row["fence"],
        strikes=row["strikes"],
    )


async def get(connection: Connection, session_id: int) -> Session | None:
    row = (await connection.execute(_by_id, {"id": session_id})).mappings().first()
    return None if row is None else from_row(row)


async def find(connection: Connection, address: Address) -> Session | None:
    key = {"platform": address.platform, "chat": address.chat, "thread": address.thread}
    row = (await connection.execute(_by_address, key)).mappings().first()
    return None if row is None else from_row(row)


async def ensure(connection: Connection, address: Address, title: str = "") -> Session:
    """The session at an address, made if this is its first message."""
    while (session := await find(connection, address)) is None:
        chat = await chat_store.ensure(connection, address, title)
        await connection.execute(
            insert(sessions).values(chat_id=chat.id, thread=address.thread).on_conflict_do_nothing()
        )
    return session


async def request_stop(connection: Connection, session_id: int) -> bool:
    """Raise the stop flag, if a turn is running. The lease holder lowers it as the turn ends."""
    running = sessions.update().where(sessions.c.id == session_id, sessions.c.turn.is_not(None))
    return (await connection.execute(running.values(stop_requested=True))).rowcount > 0


async def of_chat(connection: Connection, chat_id: int) -> Sequence[Session]:
    found = await connection.execute(_joined.where(sessions.c.chat_id == chat_id))
    return [from_row(row) for row in found.mappings()]
