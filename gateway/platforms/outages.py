"""Waiting out a platform's outage."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable
from typing import TypeVar

from gateway.platforms.port import NotNow

T = TypeVar("T")


async def until_it_answers(call: Callable[[], Awaitable[T]], pauses: Iterable[float]) -> T:
    """Call again after each pause, or after the one that the platform asks for. Raises `NotNow` if they run out."""
    for pause in pauses:
        try:
            return await call()
        except NotNow as outage:
            await asyncio.sleep(outage.seconds or pause)
    return await call()
