"""The compact worker: indexes what was said, and writes summaries before they are needed."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta

from gateway.domain.session import Session
from gateway.store import sessions, summaries
from workers.compaction import Compaction
from workers.context import spans
from workers.context.economy import thrifty
from workers.context.policy import IN_SIGHT
from workers.context.summary import weight
from workers.recall.index import catch_up
from workers.runtime import Runtime
from workers.sizing import sizing_of
from workers.summariser import Summariser
from workers.upkeep import WORTH_IT

IN_USE = timedelta(days=7)
"""A group that has not asked the bot anything for this long pays for no summaries until it does."""


async def run(runtime: Runtime, session_id: int) -> None:
    async with runtime.db.connect() as connection:
        session = await sessions.get(connection, session_id)
    if session and runtime.config.settings.compression.engine != "trim" and await _may_spend(runtime, session):
        await _prepare(runtime, session)


async def index(runtime: Runtime, session_id: int) -> None:
    await catch_up(runtime.db, session_id)


async def _may_spend(runtime: Runtime, session: Session) -> bool:
    idle = datetime.now(UTC) - session.measure.at if session.measure else IN_USE
    if session.turn or idle < timedelta(minutes=5):
        return True
    if idle >= IN_USE:
        return False
    async with runtime.db.connect() as connection:
        spent = await summaries.summarised_today(connection, session.id)
    return spent < runtime.config.settings.compression.daily_background_tokens


async def _prepare(runtime: Runtime, session: Session) -> None:
    # Claude writes its own summaries, but only ours can replace a digest.
    in_sight = runtime.config.settings.compression.engine == "summary"
    in_sight &= (await sizing_of(runtime, session)).cut_in_sight(session)
    history = await runtime.histories.load(runtime.db, session)
    if not in_sight and not history.cut.digested:
        return
    compaction = await Compaction.of(runtime, session, history)
    in_sight &= compaction.at_best <= max(history.tokens, compaction.limits.due_at) * WORTH_IT

    # A session on its way to the trigger has the whole budget, like one that is compacted by hand.
    below_sight = history.tokens < compaction.limits.due_at * IN_SIGHT
    if compaction.sizing.is_long(session) and below_sight:
        compaction = replace(compaction, plan=thrifty(compaction.plan))

    summariser = await compaction.summariser(background=True)
    cover = await summariser.cover()
    gaps = spans.gaps(cover, session.start_seq, session.last_seq if in_sight else history.cut.tail_from - 1)
    if gaps and gaps[-1][1] == session.last_seq and gaps[-1][0] >= history.cut.tail_from:
        newest = sum(history.cost(entry) for entry in history.entries if entry.seq >= gaps[-1][0])
        overdue = history.tokens >= compaction.limits.due_at and gaps[-1][0] < compaction.plan.tail_from
        if newest < compaction.plan.span_tokens and not overdue:
            gaps.pop()  # too little for a span of its own yet
    await summariser.write_spans(gaps)
    await _condense(summariser)


async def _condense(summariser: Summariser) -> None:
    """Keep the tree rolled up, and what would stand in the prompt within its budget."""
    await summariser.roll_up()
    while weight(spans.written(await summariser.cover())) > summariser.plan.summary_tokens * 0.85:
        if not await summariser.restate():
            return
