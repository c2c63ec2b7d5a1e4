"""Questions that wait for a button: an admin's leave for a tool call, or a user's for an erasure."""

import secrets
from datetime import timedelta

import sqlalchemy as sa

from gateway.store.database import Connection
from gateway.store.schema import Instant, Text, metadata, owner

approvals = sa.Table(
    "approvals",
    metadata,
    sa.Column("token", Text, primary_key=True),
    owner("session"),
    # The one user who may answer. Empty where any admin may.
    sa.Column("only", Text, nullable=False),
    sa.Column("granted", sa.Boolean),
    sa.Column("expires_at", Instant, nullable=False),
)

_verdict = sa.select(approvals.c.granted).where(approvals.c.token == sa.bindparam("token"))


async def ask(connection: Connection, session_id: int, patience: timedelta, only: str = "") -> str:
    """Open a question and return its token. Those that a crash left behind are cleared on the way."""
    await connection.execute(approvals.delete().where(approvals.c.expires_at < sa.func.now() - patience))
    token = secrets.token_hex(8)
    await connection.execute(
        approvals.insert().values(token=token, session_id=session_id, only=only, expires_at=sa.func.now() + patience)
    )
    return token


def _open(session_id: int, token: str, only: str) -> sa.ColumnElement[bool]:
    row = approvals.c
    asked = (row.token == token) & (row.session_id == session_id) & (row.only == only)
    return asked & row.granted.is_(None) & (row.expires_at > sa.func.now())


async def is_open_to(connection: Connection, session_id: int, token: str, user: str) -> bool:
    return bool(await connection.scalar(sa.select(sa.exists().where(_open(session_id, token, user)))))


async def answer(connection: Connection, session_id: int, token: str, granted: bool) -> bool:
    """Record the first answer to a question of this session. False if no such question is open."""
    still_open = approvals.update().where(_open(session_id, token, ""))
    return (await connection.execute(still_open.values(granted=granted))).rowcount > 0


async def is_answered(connection: Connection, token: str) -> bool:
    return await connection.scalar(_verdict, {"token": token}) is not None


async def close(connection: Connection, token: str) -> bool | None:
    """End a question and return its answer, if it had one."""
    granted: bool | None = await connection.scalar(
        approvals.delete().where(approvals.c.token == token).returning(approvals.c.granted)
    )
    return granted
