"""`pith update`."""

from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from gateway.domain.problem import Problem
from pith.cli.options import Flag

if TYPE_CHECKING:
    from gateway.ground import Ground
    from gateway.store.database import Database


def update(source: str | None = None, /, *, migrate_only: Annotated[Flag, Parameter(show=False)] = False) -> None:
    """Install the newest Pith, and back up the database before migrating it. Stop Pith first.

    Parameters
    ----------
    source
        A wheel, a checkout or a git URL. A Pith that runs from a checkout, or came from a git URL, needs none.
    """
    from importlib.metadata import distribution

    from gateway.settings.files import default_home, load_secrets
    from pith import updating
    from pith.services import only_one_up
    from pith.wiring import on_database, on_ground

    if migrate_only:
        on_ground(_say_done)
        return
    (commands, pith), home = updating.steps(distribution("pith-gateway"), source), default_home()
    if not (home / "services").exists() and "DATABASE_URL" not in load_secrets(home):
        updating.carry_out(commands)
        print(f"Pith is up to date. {home} has no database; any other is backed up and migrated at its next start.")
        return
    with only_one_up(home):
        on_database(home, _refuse_if_in_use, any_schema=True)
        updating.carry_out(commands)
        updating.migrate_with(pith)


async def _refuse_if_in_use(db: "Database") -> None:
    from gateway.store import snapshot

    async with db.connect() as connection:
        if await snapshot.used_by_another_pith(connection):
            raise Problem("Pith is running on this database: stop every gateway and worker, then update.")


async def _say_done(ground: "Ground") -> None:
    print(f"Pith is up to date, and so is the database of {ground.config.home}. You can start it again.")
