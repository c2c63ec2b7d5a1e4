"""Copying whole tables out and in, at any revision of the schema.

Rows travel in COPY's text format, which every version of Postgres reads and writes alike, and which needs no program
beside the driver.
"""

from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import IO

import psycopg
import sqlalchemy as sa
from psycopg import sql

from gateway.store import migrate
from gateway.store.database import Connection, Database
from gateway.store.schema import every_table

UNREADABLE_ROWS = (psycopg.DataError, psycopg.IntegrityError)

_INCIDENTAL = {"limits", "mcp_listings", "pairings", "shelves"}
"""Merely starting Pith can put rows in these."""

_CHUNK = 1 << 20
# A server or a role may have defaults of its own for these.
_PORTABLE = "SET LOCAL client_encoding = 'UTF8'; SET LOCAL DateStyle = 'ISO, YMD'; SET LOCAL bytea_output = 'hex'"


@dataclass(frozen=True, slots=True)
class Table:
    name: str
    columns: tuple[str, ...]
    last_ids: dict[str, int]
    """By column. The ledger outlives the sessions that it names, so no id may ever be given again."""


@asynccontextmanager
async def frozen(db: Database) -> AsyncIterator[Connection]:
    """A transaction that sees one moment, and holds up nothing but a change of the schema."""
    async with db.transaction() as transaction:
        await transaction.exec_driver_sql("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
        await migrate.lift_time_limits(transaction)
        await transaction.exec_driver_sql("LOCK TABLE alembic_version IN ACCESS SHARE MODE")
        yield transaction


async def tables(connection: Connection) -> list[Table]:
    """Pith's tables as they stand, each after those that it refers to. Other programs' tables are left out."""
    found = []
    for table in await _reflect(connection):
        last_ids = {}
        for column in (column.name for column in table.c if column.identity):
            last = sa.func.pg_sequence_last_value(sa.func.pg_get_serial_sequence(table.name, column))
            if last_id := await connection.scalar(sa.select(last)):
                last_ids[column] = last_id
        found.append(Table(table.name, tuple(table.c.keys()), last_ids))
    return found


async def copy_out(transaction: Connection, table: Table, sink: IO[bytes]) -> None:
    rows = bytearray()
    async with _copying(transaction, table, "COPY {} ({}) TO STDOUT") as copy:
        async for row in copy:
            rows += row
            if len(rows) >= _CHUNK:
                sink.write(rows)
                rows.clear()
    sink.write(rows)


async def copy_in(transaction: Connection, table: Table, source: IO[bytes]) -> None:
    async with _copying(transaction, table, "COPY {} ({}) FROM STDIN") as copy:
        while chunk := source.read(_CHUNK):
            await copy.write(chunk)
    for column, last_id in table.last_ids.items():
        sequence = sa.func.pg_get_serial_sequence(table.name, column)
        await transaction.execute(sa.select(sa.func.setval(sequence, last_id)))


async def holds_data(connection: Connection) -> bool:
    lasting = [sa.exists(table.select()) for table in await _reflect(connection) if table.name not in _INCIDENTAL]
    return bool(lasting and await connection.scalar(sa.select(sa.or_(*lasting))))


async def used_by_another_pith(connection: Connection) -> bool:
    """On this machine or any other."""
    query = """SELECT EXISTS (SELECT FROM pg_stat_activity
        WHERE datname = current_database() AND application_name = 'pith' AND pid <> pg_backend_pid())"""
    return bool(await connection.scalar(sa.text(query)))


async def empty_at(transaction: Connection, revision: str) -> None:
    """Replace Pith's tables with empty ones, as they were at a revision."""
    await transaction.exec_driver_sql("DROP TABLE IF EXISTS alembic_version")
    for table in reversed(await _reflect(transaction)):
        await transaction.execute(sa.schema.DropTable(table))
    await migrate.upgrade(transaction, revision)


async def _reflect(connection: Connection) -> Sequence[sa.Table]:
    ours, found = every_table().tables.keys(), sa.MetaData()
    await connection.run_sync(lambda plain: found.reflect(plain, only=lambda name, _: name in ours))
    return found.sorted_tables


@asynccontextmanager
async def _copying(transaction: Connection, table: Table, statement: str) -> AsyncIterator[psycopg.AsyncCopy]:
    await transaction.exec_driver_sql(_PORTABLE)
    driver = (await transaction.get_raw_connection()).driver_connection
    assert isinstance(driver, psycopg.AsyncConnection)
    names = sql.Identifier(table.name), sql.SQL(", ").join(map(sql.Identifier, table.columns))
    async with driver.cursor() as cursor, cursor.copy(sql.SQL(statement).format(*names)) as copy:
        yield copy
