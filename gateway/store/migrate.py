"""Bringing the schema up to date, once, however many processes start together."""

from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from importlib.resources import files

import sqlalchemy as sa

from gateway.domain.problem import Problem
from gateway.store.database import Connection, Database

_LOCK = 0x50697468  # any number that every Pith agrees on
SCRIPTS = files("migrations")


class NewerSchema(Problem):
    """The database has a revision that this Pith does not know."""


def revisions() -> list[str]:
    """Oldest first. A script's name starts with its revision, which is a number of four digits."""
    names = (script.name for script in (SCRIPTS / "versions").iterdir())
    return sorted(name[:4] for name in names if name[:4].isdigit() and name.endswith(".py"))


async def migrate(url: str, safeguard: Callable[[Database], Awaitable[object]] | None = None) -> None:
    """`safeguard` runs before an existing database is changed. If it raises, the database is not."""
    async with Database.open(url) as db, changing_schema(db) as transaction:
        current = await revision(transaction)
        if current == revisions()[-1]:
            return
        if current is not None:
            if safeguard:
                await safeguard(db)
            await transaction.exec_driver_sql("LOCK TABLE alembic_version")  # waits for any backup under way
        try:
            await upgrade(transaction)
        except (sa.exc.DataError, sa.exc.IntegrityError, sa.exc.ProgrammingError) as error:
            if current is None:
                raise
            cause = str(error.orig).splitlines()[0]
            raise Problem(
                f"The database could not be migrated from schema {current}, and is as it was: {cause}."
            ) from None


async def ensure_schema(db: Database) -> None:
    """Make the tables in a new database, and leave any other at the revision that it has."""
    async with changing_schema(db) as transaction:
        if await revision(transaction) is None:
            await upgrade(transaction)


@asynccontextmanager
async def changing_schema(db: Database) -> AsyncIterator[Connection]:
    """A transaction that may take as long as it needs, and that every starting Pith waits for."""
    async with db.transaction() as transaction:
        await lift_time_limits(transaction)
        await transaction.execute(sa.select(sa.func.pg_advisory_xact_lock(_LOCK)))
        yield transaction


async def lift_time_limits(transaction: Connection) -> None:
    await transaction.exec_driver_sql(
        "SET LOCAL idle_in_transaction_session_timeout = 0; SET LOCAL statement_timeout = 0"
    )


async def revision(connection: Connection) -> str | None:
    """`None` for a database that Pith has not used yet."""
    if not await connection.scalar(sa.select(sa.func.to_regclass("alembic_version"))):
        return None
    current: str | None = await connection.scalar(sa.text("SELECT version_num FROM alembic_version"))
    if current is not None and current not in revisions():
        raise NewerSchema(
            f"The database (schema {current}) was written by a newer Pith: run `pith update`, "
            "or restore an older backup into an empty database."
        )
    return current


async def upgrade(transaction: Connection, to: str = "head") -> None:
    # Alembic takes a fifth of a second to import, and most starts have nothing for it to do.
    from alembic import command
    from alembic.config import Config

    def run(connection: sa.Connection) -> None:
        config = Config(attributes={"connection": connection})
        config.set_main_option("script_location", str(SCRIPTS).replace("%", "%%"))
        command.upgrade(config, to)

    await transaction.run_sync(run)
