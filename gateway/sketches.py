"""Keeping the record of sketches, and deleting those that an earlier leader left in the chats."""

import asyncio
from collections.abc import Sequence

from gateway.patience import once_postgres_answers, pauses
from gateway.platforms.port import NotNow, Sketching
from gateway.store import sketches
from gateway.store.database import Database
from gateway.store.sketches import Sketch


class StoredSketchbook:
    def __init__(self, db: Database) -> None:
        self._db = db

    async def add(self, sketch: Sketch) -> None:
        async def write() -> None:
            async with self._db.connect() as connection:
                await sketches.add(connection, sketch)

        await once_postgres_answers(write)

    async def remove(self, sketch: Sketch) -> None:
        async def write() -> None:
            async with self._db.connect() as connection:
                await sketches.remove(connection, sketch)

        await once_postgres_answers(write)


async def erase_all(adapter: Sketching, left: Sequence[Sketch]) -> None:
    for sketch in left:
        for pause in pauses(0.25, 30):
            try:
                await adapter.erase(sketch)
                break
            except NotNow as outage:
                await asyncio.sleep(outage.seconds or pause)
