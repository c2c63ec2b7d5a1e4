"""From a command line to a running event loop with settings, Postgres and Redis in place."""

from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

import psycopg
import uvloop
from psycopg.conninfo import conninfo_to_dict
from sqlalchemy.exc import ProgrammingError

from gateway.domain.problem import Problem
from gateway.ground import Ground, open_ground
from gateway.settings.files import default_home, load, load_secrets
from gateway.settings.schema import Config
from gateway.store.database import DATABASE_DOWN, Database
from gateway.store.migrate import ensure_schema, migrate
from pith.services import private_services

T = TypeVar("T")


def on_ground(action: Callable[[Ground], Awaitable[T]], config: Config | None = None, *, durable: bool = True) -> T:
    """Run `action` with the servers up and the schema current."""
    config = config or load(default_home())
    database_url, redis_url = config.secrets.get("DATABASE_URL"), config.secrets.get("REDIS_URL")
    with private_services(config.home, database_url, redis_url, durable=durable) as urls:
        return uvloop.run(_run(action, config, urls.database, urls.redis))


def on_database(home: Path, action: Callable[[Database], Awaitable[T]], *, any_schema: bool = False) -> T:
    """Run `action` on the schema as it stands. It needs no Redis, and works beside a broken config.yaml.

    With `any_schema` there may be no tables, or those of a newer Pith.
    """

    async def run(url: str) -> T:
        async with Database.open(url) as db:
            if not any_schema:
                await ensure_schema(db)
            return await action(db)

    with private_services(home, load_secrets(home).get("DATABASE_URL"), "unused") as urls, _reaching(urls.database):
        return uvloop.run(run(urls.database))


async def _run(action: Callable[[Ground], Awaitable[T]], config: Config, database_url: str, redis_url: str) -> T:
    async def back_up(db: Database) -> None:
        from pith.backup.saving import before_upgrade  # Few starts need it.

        await before_upgrade(db, config.home)

    with _reaching(database_url):
        await migrate(database_url, back_up)
    if not redis_url.startswith(("redis://", "rediss://", "unix://")):
        raise Problem("REDIS_URL should look like redis://host:6379/0.")
    async with open_ground(config, database_url, redis_url) as ground:
        return await action(ground)


@contextmanager
def _reaching(url: str) -> Iterator[None]:
    """Turn what an operator can mend about Postgres into one sentence."""
    try:
        conninfo_to_dict(url)
    except psycopg.ProgrammingError:  # Its text would quote the password.
        raise Problem("DATABASE_URL should look like postgresql://user:password@host/database.") from None
    try:
        yield
    except DATABASE_DOWN as error:
        raise Problem(f"Postgres cannot be reached; check DATABASE_URL ({_cause(error)}).") from None
    except ProgrammingError as error:
        raise Problem(f"Pith needs a database of its own, which its user owns ({_cause(error)}).") from None


def _cause(error: Exception) -> str:
    return str(getattr(error, "orig", error)).splitlines()[0]
