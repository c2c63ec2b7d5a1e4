"""Bringing the schema up to date, once, however many processes start together."""

from importlib.resources import files

import sqlalchemy as sa

from gateway.domain.problem import Problem
from gateway.store.database import Database

_LOCK = 0x50697468  # any number that every Pith agrees on
_SCRIPTS = files("migrations")


async def migrate(url: str) -> None:
    revisions = sorted(
        script.name.partition("_")[0] for script in (_SCRIPTS / "versions").iterdir() if script.is_file()
    )
    async with Database.open(url) as db, db.transaction() as connection:
        await connection.execute(sa.select(sa.func.pg_advisory_xact_lock(_LOCK)))
        current = None
        if await connection.scalar(sa.select(sa.func.to_regclass("alembic_version"))):
            current = await connection.scalar(sa.text("SELECT version_num FROM alembic_version"))
        if current is not None and current not in revisions:
            raise Problem(f"The database (schema {current}) was written by a newer Pith: upgrade this one.")
        if current != revisions[-1]:
            await connection.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = 0")
            await connection.run_sync(_upgrade)


def _upgrade(connection: sa.Connection) -> None:
    # Alembic takes a fifth of a second to import, and most starts have nothing for it to do.
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(_SCRIPTS).replace("%", "%%"))
    command.upgrade(config, "head")
