"""What is waiting, counted over the whole instance."""

from dataclasses import dataclass

import sqlalchemy as sa
from pydantic import TypeAdapter

from gateway.store.database import Connection
from gateway.store.inbox import inbox
from gateway.store.outbox import outbox
from gateway.store.sessions import sessions


@dataclass(frozen=True, slots=True)
class Backlog:
    messages_waiting: int
    oldest_waiting_seconds: float | None
    oldest_waiting_session: int | None
    messages_set_aside: int
    turns_running: int
    replies_waiting: int
    replies_set_aside: int


def _count(table: sa.Table, *conditions: sa.ColumnElement[bool]) -> sa.ScalarSelect[int]:
    return sa.select(sa.func.count()).select_from(table).where(*conditions).scalar_subquery()


# The literal lets Postgres use the partial index, and so pass over every message that has been dealt with.
_open = (
    sa.select(inbox.c.session_id, inbox.c.state, inbox.c.received_at)
    .where(inbox.c.state != sa.literal_column("'done'"))
    .cte("open")
)
_waits = _open.c.state != "aside"
_oldest = sa.select().where(_waits).order_by(_open.c.received_at).limit(1)
_age = sa.extract("epoch", sa.func.now() - _open.c.received_at)
_backlog = sa.select(
    sa.func.count().filter(_waits).label("messages_waiting"),
    sa.func.max(_age).filter(_waits).label("oldest_waiting_seconds"),
    _oldest.add_columns(_open.c.session_id).correlate(None).scalar_subquery().label("oldest_waiting_session"),
    sa.func.count().filter(~_waits).label("messages_set_aside"),
    _count(sessions, sessions.c.due.is_not(None), sessions.c.turn.is_not(None)).label("turns_running"),
    _count(outbox, outbox.c.problem.is_(None)).label("replies_waiting"),
    _count(outbox, outbox.c.problem.is_not(None)).label("replies_set_aside"),
).select_from(_open)


async def count(connection: Connection) -> Backlog:
    return TypeAdapter(Backlog).validate_python((await connection.execute(_backlog)).one()._asdict())


async def ping(connection: Connection) -> bool:
    return bool(await connection.scalar(sa.select(sa.true())))
