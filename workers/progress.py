"""Telling the chat that a turn is under way: typing, the reply so far, and the tools at work."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import replace

from gateway.domain.reply import Preview
from gateway.patience import wait_at_most
from workers.lease import Lease

_AT_MOST_EVERY, _AT_LEAST_EVERY = 0.25, 3.0  # seconds


class Progress:
    def __init__(self, preview: Preview) -> None:
        self.preview = preview
        self.changed = asyncio.Event()
        self._text = ""

    def writing(self, text: str) -> None:
        self._text = text
        self.changed.set()

    def working(self, activity: str) -> None:
        self.preview = replace(self.preview, activity=activity)
        self.changed.set()

    def latest(self) -> Preview:
        self.changed.clear()
        return replace(self.preview, text=self._text)


@asynccontextmanager
async def showing_progress(lease: Lease) -> AsyncIterator[Progress]:
    session, turn = lease.session, lease.turn
    progress = Progress(Preview(session.address, session.id, turn.seq, turn.request.id))

    async def publish() -> None:
        while True:
            # Shielded, because a cancelled command costs Redis its connection.
            await asyncio.shield(lease.runtime.signals.preview(progress.latest()))
            await asyncio.sleep(_AT_MOST_EVERY)
            await wait_at_most(progress.changed, _AT_LEAST_EVERY - _AT_MOST_EVERY)

    task = asyncio.create_task(publish())
    try:
        yield progress
    finally:
        task.cancel()
