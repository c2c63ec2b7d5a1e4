"""Keeping the work on a long text from holding up every other chat."""

import asyncio
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")

_QUICK = 20_000
"""Characters that are counted and redacted in a few milliseconds."""


async def off_the_loop_if_long(text: str, work: Callable[[], T]) -> T:
    return work() if len(text) < _QUICK else await asyncio.to_thread(work)
