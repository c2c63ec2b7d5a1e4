"""Tools called directly, as the agent calls them, with no model in between."""

import json
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from types import SimpleNamespace

from gateway.domain.chat import Address, Rank, Speaker
from gateway.domain.message import Invocation, Message
from gateway.domain.prompt import ToolCall
from gateway.settings import parsing
from gateway.settings.schema import Config, Settings
from gateway.store import preamble, sessions
from gateway.store.outbox import outbox
from workers.commands.handler import Call
from workers.tools.tool import Scope
from workers.tools.toolbox import Toolbox

ADMIN = Speaker("1", "Ada", Rank.ADMIN)
MEMBER = Speaker("2", "Ben", Rank.MEMBER)
MODERATOR = Speaker("3", "Cleo", Rank.MODERATOR)

PRIVATE = Address("telegram", "1")
GROUP = Address("telegram", "-100", shared=True)
OTHER_GROUP = Address("telegram", "-200", shared=True)


@asynccontextmanager
async def worker(home, db, signals=None, *, start=True, secrets=None, **settings):
    """Each stands for a process of its own."""
    config = Config(home, Settings.model_validate(settings), secrets or {})
    async with Toolbox.open(config, db) as toolbox:
        if start:
            await toolbox.start()
        yield Worker(config=config, db=db, signals=signals, toolbox=toolbox)


class Worker(SimpleNamespace):
    async def seat(self, speaker=ADMIN, address=PRIVATE):
        async with self.db.connect() as connection:
            session = await sessions.ensure(connection, address)
        return Seat(Scope(self, session, speaker, (), page_tokens=8000))


@dataclass
class Seat:
    """One speaker in one chat."""

    scope: Scope

    def but(self, **changes):
        return Seat(replace(self.scope, **changes))

    async def offer(self, window=200_000):
        runtime, session = self.scope.runtime, self.scope.session
        async with runtime.db.connect() as connection:
            stored = await preamble.read(connection, session)
        return await runtime.toolbox.offer(session, window, stored)

    async def section(self, name, window=200_000):
        return next((each.text for each in (await self.offer(window)).sections if each.name == name), None)

    async def call(self, tool, /, **arguments):
        return await self.scope.runtime.toolbox.call(call_of(tool, **arguments), self.scope)

    async def text(self, tool, /, **arguments):
        result = await self.call(tool, **arguments)
        assert not result.failed, result.text
        return result.text

    async def failure(self, tool, /, **arguments):
        result = await self.call(tool, **arguments)
        assert result.failed, result.text
        return result.text

    async def command(self, module, argument=""):
        session, typed = self.scope.session, Invocation(module.HANDLER.command.name, argument)
        message = Message(session.address, "1", self.scope.requester, "", datetime.now(UTC), command=typed)
        return await module.HANDLER.run(Call(self.scope.runtime, session, message))

    async def replies(self):
        async with self.scope.runtime.db.connect() as connection:
            rows = await connection.execute(outbox.select().order_by(outbox.c.id))
        return [row.reply for row in rows if row.session_id == self.scope.session.id]


def settings_of(text):
    return parsing.validate(parsing.written(text))


def call_of(tool, /, **arguments):
    return ToolCall("call", tool, json.dumps(arguments))


def write_skill(home, name, description="Does one thing well.", body="Follow these steps.", folder=None):
    path = home / "skills" / (folder or name)
    path.mkdir(parents=True, exist_ok=True)
    (path / "SKILL.md").write_text(f"---\nname: {name}\ndescription: {description}\n---\n\n{body}\n")
    return path
