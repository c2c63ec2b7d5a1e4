"""Connections to Postgres."""

from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from typing import Self

import psycopg
from psycopg.conninfo import make_conninfo
from sqlalchemy import exc
from sqlalchemy.ext.asyncio import AsyncConnection, AsyncEngine, create_async_engine

Connection = AsyncConnection

DATABASE_DOWN = (exc.OperationalError, exc.InterfaceError, exc.TimeoutError, psycopg.OperationalError)
"""Postgres is away or full. The same work can succeed later."""

POOL_SIZE = 6

# A peer that vanishes without a word must not hold a lock or a task for TCP's two hours.
_PATIENCE = "connect_timeout=10 keepalives_idle=5 keepalives_interval=2 keepalives_count=3 tcp_user_timeout=15000"
# A process that freezes inside a transaction must not keep its session's row locked.
_SETUP = "SET idle_in_transaction_session_timeout = '10s'; SET jit = off; SET TIME ZONE 'UTC'"


class Database:
    def __init__(self, url: str, engine: AsyncEngine) -> None:
        self.url = url
        self._engine = engine

    @classmethod
    @asynccontextmanager
    async def open(cls, url: str) -> AsyncIterator[Self]:
        """`url` is anything that libpq takes."""
        conninfo = f"{_PATIENCE} {make_conninfo(url, application_name='pith')}"

        async def connect() -> psycopg.AsyncConnection:
            connection = await psycopg.AsyncConnection.connect(conninfo, autocommit=True)
            await connection.execute(_SETUP)
            return connection

        engine = create_async_engine(
            "postgresql+psycopg://",
            async_creator=connect,
            isolation_level="AUTOCOMMIT",
            pool_size=POOL_SIZE,
            max_overflow=0,
            pool_use_lifo=True,
            hide_parameters=True,
        )
        try:
            yield cls(url, engine)
        finally:
            await engine.dispose()

    def connect(self) -> AbstractAsyncContextManager[Connection]:
        """A connection on which each statement commits by itself. Never ask for a second while holding it."""
        return self._engine.connect()

    @asynccontextmanager
    async def transaction(self) -> AsyncIterator[Connection]:
        async with self._engine.connect() as connection:
            await connection.execution_options(isolation_level="READ COMMITTED")
            async with connection.begin():
                yield connection
