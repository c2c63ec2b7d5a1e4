"""Running one platform: connect, lead its bot, receive and send, and stop cleanly."""

import asyncio
from collections.abc import Callable, Coroutine, Sequence
from contextlib import suppress

import structlog

from gateway.domain.command import Command
from gateway.domain.problem import Problem
from gateway.ground import Ground
from gateway.inbox import Inbox
from gateway.leadership import Term, lead
from gateway.outbox import Outbox
from gateway.patience import pauses
from gateway.platforms.outages import until_it_answers
from gateway.platforms.port import Adapter, NotNow, OneChat, Streaming

DRAIN_SECONDS = 5.0
_BOOKMARK_SECONDS = 2

log = structlog.get_logger()


async def serve(
    ground: Ground, adapter: Adapter, commands: Sequence[Command], stopping: asyncio.Event, on_ready: Callable[[], None]
) -> None:
    """Run until `stopping` is set or the adapter has no more to receive, then drain the outbox.

    `on_ready` is called once, when the adapter has logged in and this gateway either listens or stands by.
    """
    await _Service(ground, adapter, commands, stopping, on_ready).run()


class _Service:
    def __init__(
        self,
        ground: Ground,
        adapter: Adapter,
        commands: Sequence[Command],
        stopping: asyncio.Event,
        on_ready: Callable[[], None],
    ) -> None:
        self._url = ground.db.url
        self._adapter = adapter
        self._only_chat = adapter.only_chat if isinstance(adapter, OneChat) else None
        self._inbox = Inbox(ground, adapter.platform, commands)
        self._outbox = Outbox(ground, adapter, self._only_chat)
        self._stopping = stopping
        self._on_ready = on_ready
        self._ready = False
        self._resting = asyncio.Event()
        """Set while there is no term whose outbox would need draining."""
        self._resting.set()

    async def run(self) -> None:
        try:
            await _until_one_ends(self._connect_and_lead(), self._stopped_at_rest())
        finally:
            await self._outbox.close()
            await self._adapter.close()

    async def _stopped_at_rest(self) -> None:
        await self._stopping.wait()
        await self._resting.wait()

    async def _connect_and_lead(self) -> None:
        await until_it_answers(self._connect, pauses(0.5, 60))
        await lead(self._url, f"{self._adapter.platform}:{self._only_chat or ''}", self._serve_term, self._stand_by)

    async def _connect(self) -> None:
        try:
            await self._adapter.connect()
        except NotNow:
            log.warning("waiting for the platform", platform=self._adapter.platform)
            raise

    def _stand_by(self) -> None:
        if self._only_chat is not None:
            raise Problem(f"The session {self._only_chat!r} is open in another terminal: pick another with --session.")
        log.info("standing by, since another gateway leads this bot", platform=self._adapter.platform)
        self._announce()

    def _announce(self) -> None:
        if not self._ready:
            self._ready = True
            self._on_ready()

    async def _serve_term(self, term: Term) -> None:
        self._resting.clear()
        try:
            await _until_one_ends(
                self._adapter.receive(self._inbox),
                self._outbox.run(term),
                self._announce_and_keep_bookmarks(),
                self._stopping.wait(),
            )
            with suppress(TimeoutError):
                async with asyncio.timeout(DRAIN_SECONDS):
                    await self._outbox.drain(term)
                    await self._inbox.bookmarks.save()
            # Before the lock is let go, or the next leader could send a part that is still on its way.
            await self._outbox.close()
        except asyncio.CancelledError:
            self._resting.set()
            raise

    async def _announce_and_keep_bookmarks(self) -> None:
        if isinstance(self._adapter, Streaming):
            await self._adapter.listening()
        self._announce()
        while True:
            await asyncio.sleep(_BOOKMARK_SECONDS)
            await self._inbox.bookmarks.save()


async def _until_one_ends(*work: Coroutine[None, None, object]) -> None:
    """Cancel the rest when the first returns or raises. Its error comes out bare, as a task group's would not."""
    tasks = [asyncio.create_task(coroutine) for coroutine in work]
    try:
        done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        for task in done:
            task.result()
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
