"""/compress: compact now, look at what that would do, or take the last compaction back."""

from dataclasses import replace

from gateway.domain.chat import Rank
from gateway.domain.command import Command
from gateway.domain.problem import Problem
from gateway.store import cuts, summaries, transcript
from workers import histories
from workers.commands.handler import Call, InOrder
from workers.compaction import Compaction
from workers.context.view import History
from workers.lease import Lease

WAIT_SECONDS = 120
LEAST_MIDDLE = 300
"""Tokens. Less than this is not worth a call: the record's frame and a summary would be as long."""

_NOTHING = "There is nothing to compress: the conversation is {tokens:,} tokens, and {why}."


async def compress(call: Call, lease: Lease) -> str:
    compaction = await Compaction.of(call.runtime, call.session, await lease.history(), asker=call.speaker)
    mode = "".join(call.argument.casefold().split()[:1]).strip("-.,:")
    if mode == "undo":
        return await _undo(lease, compaction)
    plan, history = compaction.plan, compaction.plan.history
    size = compaction.sizing.gauge.size(history.tokens)
    middle = [entry for entry in history.entries if entry.seq < plan.tail_from and entry.seq not in plan.must_stay]
    middle_tokens = sum(map(history.cost, middle))
    previewing = mode == "preview"
    refocusing = bool(call.argument and not previewing and history.cut.section("summary"))
    if middle_tokens < LEAST_MIDDLE and not refocusing:
        return _NOTHING.format(tokens=size, why="its recent messages are always kept word for word")
    if previewing:
        ratio = compaction.sizing.gauge.ratio
        return (
            f"/compress would summarise {len(middle):,} messages ({round(middle_tokens * ratio):,} tokens) and keep "
            f"the last {len(history.entries) - len(middle):,} word for word: from {size:,} tokens to at most "
            f"{min(size, round(compaction.at_best * ratio)):,}. Nothing has changed."
        )

    async with call.runtime.db.connect() as connection:
        await summaries.end_pauses(connection, call.session.id)
    result = await compaction.awaited("manual", WAIT_SECONDS, focus=call.argument)
    if result.cut.digested:
        raise Problem("The summariser did not answer, so nothing has changed. Please try again in a little while.")
    if result.tokens >= history.tokens and not refocusing:
        return _NOTHING.format(tokens=size, why="a summary would not make it smaller")
    lease.show(result)
    return f"Compressed {_change(compaction, result)}. Everything is still stored, and `/compress undo` brings it back."


async def _undo(lease: Lease, compaction: Compaction) -> str:
    db, session, now = lease.runtime.db, lease.session, compaction.plan.history
    if now.cut.undo_to is None:
        raise Problem("There is no compaction to undo.")
    async with db.connect() as connection:
        cut = await cuts.get(connection, session.id, now.cut.undo_to)
        kept = await transcript.picked(connection, session.id, cut.kept)
    entries = (*kept, *await histories.read(db, session.id, cut.tail_from, session.last_seq))
    restored = History(cut, entries).recut(replace(compaction.preamble.applied_to(cut), reason="undo"))
    if restored.tokens >= compaction.limits.hard_line:
        size, line = round(restored.tokens * compaction.sizing.gauge.ratio), compaction.sizing.limits.hard_line
        raise Problem(f"That cannot be undone: it would be {size:,} tokens, and the hard line is {line:,}.")
    lease.show(restored)
    return f"Restored {_change(compaction, restored)}. It now stays whole until the hard line, or the next /compress."


def _change(compaction: Compaction, after: History) -> str:
    before, gauge = compaction.plan.history, compaction.sizing.gauge
    return (
        f"{before.messages:,} → {after.messages:,} messages, "
        f"{gauge.size(before.tokens):,} → {round(after.tokens * gauge.ratio):,} tokens"
    )


HANDLER = InOrder(
    Command("compress", "Summarise the older messages now", "What to keep, or: preview, undo", Rank.MODERATOR), compress
)
