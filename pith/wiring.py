"""From a command line to a running event loop with settings, Postgres and Redis in place."""

from collections.abc import Awaitable, Callable
from typing import TypeVar

import psycopg
import uvloop

from gateway.domain.problem import Problem
from gateway.ground import Ground, open_ground
from gateway.settings.files import default_home, load
from gateway.settings.schema import Config
from gateway.store.database import DATABASE_DOWN
from gateway.store.migrate import migrate
from pith.services import private_services

T = TypeVar("T")


def on_ground(action: Callable[[Ground], Awaitable[T]], config: Config | None = None) -> T:
    """Run `action` with the servers up and the schema current."""
    config = config or load(default_home())
    database_url, redis_url = config.secrets.get("DATABASE_URL"), config.secrets.get("REDIS_URL")
    with private_services(config.home, database_url, redis_url) as urls:
        return uvloop.run(_run(action, config, urls.database, urls.redis))


async def _run(action: Callable[[Ground], Awaitable[T]], config: Config, database_url: str, redis_url: str) -> T:
    try:
        await migrate(database_url)
    except psycopg.ProgrammingError:
        raise Problem("DATABASE_URL should look like postgresql://user:password@host/database.") from None
    except DATABASE_DOWN as error:
        cause = str(getattr(error, "orig", error)).splitlines()[0]
        raise Problem(f"Postgres cannot be reached; check DATABASE_URL ({cause}).") from None
    if not redis_url.startswith(("redis://", "rediss://", "unix://")):
        raise Problem("REDIS_URL should look like redis://host:6379/0.")
    async with open_ground(config, database_url, redis_url) as ground:
        return await action(ground)
