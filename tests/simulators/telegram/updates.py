"""The queue of updates, which a bot drains by polling or by webhook. It outlives any bot process."""

import asyncio
import contextlib
import itertools
import time
from collections import deque
from urllib.parse import urlsplit

import aiohttp

from tests.simulators.telegram.rules import Refusal, bad


class Updates:
    def __init__(self):
        self.unconfirmed = deque()
        self.ids = itertools.count(500)
        self.allowed = None
        self.polled = asyncio.Event()
        self.webhook = None
        self._poll = None
        self._previous = (None, 0)
        self._grew = asyncio.Event()
        self._posting = None

    def push(self, update):
        if not self.allowed or any(kind in self.allowed for kind in update):
            self.unconfirmed.append({"update_id": next(self.ids)} | update)
            self._grew.set()
            self._wake(False)

    async def get(self, offset, limit, timeout):
        if self.webhook:
            raise Refusal(409, "Conflict: can't use getUpdates method while webhook is active")
        self._wake(True)
        self.polled.set()
        while self.unconfirmed and self.unconfirmed[0]["update_id"] < offset:
            self.unconfirmed.popleft()
        # The harsher reading of Telegram's guard against loops: a quick repeat gets one update.
        if offset and offset == self._previous[0] and time.monotonic() < self._previous[1] + 0.5:
            limit = 1
        self._previous = (offset, time.monotonic())
        if not self.unconfirmed and timeout:
            self._poll = asyncio.get_running_loop().create_future()
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(timeout):
                    if await self._poll:
                        raise Refusal(409, "Conflict: terminated by other getUpdates request")
        return list(itertools.islice(self.unconfirmed, min(max(limit, 1), 100)))

    def set_webhook(self, url, secret):
        """Telegram wants HTTPS. Plain HTTP on loopback stands in for it here, and nothing else is ever called."""
        if url and urlsplit(url).hostname != "127.0.0.1":
            raise bad("bad webhook: Failed to resolve host")
        self.close()
        self.webhook = (url, secret) if url else None
        if url:
            self._wake(True)
            self._posting = asyncio.create_task(self._post(url, secret))
            self.polled.set()

    def close(self):
        if self._posting:
            self._posting.cancel()

    def _wake(self, conflict):
        if self._poll and not self._poll.done():
            self._poll.set_result(conflict)

    async def _post(self, url, secret):
        async with aiohttp.ClientSession(headers={"X-Telegram-Bot-Api-Secret-Token": secret}) as session:
            while True:
                while not self.unconfirmed:
                    self._grew.clear()
                    await self._grew.wait()
                with contextlib.suppress(aiohttp.ClientError):
                    async with session.post(url, json=self.unconfirmed[0]) as response:
                        if response.status // 100 == 2:
                            self.unconfirmed.popleft()
                            continue
                await asyncio.sleep(0.1)
