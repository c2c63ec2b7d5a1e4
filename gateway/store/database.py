"""Connections to Postgres."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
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


def is_outage(error: BaseException) -> bool:
    """Also when it comes out of a task group."""
    if isinstance(error, BaseExceptionGroup):
        return all(map(is_outage, error.exceptions))
    return isinstance(error, DATABASE_DOWN)


def _cancellations() -> int:
    return task.cancelling() if (task := asyncio.current_task()) else 0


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
            connection = await psycopg.AsyncConnection.connect(conninfo, autocommit=True, prepare_threshold=1)
            await connection.execute(_SETUP)
            return connection

        engine = create_async_engine(
            "postgresql+psycopg://",
            async_creator=connect,
            isolation_level="AUTOCOMMIT",
            pool_size=POOL_SIZE,
            max_overflow=0,
            pool_use_lifo=True,
            skip_autocommit_rollback=True,
            hide_parameters=True,
        )
        try:
            yield cls(url, engine)
        finally:
            await engine.dispose()

    @asynccontextmanager
    async def connect(self) -> AsyncIterator[Connection]:
        """A connection on which each statement commits by itself. Never ask for a second while holding it."""
        # The pool can swallow a cancellation, and the driver can put an error in its place. A loop that
        # outwaits errors would then run for ever, and its process would never stop.
        before = _cancellations()
        try:
            async with self._engine.connect() as connection:
                if _cancellations() == before:
                    yield connection
        except (exc.DBAPIError, *DATABASE_DOWN) as error:
            if _cancellations() == before:
                # Postgres cuts off a process that froze in a transaction with an error of another class.
                if isinstance(error, exc.InternalError) and error.connection_invalidated:
                    raise psycopg.OperationalError("Postgres ended the connection.") from error
                raise
        if _cancellations() != before:
            raise asyncio.CancelledError

    @asynccontextmanager
    async def transaction(self) -> AsyncIterator[Connection]:
        async with self.connect() as connection:
            await connection.execution_options(isolation_level="READ COMMITTED")
            async with connection.begin():
                yield connection
