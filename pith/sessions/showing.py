"""What `pith sessions list`, `show` and `import` print."""

import shlex
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from textwrap import indent

from gateway.domain.entry import Entry
from gateway.domain.session import Session
from gateway.platforms.terminal.text import inert
from gateway.store import bills, cuts, roster
from gateway.store.bills import Bill
from gateway.store.database import Database
from gateway.store.roster import Listed
from pith.printing import local, one_line, print_table
from pith.sessions.names import name_of
from pith.sessions.reading import Conversation
from workers.context.export import as_record, speaker_of, words_of
from workers.models.figures import cost_of, plural

_MOST_SHOWN = 1000
"""Characters of one message."""


@dataclass(frozen=True, slots=True)
class Details:
    listed: Listed
    messages: int
    earlier_messages: int
    """From before /new."""
    summary: str
    bill: Bill
    last: Sequence[Entry]


async def details_of(db: Database, listed: Listed, last: int) -> Details:
    session = listed.session
    async with db.connect() as connection:
        current = await roster.stored_messages(connection, session.id, session.start_seq)
        summary = (await cuts.get(connection, session.id, session.cut_id)).section("summary")
        return Details(
            listed,
            current,
            await roster.stored_messages(connection, session.id) - current,
            summary.text if summary else "",
            await bills.of_session(connection, session.id, session.started_at),
            await roster.last_messages(connection, session, last),
        )


def _state(session: Session) -> str:
    return "answering" if session.turn else "waiting" if session.pending else "idle"


def listed_as_json(listed: Listed) -> dict[str, object]:
    session = listed.session
    return {
        "id": session.id,
        "name": name_of(session.address),
        **asdict(session.address),
        "title": session.chat.title,
        "state": _state(session),
        "waiting": session.pending,
        "view_tokens": session.tokens,
        "said_tokens": session.said_tokens,
        "started_at": session.started_at.isoformat(),
        "active_at": listed.active_at.isoformat(),
    }


def details_as_json(details: Details) -> dict[str, object]:
    return listed_as_json(details.listed) | {
        "messages": details.messages,
        "earlier_messages": details.earlier_messages,
        "summary": details.summary or None,
        "usage": asdict(details.bill),
        "last_messages": [as_record(entry) for entry in details.last],
    }


def print_list(page: Sequence[Listed], timezone: str) -> None:
    def row(listed: Listed) -> Sequence[str]:
        session = listed.session
        names = str(session.id), name_of(session.address), one_line(session.chat.title, 40)
        sizes = f"{session.tokens:,}", f"{session.said_tokens:,}"
        return *names, *sizes, local(listed.active_at, timezone), _state(session)

    headings = "Id", "Session", "Title", "View", "Said", "Last active", "State"
    print_table(headings, map(row, page), numbers=("Id", "View", "Said"))


def print_details(details: Details, timezone: str) -> None:
    session, bill = details.listed.session, details.bill
    earlier = f", and {details.earlier_messages:,} from before /new" * bool(details.earlier_messages)
    facts = {
        "Session": f"{session.id}, {name_of(session.address)}",
        "Title": session.chat.title,
        "State": _state(session) + f", with {plural(session.pending, 'message')} in the inbox" * bool(session.pending),
        "Last active": f"{local(details.listed.active_at, timezone)} ({timezone})",
        "Messages": f"{details.messages:,}{earlier}",
        "Tokens": f"{session.tokens:,} in view, of {session.said_tokens:,} said",
        "Cost": f"{cost_of(bill)} for {plural(bill.calls, 'model call')}",
    }
    for name, value in facts.items():
        print(f"{name:<13}{one_line(value)}")
    if details.summary:
        _print_block("What the model is told of the past", details.summary)
    for entry in details.last:
        words = words_of(entry)
        rest = f"… [{len(words) - _MOST_SHOWN:,} more characters]" * (len(words) > _MOST_SHOWN)
        _print_block(f"#{entry.seq} {speaker_of(entry)}, {local(entry.at, timezone)}", words[:_MOST_SHOWN] + rest)


def import_as_json(session: Session, conversation: Conversation) -> dict[str, object]:
    return {
        "id": session.id,
        "name": name_of(session.address),
        "messages": len(conversation.lines),
        "left_out": conversation.left_out,
        "unfinished_calls": conversation.unfinished,
    }


def print_import(session: Session, conversation: Conversation) -> None:
    address = session.address
    print(f"Imported {plural(len(conversation.lines), 'message')} into session {session.id}, {name_of(address)}.")
    if conversation.left_out:
        print(f"Left out {plural(conversation.left_out, 'message')}: system prompts and blank replies.")
    if conversation.unfinished:
        print(f"The file ends with {plural(conversation.unfinished, 'call')} with no result, kept as interrupted.")
    if address.platform == "terminal":
        print(f"Carry on with: pith chat --session={shlex.quote(address.chat)}")


def _print_block(heading: str, text: str) -> None:
    print(f"\n{one_line(heading)}\n{indent(inert(text), '    ')}")
