"""Moving messages from the inbox into the transcript."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from functools import partial
from itertools import takewhile

from gateway.domain.entry import UNTRACED, Entry
from gateway.domain.message import Message
from gateway.domain.reply import Reply
from gateway.domain.session import Turn
from gateway.store import inbox, transcript
from gateway.store.inbox import Letter
from workers.attachments import Unpacked, unpack
from workers.context.entries import said
from workers.context.forms import counted
from workers.context.policy import Limits
from workers.context.prompts import prompt
from workers.lease import Lease
from workers.lengthy import off_the_loop_if_long

BATCH = 500
"""Rows moved in one commit. A longer backlog goes back to the queue between batches, behind other chats."""

LATE = timedelta(hours=2)
MOST_JOINED = 20


def is_talk(letter: Letter) -> bool:
    return letter.message.command is None and letter.message.event != "deleted"


def opening(letters: Sequence[Letter], limits: Limits) -> list[Letter]:
    """The talk at the front of the inbox, up to the end of the first requester's unbroken run of requests."""
    talk = list(takewhile(is_talk, letters))
    requester = next((letter.message.speaker.id for letter in talk if letter.message.addressed), None)
    if requester is None:
        return talk
    run = takewhile(lambda letter: not letter.message.addressed or letter.message.speaker.id == requester, talk)
    return joining(list(run), requester, limits)


def joining(letters: Sequence[Letter], requester: str, limits: Limits) -> list[Letter]:
    """The requester's further messages, with the chatter before them. Others' requests keep their place."""
    chosen: list[Letter] = []
    end = requests = characters = 0
    for letter in takewhile(is_talk, letters):
        message = letter.message
        if not message.addressed:
            chosen.append(letter)
        elif message.speaker.id == requester:
            requests, characters = requests + 1, characters + len(message.text)
            if end and (requests > MOST_JOINED or characters > limits.request_page):
                break
            chosen.append(letter)
            end = len(chosen)
    return chosen[:end]


async def waiting(lease: Lease) -> Sequence[Letter]:
    async with lease.runtime.db.connect() as connection:
        return await inbox.waiting(connection, lease.session.id, BATCH)


async def admit(lease: Lease, letters: Sequence[Letter], limits: Limits) -> None:
    lease.take(letters)
    await enter(lease, [letter.message for letter in letters], limits)


async def enter(lease: Lease, messages: Sequence[Message], limits: Limits) -> None:
    """Stage these as entries. The first request opens a turn, unless one is open."""
    zone = lease.session.zone(lease.runtime.config.settings.timezone)
    seq_of = await _quoted(lease, messages)
    entries: list[Entry] = []
    for message in messages:
        seq = lease.next_seq + len(entries)
        unpacked = await unpack(lease.runtime, lease.session, message)
        if message.addressed:
            _heed(lease, message, seq, unpacked)
        turn = lease.turn.seq if message.addressed and unpacked.readable else 0
        source = seq_of.get(message.quoted_id, UNTRACED)
        # What is not stored may be the words of a member who opted out, so only a request may quote it.
        heard = replace(message, text=unpacked.text, quote=message.quote if source or turn else "")
        entry = await off_the_loop_if_long(heard.text, partial(said, seq, turn, heard, zone, limits, unpacked.images))
        if turn and lease.turn.late:
            hours = (datetime.now(UTC) - message.sent_at) // timedelta(hours=1)
            entry = counted(replace(entry, rider=prompt("late", hours=hours)))
        entries.append(replace(entry, sources=(source,)) if entry.quote else entry)
        seq_of.setdefault(message.id, seq)
    lease.append(*entries)


def is_late(said_at: datetime) -> bool:
    return datetime.now(UTC) - said_at > LATE


def _heed(lease: Lease, message: Message, seq: int, unpacked: Unpacked) -> None:
    if not unpacked.readable:
        lease.reply(Reply(" ".join(unpacked.problems), answers=message.id, ticket=message.ticket))
        return
    turn = lease.session.turn or Turn(seq, message)
    # The turn is written at every commit, and the words are in the transcript.
    request = replace(message, text="", quote="", attachments=())
    lease.set_turn(replace(turn, request=request, late=is_late(message.sent_at), notes=turn.notes + unpacked.problems))


async def _quoted(lease: Lease, messages: Sequence[Message]) -> dict[str, int]:
    if not (quoted := [message.quoted_id for message in messages if message.quoted_id]):
        return {}
    async with lease.runtime.db.connect() as connection:
        return await transcript.of_messages(connection, lease.session.id, quoted)
