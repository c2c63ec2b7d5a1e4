"""The real adapter between the Telegram simulator and an intake that only takes notes."""

import asyncio
import contextlib

import pytest

from gateway.domain.chat import Address
from gateway.domain.command import Command
from gateway.domain.problem import Problem
from gateway.domain.reply import Preview, Reply
from gateway.platforms.port import Delivery, NotNow
from gateway.platforms.telegram import TelegramAdapter
from gateway.settings.platforms import TelegramSettings
from tests.simulators.telegram import TelegramSimulator

COMMANDS = [
    Command("help", "List the commands"),
    Command("allow", "Let this chat in"),
    Command("compress", "Compact this session", "what to keep"),
    Command("reload_skills", "Read the skills again"),
    Command("confirm", "Go ahead", listed=False),
]


class Notebook:
    def __init__(self):
        self.arrivals, self.moves, self.files = [], [], []
        self.refusal = None
        self.before = None
        """Awaited with each arrival before it counts as stored."""
        self._unread = asyncio.Queue()

    async def accept(self, arrival):
        if self.before:
            await self.before(arrival)
        for download in arrival.downloads:
            try:
                self.files.append(await download.fetch())
            except Problem as problem:
                self.files.append(str(problem))
        self.arrivals.append(arrival)
        self._unread.put_nowait(arrival)
        return self.refusal

    async def moved(self, old, new):
        self.moves.append((old.chat, new.chat, len(self.arrivals)))

    def turned_away(self, arrival):
        return False

    async def next(self, timeout=30):
        return await asyncio.wait_for(self._unread.get(), timeout)

    @property
    def texts(self):
        return [arrival.message.text for arrival in self.arrivals]


class Bot:
    def __init__(self, adapter):
        self.adapter, self.intake = adapter, Notebook()

    def parts(self, chat, text, file=None, **reply):
        return self.adapter.parts(Delivery(address(chat), chat.id, Reply(text, **reply), "key", file))

    async def send(self, chat, text, **reply):
        for part in self.parts(chat, text, **reply):
            while True:
                try:
                    await part()
                    break
                except NotNow as error:
                    await asyncio.sleep(error.seconds or 0)

    async def show(self, chat, text="", activity="", answers="", turn=1):
        await self.adapter.show(Preview(address(chat), chat.id, turn, answers, text, activity))


def address(chat):
    return Address("telegram", str(chat.id), str(chat.thread or ""), chat.room.kind != "private")


@pytest.fixture
async def tg():
    async with TelegramSimulator() as tg:
        yield tg


@pytest.fixture
def start(tg):
    @contextlib.asynccontextmanager
    async def start(token=tg.token, **settings):
        bot = Bot(TelegramAdapter(TelegramSettings(**{"api_url": tg.url} | settings), token, COMMANDS))
        async with contextlib.AsyncExitStack() as stack:
            stack.push_async_callback(bot.adapter.close)
            await bot.adapter.connect()
            bot.receiving = asyncio.create_task(bot.adapter.receive(bot.intake))
            try:
                yield bot
            finally:
                bot.receiving.cancel()
                await asyncio.wait([bot.receiving])

    return start


@pytest.fixture
async def bot(tg, start):
    async with start() as bot:
        await tg.ready()
        yield bot
        assert not bot.receiving.done()


@pytest.fixture
def until():
    async def until(condition, timeout=30):
        async with asyncio.timeout(timeout):
            while not condition():
                await asyncio.sleep(0.005)

    return until
