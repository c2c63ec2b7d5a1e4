"""A conversation held directly with a `Model`, on a simulator's clock, with no agent in between."""

from contextlib import asynccontextmanager
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from gateway.domain.chat import Address, Preferences, Rank, Speaker
from gateway.domain.message import Message
from gateway.domain.prompt import AssistantMessage, Prompt, ToolMessage, ToolSpec, UserMessage
from gateway.domain.session import Measure, Turn
from gateway.settings.schema import Config, Settings
from gateway.store import sessions
from gateway.store.ledger import ledger
from workers.context import tokens
from workers.models.catalog import Models
from workers.models.model import Errand
from workers.models.retry import RetryPolicy

ADMIN = Speaker("1", "Ada", Rank.ADMIN)
MEMBER = Speaker("2", "Ben", Rank.MEMBER)
KEYS = {f"{provider}_API_KEY": "key" for provider in ("OPENAI", "ANTHROPIC", "OPENROUTER", "DEEPSEEK", "GEMINI")}
LOOK = ToolSpec("look", "Look something up.", '{"type":"object","properties":{}}')
BRISK = RetryPolicy(first_pause=0.001)


def words(count):
    """Text of about this many tokens."""
    return " word" * count


def config_for(sim, model=None, *, secrets=KEYS, **settings):
    model = {"name": "simulated", "base_url": sim.url, **(model or {})}
    return Config(Path(), Settings.model_validate({"model": model, **settings}), secrets)


def clock_of(sim):
    return lambda: datetime.fromtimestamp(sim.now(), UTC)


def models_at(sim, db, model=None, *, retry=BRISK, **settings):
    """Each stands for a process of its own."""
    return Models.open(config_for(sim, model, **settings), db, clock=clock_of(sim), retry=retry)


@asynccontextmanager
async def talking(sim, db, model=None, **settings):
    async with models_at(sim, db, model, **settings) as models:
        yield await Talk.begin(models, db)


async def ledger_rows(db):
    async with db.connect() as connection:
        return (await connection.execute(ledger.select().order_by(ledger.c.at))).all()


class Talk:
    def __init__(self, models, session):
        self.models, self.session = models, session
        self.system, self.tools, self.messages = words(1500), (LOOK,), []
        self._sizes = {}

    @classmethod
    async def begin(cls, models, db, chat="1", title=""):
        async with db.connect() as connection:
            return cls(models, await sessions.ensure(connection, Address("telegram", chat), title))

    async def model(self):
        return await self.models.chat(Preferences())

    async def say(self, text="Hello.", speaker=ADMIN, *, images=(), on_text=None, result=2000):
        """A whole turn. Each tool call gets a result of that many tokens, which shrinks when the turn ends."""
        request = Message(self.session.address, "1", speaker, text, datetime.now(UTC))
        self.session = replace(
            self.session, turn=Turn((self.session.turn.seq if self.session.turn else 0) + 1, request)
        )
        model, turn = await self.model(), [UserMessage(text, images)]
        settled, said = len(self.messages) + 1, self.session.said_tokens - self.session.tokens
        while True:
            prompt = Prompt(self.system, (*self.messages, *turn), self.tools, settled)
            size = sum(map(self._size, (self.system, *(message.text for message in prompt.messages))))
            self.session = replace(self.session, tokens=size, said_tokens=size + said)
            reply = await model.complete(replace(prompt, tokens=size), Errand(self.session, "reply", speaker), on_text)
            if usage := reply.usage:
                now = self.models.accounts.now()
                measure = Measure(model.name, self.session.cut_id, size, usage.input, usage.cache_read, now)
                self.session = replace(self.session, measure=measure)
            turn.append(AssistantMessage(reply.text, reply.calls, reply.native, "live"))
            turn += [ToolMessage(call.id, call.name, words(result)) for call in reply.calls]
            if not reply.calls:
                self.messages += map(_finished, turn)
                return reply

    async def summarise(self, text="Summarise this.", **errand):
        prompt = Prompt("", (UserMessage(text),), tokens=self._size(text))
        return await (await self.models.summariser()).complete(prompt, Errand(self.session, "summary", **errand))

    def cut(self, keep):
        """Drop all but the last `keep` turns."""
        starts = [index for index, message in enumerate(self.messages) if isinstance(message, UserMessage)]
        dropped, self.messages = self.messages[: starts[-keep]], self.messages[starts[-keep] :]
        size = self.session.tokens - sum(self._size(message.text) for message in dropped)
        self.session = replace(self.session, cut_id=self.session.cut_id + 1, tokens=size)

    def _size(self, text):
        if text not in self._sizes:
            self._sizes[text] = tokens.count(text) + tokens.MESSAGE_TOKENS
        return self._sizes[text]


def _finished(message):
    if isinstance(message, AssistantMessage):
        return replace(message, native=None, standing="finished")
    return replace(message, text=message.text[:200]) if isinstance(message, ToolMessage) else message
