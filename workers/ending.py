"""Ending a turn, however it went, with a transcript that the next request can be built from."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime

from gateway.domain.entry import Entry
from gateway.domain.prompt import Native
from gateway.domain.reply import Reply
from workers.context.entries import replied
from workers.context.forms import counted
from workers.context.pairing import unanswered
from workers.lease import Lease

UNKNOWN_OUTCOME = "This call was interrupted, and whether it took effect is unknown. Check before repeating it."
LATE_NOTE = "This answer is late: I was away when you wrote."


def close_calls(lease: Lease, entries: Sequence[Entry]) -> None:
    """Give each call that was recorded and has no result the only honest one. It is never run again."""
    for call in unanswered(entries):
        result = Entry(
            lease.next_seq,
            "tool",
            UNKNOWN_OUTCOME,
            datetime.now(UTC),
            author=call.name,
            turn=lease.turn.seq,
            call_id=call.id,
            failed=True,
        )
        lease.append(counted(result))


def end_turn(
    lease: Lease, text: str, entries: Sequence[Entry], native: Native | None = None, *, paused: bool = False
) -> None:
    """Stage the reply with its entry. `entries` are the newest of the transcript."""
    close_calls(lease, entries)
    turn = lease.turn
    entry = replied(lease.next_seq, turn.seq, datetime.now(UTC), text, native=native)
    lease.append(replace(entry, paused=paused))
    notes = [LATE_NOTE] * turn.late + list(turn.notes)
    shown = "\n\n".join([entry.text, *(f"*{note}*" for note in notes)])
    lease.reply(Reply(shown, answers=turn.request.id, ticket=turn.request.ticket, turn=turn.seq))
    lease.set_turn(None)
