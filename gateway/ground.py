"""What every process stands on: its settings, Postgres and Redis."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing
from dataclasses import dataclass

from gateway.queues import Queues
from gateway.settings.schema import Config
from gateway.signals import Signals
from gateway.store.database import Database


@dataclass(frozen=True)
class Ground:
    config: Config
    db: Database
    queues: Queues
    signals: Signals


@asynccontextmanager
async def open_ground(config: Config, database_url: str, redis_url: str) -> AsyncIterator[Ground]:
    with closing(Queues(redis_url)) as queues:
        async with Database.open(database_url) as db, Signals.open(redis_url) as signals:
            yield Ground(config, db, queues, signals)
