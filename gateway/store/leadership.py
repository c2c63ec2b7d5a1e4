"""The lock that one gateway holds for each bot. It lasts as long as the connection that took it."""

import hashlib

import sqlalchemy as sa

from gateway.store.database import Connection

_beat = sa.select(sa.true())


async def try_to_take(connection: Connection, name: str, silence: float) -> bool:
    """Postgres ends the connection, and so frees the lock, when it hears nothing for `silence` seconds."""
    key = int.from_bytes(hashlib.sha256(name.encode()).digest()[:8], signed=True)
    query = sa.select(
        sa.func.pg_try_advisory_lock(sa.cast(key, sa.BigInteger)),
        sa.func.set_config("idle_session_timeout", f"{round(silence * 1000)}ms", False),
    )
    return bool(await connection.scalar(query))


async def keep(connection: Connection) -> None:
    await connection.execute(_beat)
