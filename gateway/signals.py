"""Hints over Redis pub/sub. Any may be lost, so each listener also looks for itself now and then."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Self

from pydantic import TypeAdapter
from redis import RedisError
from redis.asyncio import Redis

from gateway.domain.platform import Platform
from gateway.domain.reply import Preview

_PREVIEW = TypeAdapter(Preview)
_STOP = "pith:stop"


class Signals:
    def __init__(self, redis: Redis) -> None:
        self._redis = redis

    @classmethod
    @asynccontextmanager
    async def open(cls, url: str) -> AsyncIterator[Self]:
        async with Redis.from_url(url) as redis:
            yield cls(redis)

    async def reply_waits(self, platform: Platform) -> None:
        await self._publish(f"pith:{platform}", b"")

    async def preview(self, preview: Preview) -> None:
        await self._publish(f"pith:{preview.address.platform}", _PREVIEW.dump_json(preview))

    async def stop_requested(self) -> None:
        await self._publish(_STOP, b"")

    async def outgoing(self, platform: Platform) -> AsyncGenerator[Preview | None]:
        """Each preview for a platform, and `None` whenever its outbox may have something new."""
        async for data in self._listen(f"pith:{platform}"):
            yield _PREVIEW.validate_json(data) if data else None

    async def stops(self) -> AsyncGenerator[None]:
        """Yields whenever some session's stop flag may have been raised."""
        async for _ in self._listen(_STOP):
            yield

    async def _publish(self, channel: str, data: bytes) -> None:
        with suppress(RedisError):
            await self._redis.publish(channel, data)

    async def _listen(self, channel: str) -> AsyncGenerator[bytes]:
        while True:
            with suppress(RedisError):
                async with self._redis.pubsub() as subscription:
                    await subscription.subscribe(channel)
                    while True:
                        _heed_cancellation()
                        if event := await subscription.get_message(timeout=60):
                            # A fresh subscription counts as a hint: one may have been missed before it.
                            yield event["data"] if event["type"] == "message" else b""
            _heed_cancellation()
            await asyncio.sleep(0.5)


def _heed_cancellation() -> None:
    """Before Python 3.12 the client can swallow one, as it sends."""
    if (task := asyncio.current_task()) and task.cancelling():
        raise asyncio.CancelledError
