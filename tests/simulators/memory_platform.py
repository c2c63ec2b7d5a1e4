"""A platform that lives in memory, for testing what lies between the adapters and the workers."""

import asyncio
import itertools
from collections import defaultdict
from contextlib import asynccontextmanager, contextmanager
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

import sqlalchemy as sa
from psycopg.conninfo import conninfo_to_dict

from gateway.access import PAIR
from gateway.domain.chat import Address, Rank, Speaker
from gateway.domain.command import Command
from gateway.domain.message import Invocation, Message
from gateway.ground import open_ground
from gateway.platforms.port import Arrival
from gateway.service import serve
from gateway.settings.schema import Config, Settings
from gateway.store import outbox, sessions
from gateway.store.inbox import inbox
from gateway.store.schema import every_table

ADMIN, FRIEND, MEMBER, STRANGER = "1", "2", "3", "9"
GROUP = Address("telegram", "-100", shared=True)
OTHER_GROUP = Address("telegram", "-200", shared=True)
LISTS = {"admins": [ADMIN], "allowed_users": [FRIEND], "allowed_chats": [GROUP.chat]}

COMMANDS = (
    Command("context", "Show the context"),
    Command("stop", "Stop the turn", interrupts=True),
    Command("new", "Start afresh", rank=Rank.MODERATOR, in_order=True, interrupts=True),
    Command("compress", "Compact now", rank=Rank.MODERATOR, in_order=True),
    Command("allow", "Let in", rank=Rank.ADMIN),
    PAIR,
)

_ids = itertools.count(1000)


def private(user):
    return Address("telegram", user)


def says(user, text, where=None, *, at=None, roles=(), moderates=None, downloads=(), title="", **fields):
    command = Invocation.parse(text)
    key = str(next(_ids))
    speaker = Speaker(user, f"User {user}")
    message = Message(where or private(user), key, speaker, text, at or datetime.now(UTC), command=command, **fields)
    return Arrival(message, key, title, roles, moderates, downloads)


class MemoryAdapter:
    """A reply's parts are what "|" separates. A test scripts a part's failures in `faults`."""

    platform = "telegram"

    def __init__(self):
        self.incoming = asyncio.Queue()
        self.sent = defaultdict(list)
        self.deliveries = []
        self.shown = []
        self.faults = defaultdict(list)
        self.receiving = self.closed = False

    async def connect(self):
        await self._fail("connect")

    async def receive(self, intake):
        self.receiving = True
        try:
            await self._fail("receive")
            while True:
                await intake.accept(await self.incoming.get())
        finally:
            self.receiving = False

    def parts(self, delivery):
        self.deliveries.append(delivery)
        return [partial(self._send, delivery.address.chat, part) for part in delivery.reply.text.split("|")]

    async def show(self, preview):
        self.shown.append(preview)
        await self._fail("show")

    async def close(self):
        self.closed = True

    async def _send(self, chat, part):
        await self._fail(part)
        self.sent[chat].append(part)

    async def _fail(self, name):
        """A fault is an error to raise or an event to wait for."""
        if self.faults[name]:
            fault = self.faults[name].pop(0)
            if isinstance(fault, Exception):
                raise fault
            await fault.wait()


def ground_with(database_url, redis_url, **settings):
    return open_ground(Config(Path("unused"), Settings.model_validate(settings)), database_url, redis_url)


@asynccontextmanager
async def serving(ground, adapter=None):
    adapter = adapter or MemoryAdapter()
    stopping, ready = asyncio.Event(), asyncio.Event()
    task = asyncio.create_task(serve(ground, adapter, COMMANDS, stopping, ready.set))
    try:
        await until(lambda: ready.is_set() or task.done())
        yield adapter
    finally:
        stopping.set()
        await task


async def until(condition, seconds=30):
    async with asyncio.timeout(seconds):
        while not (await result if asyncio.iscoroutine(result := condition()) else result):
            await asyncio.sleep(0.01)


async def commit_reply(ground, address, *replies, signal=True):
    """As a worker does. Returns the session's id."""
    async with ground.db.connect() as connection:
        session = await sessions.ensure(connection, address)
        for reply in replies:
            await outbox.add(connection, session.id, reply)
    if signal:
        await ground.signals.reply_waits(address.platform)
    return session.id


async def rows(ground, query):
    async with ground.db.connect() as connection:
        return (await connection.execute(query)).all()


async def stored(ground):
    """The messages that the workers will see."""
    query = sa.select(inbox.c.message).where(inbox.c.state != "done").order_by(inbox.c.id)
    return [message for (message,) in await rows(ground, query)]


async def unsent(ground):
    return [row.reply for row in await rows(ground, outbox.outbox.select().order_by(outbox.outbox.c.id))]


async def dump(ground):
    """Every row of every table, as text."""
    return "".join(
        [str(list(map(tuple, found))) for t in every_table().sorted_tables if (found := await rows(ground, t.select()))]
    )


def jobs(ground):
    return [(job.func_name, *job.args) for job in ground.queues.by_role["hygiene"].jobs]


@contextmanager
def postgres_away(superuser, database_url):
    """As a restart looks from outside: every connection is cut, and none is taken."""
    name = conninfo_to_dict(database_url)["dbname"]
    superuser.execute(f"ALTER DATABASE {name} ALLOW_CONNECTIONS false")
    superuser.execute("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = %s", [name])
    try:
        yield
    finally:
        superuser.execute(f"ALTER DATABASE {name} ALLOW_CONNECTIONS true")
