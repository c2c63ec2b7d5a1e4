"""When a session is summarised and cut: ahead of need, where it pays, at the trigger, and at the hard line."""

from dataclasses import replace

import structlog

from gateway.domain.cut import Reason
from gateway.domain.session import Session
from workers.compaction import Compaction
from workers.context import economy
from workers.context.view import History
from workers.lease import Lease
from workers.runtime import Runtime
from workers.sizing import Sizing

WORTH_IT = 0.8
"""Below the hard line, a compaction that would leave more than this share is not made.

So a session whose prefix and requests alone pass the trigger does not compact at every step, and the
pause ends by itself once there is enough to remove.
"""

DIGEST_NOTE = "The summariser was not available, so I am working from extracts of the older messages for now."

log = structlog.get_logger()


async def invite_compactor(runtime: Runtime, session: Session, said_before: int, sizing: Sizing) -> None:
    """Each time a session has grown by another stride, have it indexed and, if a cut is in sight, summarised."""
    stride = sizing.limits.stride
    if session.said_tokens // stride > said_before // stride:
        if sizing.cut_in_sight(session):
            await runtime.queues.wake("compact", session.id)
        await runtime.queues.wake("index", session.id)


async def where_it_pays(lease: Lease, sizing: Sizing) -> None:
    """Between turns only: within one, the model keeps all that its tools returned for as long as it fits."""
    history, measure = await lease.history(), lease.session.measure
    if measure is None or not sizing.limits.early_cuts or history.cut.reason == "undo":
        return
    recut = measure.cut_id != lease.session.cut_id
    if recut and history.cut.reason == "manual":  # /compress has just said what it keeps
        return
    lapsed = not sizing.model.cache_warm(replace(lease.session, cut_id=measure.cut_id))
    warm = not (recut or lapsed)
    if warm and not sizing.is_long(lease.session):
        return

    def pays(after: int) -> bool:
        return economy.pays(history.tokens, after, measure.rent, sizing.cache_prices, warm=warm)

    limits = sizing.estimated_limits
    if lapsed and sizing.is_long(lease.session):
        limits = economy.after_a_pause(limits)
    if pays(history.tokens - economy.surplus(history, limits)):
        compaction = await Compaction.of(lease.runtime, lease.session, history, lambda _: limits)
        if result := await compaction.early(pays):
            await _adopt(lease, sizing, result)


async def at_trigger(lease: Lease, sizing: Sizing) -> None:
    """Swap in the prepared summaries, or go on until they are ready."""
    history = await lease.history()
    if history.cut.reason == "undo":
        return
    compaction = await Compaction.of(lease.runtime, lease.session, history)
    if compaction.at_best > history.tokens * WORTH_IT:
        return
    if result := await compaction.prepared("trigger", compaction.limits.target):
        await _adopt(lease, sizing, result)
    elif compaction.engine == "claude":
        await _adopt(lease, sizing, await _wait_for(lease, compaction, "trigger"))
    else:
        await lease.runtime.queues.wake("compact", lease.session.id)


async def at_hard_line(lease: Lease, sizing: Sizing, reason: Reason, squeeze: float = 1) -> None:
    """Compact now. Whatever is ready will do if it gets below the trigger; only otherwise does anybody wait.

    `squeeze` shrinks every limit, for a provider that has refused what should have fitted.
    """
    compaction = await Compaction.of(
        lease.runtime,
        lease.session,
        await lease.history(),
        lambda limits: limits.scaled(squeeze),
        lease.turn.request.speaker,
    )
    most = min(compaction.limits.trigger, int(compaction.plan.history.tokens * WORTH_IT))
    await _adopt(lease, sizing, await compaction.prepared(reason, most) or await _wait_for(lease, compaction, reason))


async def repair(lease: Lease) -> None:
    """Rebuild a record that an erasure emptied, or that holds a digest for which there are summaries now."""
    history = await lease.history()
    if not history.cut.digested:
        return
    result = await (await Compaction.of(lease.runtime, lease.session, history)).repaired()
    if result:
        lease.show(result)
    if not result or result.cut.digested:
        await lease.runtime.queues.wake("compact", lease.session.id)


async def _wait_for(lease: Lease, compaction: Compaction, reason: Reason) -> History:
    async with lease.interruptible():
        return await compaction.awaited(reason, lease.runtime.config.settings.compression.summary_wait)


async def _adopt(lease: Lease, sizing: Sizing, result: History) -> None:
    history = await lease.history()
    if result.tokens >= history.tokens:
        return
    before, after = sizing.gauge.size(history.tokens), round(result.tokens * sizing.gauge.ratio)
    notes = [DIGEST_NOTE] if result.cut.digested and result.cut.tail_from > history.cut.tail_from else []
    if lease.session.chat.preferences.announce_compaction:
        notes.append(f"Compacted the conversation from {before:,} to {after:,} tokens.")
    lease.set_turn(replace(lease.turn, notes=tuple(dict.fromkeys([*lease.turn.notes, *notes]))))
    lease.show(result)
    await lease.commit()
    log.info("compacted", reason=result.cut.reason, before=before, after=after, digest=result.cut.digested)
    if result.cut.digested:
        await lease.runtime.queues.wake("compact", lease.session.id)
