"""What a worker process holds for as long as it runs."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from typing import Self

from gateway.ground import Ground
from workers.histories import Histories
from workers.keeper import Keeper
from workers.models.catalog import Models
from workers.tools.toolbox import Toolbox


@dataclass(frozen=True)
class Runtime(Ground):
    models: Models
    toolbox: Toolbox
    histories: Histories = field(default_factory=Histories)
    keeper: Keeper = field(default_factory=Keeper)

    @classmethod
    @asynccontextmanager
    async def on(cls, ground: Ground) -> AsyncIterator[Self]:
        config, db = ground.config, ground.db
        async with Models.open(config, db) as models, Toolbox.open(config, db) as toolbox:
            yield cls(config, db, ground.queues, ground.signals, models, toolbox)
