"""A Pith home between a simulated Telegram and a simulated model, run in this process or as real commands."""

import asyncio
import itertools
import json
import os
import signal
import sys
from contextlib import AsyncExitStack, asynccontextmanager, suppress

import psutil
import sqlalchemy as sa

from gateway.domain.cut import COMPACTIONS
from gateway.ground import open_ground
from gateway.queues import ROLES
from gateway.service import serve
from gateway.settings.files import load
from gateway.store import sessions
from gateway.store.cuts import cuts
from tests.simulators.mcp_server import McpServer, tool
from tests.simulators.memory_platform import rows, until
from tests.simulators.model import ModelSimulator, Say
from tests.simulators.telegram import TelegramSimulator

ADMIN, MODERATOR, MEMBER, FRIEND = 1, 2, 3, 4
GROUP, CHANNEL = -1001, 1001
CHAT_MODEL, SUMMARY_MODEL = "chat-model", "summary-model"
SUMMARY = "Goal: carry on talking. Progress: several things were discussed at length."
_ASIDES = ("I keep this chat's", "-# Answered in private")
READ = "mcp__lab__read"


def filler(tokens, label=""):
    return f"{label} " + "the " * tokens


def merged(base, changes):
    return base | {
        name: merged(base[name], value) if isinstance(value, dict) and name in base else value
        for name, value in changes.items()
    }


async def every_session(db):
    query = sa.select(*sessions.COLUMNS).join_from(sessions.sessions, sessions.chats).order_by(sessions.sessions.c.id)
    async with db.connect() as connection:
        return [sessions.from_row(row) for row in (await connection.execute(query)).mappings()]


