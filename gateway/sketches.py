"""Keeping the record of sketches, and deleting those that an earlier leader left in the chats."""

from collections.abc import Sequence
from functools import partial

from gateway.patience import patiently, pauses
from gateway.platforms.outages import until_it_answers
from gateway.platforms.port import Sketching
from gateway.store import sketches
from gateway.store.database import Database
from gateway.store.sketches import Sketch


class StoredSketchbook:
    def __init__(self, db: Database) -> None:
        self._db = db

    async def add(self, sketch: Sketch) -> None:
        await patiently(self._db, lambda connection: sketches.add(connection, sketch))

    async def remove(self, sketch: Sketch) -> None:
        await patiently(self._db, lambda connection: sketches.remove(connection, sketch))


async def erase_all(adapter: Sketching, left: Sequence[Sketch]) -> None:
    for sketch in left:
        await until_it_answers(partial(adapter.erase, sketch), pauses(0.25, 30))
