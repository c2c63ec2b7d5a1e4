"""The workers' runtime, with every way out closed but the models and the ledger."""

import asyncio
import uuid
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing
from dataclasses import replace
from datetime import timedelta

from gateway.domain.chat import Address
from gateway.domain.prompt import Prompt, ToolCall, UserMessage
from gateway.domain.session import Session
from gateway.ground import Ground
from gateway.queues import Job, Queues
from gateway.settings.compression import CompressionSettings
from gateway.store import roster, sessions
from gateway.store.database import Database
from gateway.store.ledger import Amount
from gateway.store.preamble import StoredPreamble
from workers.context.view import History
from workers.keeper import Watch
from workers.lease import Lease
from workers.models.accounts import Accounts, Tab
from workers.models.catalog import Models
from workers.models.errand import Errand
from workers.runtime import Runtime
from workers.tools import expand, recall
from workers.tools.offer import Offer
from workers.tools.specs import cost
from workers.tools.tool import Result, Scope
from workers.tools.toolbox import Toolbox

MOST_STEPS = 4
"""Of tool calls, for one question."""

_TOOLS = (recall.TOOL.name, expand.TOOL.name)
_PREFIX = "eval/"
"""No name that `pith chat` takes starts so."""
_ABANDONED = timedelta(minutes=1)


class _NoQueues(Queues):
    """A running worker would compact the session by its own settings, and spend on it unasked."""

    async def wake(self, job: Job, *ids: int) -> None:
        """The evaluation does this work itself."""


class _RecallOnly(Toolbox):
    async def offer(self, session: Session, window: int, stored: StoredPreamble) -> Offer:
        offer = await super().offer(session, window, stored)
        tools = tuple(spec for spec in offer.tools if spec.name in _TOOLS)
        sections = tuple(section for section in offer.sections if section.name != "skills")
        return Offer(tools, sum(map(cost, tools)), sections)

    async def call(self, call: ToolCall, scope: Scope) -> Result:
        if call.name not in _TOOLS:
            return Result(f"There is no tool named {call.name[:64]!r}.", failed=True)
        return await super().call(call, scope)


class _EvaluationAccounts(Accounts):
    """Calls are capped as any are. The ledger files them under `eval`, and credits compaction with no saving."""

    @asynccontextmanager
    async def open(self, errand: Errand, model: str, held: Amount) -> AsyncIterator[Tab]:
        async with super().open(replace(errand, purpose="eval", cache_key=errand.key), model, held) as tab:
            try:
                yield tab
            finally:
                tab.trace = None  # One question does not carry on from another, as the cache watchdog would assume.
                tab.settlement = tab.settlement and replace(tab.settlement, spared_tokens=0, saved_by_compaction=None)


@asynccontextmanager
async def secluded(ground: Ground, compression: CompressionSettings) -> AsyncIterator[Runtime]:
    changes = {"compression": compression, "mcp_servers": {}, "max_turns": MOST_STEPS}
    config, db = replace(ground.config, settings=ground.config.settings.model_copy(update=changes)), ground.db
    with closing(_NoQueues(ground.queues.url)) as queues:
        async with (
            Models.open(config, db, accounts=_EvaluationAccounts) as models,
            _RecallOnly.open(config, db) as toolbox,
        ):
            yield Runtime(config, db, queues, ground.signals, models, toolbox)


@asynccontextmanager
async def throwaway(db: Database) -> AsyncIterator[Session]:
    """A session that is gone afterwards, with any that a killed evaluation has left."""
    async with db.connect() as connection:
        await roster.remove_abandoned(connection, "terminal", _PREFIX, _ABANDONED)
        session = await sessions.ensure(connection, Address("terminal", _PREFIX + uuid.uuid4().hex), "pith eval recall")

    async def remove() -> None:
        async with db.connect() as connection:
            await roster.remove_chat(connection, session.chat.id)

    try:
        yield session
    finally:
        await asyncio.shield(remove())


class _SharedUpToTheQuestion(History):
    def prompt(self) -> Prompt:
        """Marks where the questions' prompts part, so that a provider caches what comes before for them all."""
        prompt = super().prompt()
        question = max(index for index, message in enumerate(prompt.messages) if isinstance(message, UserMessage))
        return replace(prompt, settled=min(prompt.settled, question))


class Rehearsal(Lease):
    """A lease that commits nothing. No worker can resume its turn, and no later turn can see or recall it."""

    def __init__(self, lease: Lease) -> None:
        super().__init__(lease.runtime, lease.session, Watch(lease.session))

    async def history(self) -> History:
        history = await super().history()
        return _SharedUpToTheQuestion(history.cut, history.entries)

    async def commit(self, *, keep: bool = True) -> None:
        self.session = replace(self.session, tokens=(await self.history()).tokens)
