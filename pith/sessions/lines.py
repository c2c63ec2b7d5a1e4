"""A conversation from outside the workers, and the entries that it would have become had it been said here."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, tzinfo

from gateway.domain.chat import Address, Speaker
from gateway.domain.cut import Cut
from gateway.domain.entry import Entry, Role
from gateway.domain.message import Message
from gateway.domain.prompt import ToolCall
from workers.context.entries import replied, returned, said
from workers.context.policy import Limits
from workers.context.view import History

_NOTHING_IN_VIEW = History(Cut(), ())


@dataclass(frozen=True, slots=True)
class Line:
    """One message. Calls are followed by their results, in order."""

    role: Role
    text: str
    at: datetime | None = None
    """`None`: the time of the line before."""
    author: str = ""
    author_id: str = ""
    addressed: bool = True
    calls: tuple[ToolCall, ...] = ()
    call_id: str = ""
    failed: bool = False


def is_a_group(lines: Iterable[Line]) -> bool:
    said_by_users = [line for line in lines if line.role == "user"]
    speakers = {line.author_id or line.author for line in said_by_users}
    return len(speakers) > 1 or not all(line.addressed for line in said_by_users)


def entries_of(
    lines: Sequence[Line], first_seq: int, address: Address, zone: tzinfo, limits: Limits
) -> Iterator[Entry]:
    """A group's messages keep their speakers' names, wherever they are put."""
    address = replace(address, shared=address.shared or is_a_group(lines))
    at = next((line.at for line in lines if line.at), datetime.now(UTC))
    turn, answered = first_seq, True
    for seq, line in enumerate(lines, first_seq):
        at = line.at or at
        if line.role == "user":
            if line.addressed and answered:
                turn, answered = seq, False
            message = Message(address, "", Speaker(line.author_id, line.author), line.text, at)
            yield said(seq, turn if line.addressed else 0, message, zone, limits)
        elif line.role == "assistant":
            answered = not line.calls
            yield replied(seq, turn, at, line.text, line.calls)
        else:
            bare = Entry(seq, "tool", line.text, at, line.author, turn=turn, call_id=line.call_id, failed=line.failed)
            yield returned(bare, _NOTHING_IN_VIEW, limits.result_page())
