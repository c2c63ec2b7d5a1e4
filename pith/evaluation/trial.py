"""One engine's trial: play the script through the real compaction, then put each question to the real agent."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime

from gateway.domain.chat import OPERATOR
from gateway.domain.cut import Cut
from gateway.domain.entry import Entry
from gateway.domain.message import Message
from gateway.domain.problem import Problem
from gateway.domain.reply import Preview
from gateway.store import bills, summaries
from gateway.store.bills import Bill
from pith.evaluation.facts import Fact, holds
from pith.evaluation.seclusion import Rehearsal, throwaway
from pith.sessions.holding import holding
from workers import admission
from workers.agent import Agent
from workers.compaction import Compaction
from workers.context import spans
from workers.context.view import History
from workers.lease import Lease
from workers.progress import Progress
from workers.runtime import Runtime
from workers.sizing import sizing_of

WAIT_SECONDS = 900
"""For one compaction. In a chat its summaries are written ahead of need, however slow the summariser is."""


@dataclass(frozen=True, slots=True)
class Outcome:
    fact: Fact
    in_prompt: bool
    """Before the model called any tool."""
    answer: str
    tool_calls: int
    prompt_tokens: int

    @property
    def right(self) -> bool:
        return holds(self.answer, self.fact.value)

    @property
    def outdated(self) -> bool:
        """It gave the value that had been corrected, and not the new one."""
        return bool(self.fact.outdated) and not self.right and holds(self.answer, self.fact.outdated)


@dataclass(frozen=True, slots=True)
class Trial:
    engine: str
    compactions: int
    digested: int
    """Those in which a digest stood in for some summary that failed, as it would in a chat."""
    outcomes: Sequence[Outcome]
    bill: Bill
    fell_back: bool
    """Claude's compaction failed at least once, and the auxiliary model stood in, as it would in a chat."""


async def run(
    runtime: Runtime, stretches: Sequence[Sequence[Entry]], facts: Sequence[Fact], begin: Callable[[str], None]
) -> Trial:
    """`begin` is told of each compaction and each question."""
    engine = runtime.config.settings.compression.engine

    async def work(lease: Lease) -> Trial:
        cuts, outcomes = [], []
        for stretch in stretches:
            begin(f"{engine}: compacting")
            if cut := await _play(lease, stretch):
                cuts.append(cut)
        for fact in facts:
            begin(f"{engine}: asking")
            outcomes.append(await _ask(Rehearsal(lease), fact))
        async with runtime.db.connect() as connection:
            bill = await bills.of_session(connection, session.id, datetime.fromtimestamp(0, UTC))
            fell_back = engine == "claude" and bool(await summaries.cover(connection, lease.session))
        return Trial(engine, len(cuts), sum(cut.digested for cut in cuts), outcomes, bill, fell_back)

    async with throwaway(runtime.db) as session:
        return await holding(runtime, session.id, work)


async def _play(lease: Lease, stretch: Sequence[Entry]) -> Cut | None:
    """The cut that follows, if it made the view smaller and so was kept."""
    db = lease.runtime.db
    lease.append(*stretch)
    await lease.commit()
    async with db.connect() as connection:
        await summaries.end_pauses(connection, lease.session.id)  # In a chat they would have run out by now.
    history = await lease.history()
    result = await (await Compaction.of(lease.runtime, lease.session, history)).awaited("trigger", WAIT_SECONDS)
    async with db.connect() as connection:
        if result.cut.digested and not spans.written(await summaries.cover(connection, lease.session)):
            raise Problem("The summariser failed, so there is nothing to score. The cause is in the warning above.")
    if result.tokens >= history.tokens:
        return None
    lease.show(result)
    await lease.commit()
    return result.cut


async def _ask(lease: Rehearsal, fact: Fact) -> Outcome:
    session, seq = lease.session, lease.next_seq
    question = Message(session.address, "question", OPERATOR, fact.question, datetime.now(UTC))
    await admission.enter(lease, [question], (await sizing_of(lease.runtime, session)).page_limits)
    # The bare loop lets a failed call or a cap end the evaluation, where a chat would get it as an answer.
    await Agent(lease, Progress(Preview(session.address, session.id, seq, question.id))).work()

    history = await lease.history()
    asked = History(replace(history.cut, live_from=0), tuple(entry for entry in history.entries if entry.seq <= seq))
    prompt = asked.prompt()
    shown = "\n".join([prompt.system, *(message.text for message in prompt.messages)])
    calls = sum(len(entry.calls) for entry in history.entries if entry.seq > seq)
    return Outcome(fact, holds(shown, fact.value), history.entries[-1].text, calls, prompt.tokens)
