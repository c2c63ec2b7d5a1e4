"""/compress: compact now, look at what that would do, or take the last compaction back."""

from dataclasses import replace

from gateway.domain.chat import Rank, Speaker
from gateway.domain.command import Command
from gateway.domain.cut import Cut
from gateway.domain.entry import Entry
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
_ALL_RECENT = "its recent messages are always kept word for word"


async def _command(call: Call, lease: Lease) -> str:
    word, *more = call.argument.casefold().split() or [""]
    word = word.strip("-.,:")
    if word not in _MODES:
        return await compress(lease, call.speaker, call.argument)
    if more:
        raise Problem(
            f"Nothing has changed. Send `/compress {word}` alone or, to give a focus, start with a word such as `keep`."
        )
    return await _MODES[word](lease, call.speaker)


async def preview(lease: Lease, asker: Speaker) -> str:
    compaction = await _compaction(lease, asker)
    history, gauge, middle = compaction.plan.history, compaction.sizing.gauge, _middle(compaction)
    size, middle_tokens = gauge.size(history.tokens), sum(map(history.cost, middle))
    if middle_tokens < LEAST_MIDDLE:
        return _NOTHING.format(tokens=size, why=_ALL_RECENT)
    return (
        f"/compress would summarise {len(middle):,} messages ({round(middle_tokens * gauge.ratio):,} tokens) and keep "
        f"the last {len(history.entries) - len(middle):,} word for word, after the opening and the summary: "
        f"from {size:,} tokens to at most {min(size, round(compaction.at_best * gauge.ratio)):,}. Nothing has changed."
    )


async def compress(lease: Lease, asker: Speaker, focus: str = "") -> str:
    compaction = await _compaction(lease, asker)
    history = compaction.plan.history
    size = compaction.sizing.gauge.size(history.tokens)
    refocusing = bool(focus and history.cut.section("summary"))
    if sum(map(history.cost, _middle(compaction))) < LEAST_MIDDLE and not refocusing:
        return _NOTHING.format(tokens=size, why=_ALL_RECENT)
    async with lease.runtime.db.connect() as connection:
        await summaries.end_pauses(connection, lease.session.id)
    result = await compaction.awaited("manual", WAIT_SECONDS, focus=focus)
    if result.cut.digested:
        raise Problem("The summariser did not answer, so nothing has changed. Please try again in a little while.")
    if result.tokens >= history.tokens and not refocusing:
        return _NOTHING.format(tokens=size, why="a summary would not make it smaller")
    lease.show(result)
    return f"Compressed {_change(compaction, result)}. Everything is still stored, and `/compress undo` brings it back."


async def undo(lease: Lease, asker: Speaker) -> str:
    compaction = await _compaction(lease, asker)
    db, session, now = lease.runtime.db, lease.session, compaction.plan.history

    def refuse_past_the_hard_line(tokens: int) -> None:
        if tokens >= compaction.limits.hard_line:
            size, line = round(tokens * compaction.sizing.gauge.ratio), compaction.sizing.limits.hard_line
            raise Problem(f"That cannot be undone: it would be {size:,} tokens, and the hard line is {line:,}.")

    if now.cut.undo_to is not None:
        async with db.connect() as connection:
            cut = await cuts.get(connection, session.id, now.cut.undo_to)
            kept = await transcript.picked(connection, session.id, cut.kept)
    elif now.cut.tail_from > session.start_seq:  # An erasure took the earlier cuts, which leaves the whole.
        refuse_past_the_hard_line(session.said_tokens)
        cut, kept = Cut(tail_from=session.start_seq, dropped_skills=now.cut.dropped_skills), ()
    else:
        raise Problem("There is no compaction to undo.")
    entries = (*kept, *await histories.read(db, session.id, cut.tail_from, session.last_seq))
    restored = History(cut, entries).recut(replace(compaction.preamble.applied_to(cut), reason="undo"))
    refuse_past_the_hard_line(restored.tokens)
    lease.show(restored)
    return f"Restored {_change(compaction, restored)}. It now stays whole until the hard line, or the next /compress."


async def _compaction(lease: Lease, asker: Speaker) -> Compaction:
    return await Compaction.of(lease.runtime, lease.session, await lease.history(), asker=asker)


def _middle(compaction: Compaction) -> list[Entry]:
    plan = compaction.plan
    return [entry for entry in plan.history.entries if entry.seq < plan.tail_from and entry.seq not in plan.must_stay]


def _change(compaction: Compaction, after: History) -> str:
    before, gauge = compaction.plan.history, compaction.sizing.gauge
    return (
        f"{before.messages:,} → {after.messages:,} messages, "
        f"{gauge.size(before.tokens):,} → {round(after.tokens * gauge.ratio):,} tokens"
    )


_MODES = {"preview": preview, "undo": undo}

HANDLER = InOrder(
    Command("compress", "Summarise the older messages now", "What to keep, or: preview, undo", Rank.MODERATOR), _command
)
