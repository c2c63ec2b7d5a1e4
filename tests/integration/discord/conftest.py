"""The real adapter against the simulator, with a list in place of the inbox."""

import asyncio
import secrets
from contextlib import suppress

import pytest

from gateway.domain.chat import Address
from gateway.domain.command import Command
from gateway.domain.reply import Preview, Reply
from gateway.platforms.discord import DiscordAdapter, backfill, previews, receiving, shards
from gateway.platforms.pacing import Pace
from gateway.platforms.port import Delivery, NotNow
from gateway.settings.platforms import DiscordSettings
from tests.simulators.discord import DiscordSimulator

COMMANDS = (
    Command("compress", "Compact this chat", "What to focus on"),
    Command("usage", "Show what you have spent", personal=True),
    Command("confirm", "Go ahead", "A code", listed=False),
)


class Bot:
    """What it has accepted outlives a restart, as the database would."""

    def __init__(self, dc):
        self.dc = dc
        self.offered, self.arrivals, self.marks = [], [], {}
        self.refusal = None
        self.before_accepting = None
        self.adapter = self.receiving = None

    async def accept(self, arrival):
        if self.before_accepting:
            await self.before_accepting(arrival)
        self.offered.append(arrival)
        message = arrival.message
        if not self.refusal and all(arrival.key != each.key for each in self.arrivals):
            self.arrivals.append(arrival)
            if message.event == "said" and not message.ticket:
                self.marks[message.address] = message.id
        return self.refusal

    @property
    def bookmarks(self):
        return self

    async def read(self):
        return dict(self.marks)

    async def back_fill_begins(self, floor):
        return floor

    async def back_fill_ended(self):
        pass

    async def connect(self, token=None, **settings):
        self.adapter = DiscordAdapter(
            DiscordSettings(api_url=self.dc.url, **settings), token or self.dc.token, COMMANDS
        )
        await self.adapter.connect()

    async def start(self, **settings):
        await self.connect(**settings)
        self.receiving = asyncio.create_task(self.adapter.receive(self))
        await self.dc.ready()

    async def stop(self):
        if self.receiving:
            self.receiving.cancel()
            with suppress(asyncio.CancelledError):
                await self.receiving
            self.receiving = None
        if self.adapter:
            await self.adapter.close()
        await self.dc.until(lambda: not self.dc.gateway.connections)

    async def heard(self, count=1):
        """Every message so far, once there are this many."""
        await self.dc.until(lambda: len(self.arrivals) >= count)
        return [arrival.message for arrival in self.arrivals]

    def texts(self, chat):
        return [each.message.text for each in self.arrivals if each.message.address == self.address(chat)]

    def address(self, chat):
        return Address("discord", str((chat.parent or chat).id), str(chat.id) if chat.parent else "", bool(chat.guild))

    def delivery(self, chat, text, file=None, answers="", **reply):
        return Delivery(self.address(chat), chat.id, Reply(text, str(answers), **reply), secrets.token_hex(10), file)

    async def deliver(self, delivery):
        """As the outbox does, but for the pauses, which it returns."""
        pauses = []
        for send in self.adapter.parts(delivery):
            while True:
                try:
                    await send()
                    break
                except NotNow as pause:
                    pauses.append(pause.seconds)
                    assert len(pauses) < 10
        return pauses

    async def send(self, chat, text, **reply):
        return await self.deliver(self.delivery(chat, text, **reply))

    async def show(self, chat, answers, text="", activity=""):
        await self.adapter.show(Preview(self.address(chat), chat.id, 1, str(answers), text, activity))


@pytest.fixture(autouse=True)
def hurry(monkeypatch):
    monkeypatch.setattr(shards, "IDENTIFY_SECONDS", 0.01)
    monkeypatch.setattr(shards, "back_off", lambda failures: 0.02 * failures)
    monkeypatch.setattr(backfill, "back_off", lambda failures: 0.02 * failures)
    monkeypatch.setattr(backfill, "PACE_SECONDS", 0.002)
    monkeypatch.setattr(receiving, "PASTE_SECONDS", 0.3)


@pytest.fixture
def quick_previews(monkeypatch):
    monkeypatch.setattr(previews, "TICK_SECONDS", 0.01)
    monkeypatch.setattr(previews, "QUIET_SECONDS", 0.05)
    monkeypatch.setattr(previews, "WRITES", Pace(0.02))


@pytest.fixture
async def dc():
    async with DiscordSimulator(rate_limits=False) as dc:
        yield dc
    assert dc.pinged == []


@pytest.fixture
async def bot(dc):
    bot = Bot(dc)
    yield bot
    await bot.stop()
