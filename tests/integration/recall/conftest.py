from dataclasses import replace
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import pytest
import sqlalchemy as sa

from gateway.domain.chat import Address, Rank, Speaker
from gateway.domain.entry import Entry
from gateway.settings.schema import Settings
from gateway.store import sessions, transcript
from workers.recall.search import Sight, ride_along
from workers.tools.tool import Scope


class Talk:
    """A session that a test speaks into, an hour to each entry."""

    def __init__(self, db, session):
        self.db, self.session, self.turn = db, session, 0

    async def say(self, text, role="user", author="Sam", **fields):
        seq = self.session.last_seq + 1
        self.turn = seq if role == "user" else self.turn
        at = datetime(2025, 3, 1, tzinfo=UTC) + timedelta(hours=seq)
        entry = Entry(seq, role, text, at, author, **{"turn": self.turn} | fields)
        async with self.db.connect() as connection:
            await transcript.append(connection, self.session.id, [entry])
        self.session = replace(self.session, last_seq=seq)
        return seq

    async def chatter(self, turns=6):
        for n in range(turns):
            await self.say(f"The weather stays mild and the garden grows{'!' * n}")
            await self.say("Lovely to hear.", "assistant", "")

    async def ask(self, request, budget=2000, **sight):
        sight = Sight(**{"tail_from": self.session.last_seq + 1} | sight)
        return await ride_along(self.db, self.session, request, sight, budget)

    async def use(self, tool, rank=Rank.MEMBER, settings=None, **arguments):
        runtime = SimpleNamespace(db=self.db, config=SimpleNamespace(settings=settings or Settings()))
        scope = Scope(runtime, self.session, Speaker("1", "Sam", rank), (), page_tokens=3000)
        return await tool.run(scope, tool.arguments(**arguments))


@pytest.fixture
def open_talk(db):
    async def opened(chat, shared=False):
        async with db.connect() as connection:
            return Talk(db, await sessions.ensure(connection, Address("telegram", chat, shared=shared)))

    return opened


@pytest.fixture
async def talk(open_talk):
    return await open_talk("1")


@pytest.fixture
def whole_index(db):
    """Every row of the index, as folded text."""

    async def dump():
        async with db.connect() as connection:
            rows = sa.text("SELECT p::text FROM passages p UNION ALL SELECT p::text FROM postings p")
            return "\n".join(await connection.scalars(rows)).lower()

    return dump