class World:
    """`answer` and `summarise` script the two models. `settings` is written out whenever Pith starts."""

    def __init__(self, home, tg, sim):
        self.home, self.tg, self.sim = home, tg, sim
        self.answer = lambda request: Say("OK.")
        self.summarise = lambda request: Say(SUMMARY)
        sim.respond = lambda request: (self.summarise if request.model == SUMMARY_MODEL else self.answer)(request)
        self.settings = {
            "model": {"name": CHAT_MODEL, "base_url": sim.url},
            "operator": {"port": 0},  # Another Pith may have the usual one, and that adds a line to the output.
            "auxiliary": {"compression": {"model": SUMMARY_MODEL}},
            "telegram": {"api_url": tg.url, "admins": [ADMIN], "allowed_users": [FRIEND], "allowed_chats": [GROUP]},
        }
        self.environment = {"TELEGRAM_BOT_TOKEN": tg.token}
        self.private = tg.private(ADMIN)
        self.group = tg.group(GROUP, moderators=[MODERATOR])
        self.dc = self.ground = self.runtime = None
        self.processes = []
        self._logs = itertools.count()

    @property
    def asked(self):
        return [request for request in self.sim.requests if request.model != SUMMARY_MODEL]

    @property
    def summarised(self):
        return [request for request in self.sim.requests if request.model == SUMMARY_MODEL]

    def configure(self, **changes):
        self.settings = merged(self.settings, changes)

    def on_discord(self, dc):
        """From here on `private` and `group` are Discord's, and Telegram is off."""
        lists = {"admins": [ADMIN], "allowed_users": [FRIEND], "allowed_chats": [CHANNEL]}
        self.configure(discord={"api_url": dc.url, **lists})
        del self.environment["TELEGRAM_BOT_TOKEN"]
        self.environment["DISCORD_BOT_TOKEN"] = dc.token
        self.dc = dc
        self.private, self.group = dc.private(ADMIN), dc.group(CHANNEL, moderators=[MODERATOR])

    def lab(self, *results, read_only=True):
        """An MCP server whose one tool, `READ`, gives these results in turn."""
        tools = [tool("read", "Read something.", read_only=read_only, what="What to read")]
        server = McpServer(self.home / "lab", tools, {"read": list(results)})
        self.configure(mcp_servers={"lab": server.settings})
        return server

    def write(self):
        self.home.mkdir(parents=True, exist_ok=True)
        (self.home / "config.yaml").write_text(json.dumps(self.settings))
        (self.home / ".env").write_text("".join(f"{name}='{value}'\n" for name, value in self.environment.items()))

    async def ask(self, text, chat=None, timeout=30, **how):
        """Send a message or a command, and return the text of the reply to it."""
        chat = chat or self.private
        name, _, argument = text[1:].partition(" ")
        chat.command(name, argument, **how) if text.startswith("/") else chat.say(text, **how)
        return await self.reply(chat, timeout)

    async def reply(self, chat=None, timeout=30):
        while (text := (await (chat or self.private).reply(timeout)).text).startswith(_ASIDES):
            pass
        return text

    @asynccontextmanager
    async def running(self, roles=ROLES):
        """The gateway and the workers on this event loop, for tests that need no second process."""
        from pith.process import commands, configured_adapters
        from workers.runner import Runner
        from workers.runtime import Runtime

        self.write()
        config, stopping = load(self.home), asyncio.Event()
        async with AsyncExitStack() as stack:
            urls = self.environment["DATABASE_URL"], self.environment["REDIS_URL"]
            self.ground = await stack.enter_async_context(open_ground(config, *urls))
            self.runtime = await stack.enter_async_context(Runtime.on(self.ground))
            await self.runtime.toolbox.start()
            work = [serve(self.ground, a, commands(), stopping, lambda: None) for a in configured_adapters(config)]
            tasks = [asyncio.create_task(job) for job in (Runner(self.runtime, roles).run(asyncio.Event()), *work)]
            try:
                yield
                # A reply shows before its delivery is recorded. Cut off there, the next start would send it again.
                tasks[0].cancel()
                stopping.set()
                await asyncio.wait(tasks)
            finally:
                for task in tasks:
                    task.cancel()
                for task in tasks:
                    with suppress(asyncio.CancelledError):
                        await task

    def descendants(self, command):
        """Every process that a command has started, the private servers included."""
        return psutil.Process(command.process.pid).children(recursive=True)

    async def session(self, chat=None):
        every = await every_session(self.ground.db)
        return next(session for session in every if session.address.chat == str((chat or self.private).id))

    async def settled(self):
        """Wait until all that was sent is in the transcript and answered."""

        async def idle():
            return not await rows(self.ground, sa.select(sessions.sessions.c.id).where(sessions.sessions.c.due != ""))

        await self.tg.confirmed()
        await until(idle, 60)

    async def compactions(self):
        """The cuts that removed something, in order."""
        found = await rows(self.ground, cuts.select().order_by(cuts.c.session_id, cuts.c.id))
        return [row for row in found if row.reason in COMPACTIONS]

    async def spawn(self, *arguments, **environment):
        """Run `pith ARGUMENTS` in a process group of its own."""
        self.write()
        log = self.home.parent / f"pith-{next(self._logs)}.log"
        with log.open("wb") as output:
            process = await asyncio.create_subprocess_exec(
                *(sys.executable, "-m", "pith", *arguments),
                env=os.environ | {"PITH_HOME": str(self.home)} | environment,
                stdin=asyncio.subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
        self.processes.append(Command(process, log))
        return self.processes[-1]

    async def start(self, *arguments, **environment):
        """`spawn`, and wait until it says that it is ready."""
        command = await self.spawn(*arguments, **environment)
        await until(lambda: "Pith is ready" in command.output or command.process.returncode is not None, 90)
        assert command.process.returncode is None, command.output
        return command

    async def run(self, *arguments, **environment):
        """`spawn`, and return its exit code and all that it printed."""
        command = await self.spawn(*arguments, **environment)
        return await asyncio.wait_for(command.process.wait(), 120), command.output


class Command:
    def __init__(self, process, log):
        self.process, self.log = process, log

    @property
    def output(self):
        return self.log.read_text()

    async def stop(self, how=signal.SIGTERM):
        if self.process.returncode is None:
            self.process.send_signal(how)
        return await asyncio.wait_for(self.process.wait(), 60)


@asynccontextmanager
async def world_in(folder, window=32_000, **simulator):
    async with (
        TelegramSimulator(rate_limits=False) as tg,
        ModelSimulator(window, models=(CHAT_MODEL, SUMMARY_MODEL), **simulator) as sim,
    ):
        world = World(folder / "home", tg, sim)
        try:
            yield world
        finally:
            await asyncio.gather(*(command.stop() for command in world.processes))
