"""Erasing: the one change to the transcript. All that was derived from an entry goes with it."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from datetime import UTC, datetime

from gateway.domain.cut import Cut, Prefix
from gateway.domain.entry import Entry
from gateway.store import erasure as store
from gateway.store import transcript
from gateway.store.database import Connection
from workers.context.forms import counted
from workers.context.view import History
from workers.lease import Lease
from workers.recall import index

ERASED = "[erased]"


async def erase_messages(lease: Lease, message_ids: Sequence[str]) -> None:
    session_id = lease.session.id
    async with lease.runtime.db.connect() as connection:
        said = await store.said(connection, session_id, message_ids=message_ids)
    await _erase_with_replies(lease, said)
    lease.also(lambda transaction: store.delete_attachments(transaction, session_id, message_ids))
    lease.also(lambda transaction: store.clear_set_aside(transaction, session_id, message_ids=message_ids))


async def erase_author(lease: Lease, author_id: str) -> None:
    session_id = lease.session.id
    async with lease.runtime.db.connect() as connection:
        said = await store.said(connection, session_id, author_id=author_id)
    await _erase_with_replies(lease, said)
    # Their pins and facts may stand in any cut, whenever their messages were sent.
    _replace_cuts(lease, await lease.history(), since=0)
    lease.also(lambda transaction: store.delete_belongings(transaction, session_id, author_id))
    lease.also(lambda transaction: store.clear_set_aside(transaction, session_id, author_id=author_id))


def erase_session(lease: Lease) -> None:
    session = lease.session
    seqs = range(session.last_seq + 1)
    lease.session = replace(session, revision=session.revision + 1)

    async def write(transaction: Connection) -> None:
        await index.forget(transaction, session.id, seqs)
        await store.delete_entries(transaction, session.id, seqs)
        await store.delete_derived(transaction, session.id, seqs)
        await store.delete_cuts(transaction, session.id, 0)
        await store.delete_belongings(transaction, session.id, None)
        await store.clear_set_aside(transaction, session.id)

    lease.also(write)
    start_afresh(lease)


def start_afresh(lease: Lease) -> None:
    """Begin a new conversation after the last entry. What came before is no longer shown or recalled."""
    last = lease.session.last_seq
    lease.session = replace(lease.session, start_seq=last + 1, started_at=datetime.now(UTC), said_tokens=0)
    lease.show(History(Cut(made_at=last, live_from=last + 1, tail_from=last + 1), ()))


async def _erase_with_replies(lease: Lease, said: dict[int, int]) -> None:
    """A reply may repeat its request, so a turn goes whole once none of its requests is left."""
    async with lease.runtime.db.connect() as connection:
        in_turns = await store.of_turns(connection, lease.session.id, set(said.values()) - {0})
    still_asked = {entry.turn for entry in in_turns if entry.is_request and entry.seq not in said}
    blanked = [_blank(entry) for entry in in_turns if entry.turn in still_asked and entry.seq in said]
    gone = {entry.seq for entry in in_turns if entry.turn not in still_asked}
    await erase(lease, gone | {seq for seq, turn in said.items() if not turn}, blanked)


async def erase(lease: Lease, seqs: Collection[int], blanked: Sequence[Entry] = ()) -> None:
    """Stage the deletion of these entries, and the emptying of whatever quotes them."""
    session_id, gone = lease.session.id, set(seqs)
    changed = {entry.seq: entry for entry in blanked}
    emptied = gone | set(changed)
    if not emptied:
        return
    reached = set(emptied)
    while reached:
        async with lease.runtime.db.connect() as connection:
            quoting = [e for e in await store.quoting(connection, session_id, reached) if e.seq not in emptied]
        changed |= {entry.seq: _without_quotes(entry) for entry in quoting}
        reached = {entry.seq for entry in quoting if entry.role == "tool"}
        emptied |= reached

    async def write(transaction: Connection) -> None:
        await index.forget(transaction, session_id, sorted(emptied))
        await store.delete_entries(transaction, session_id, gone)
        await store.delete_derived(transaction, session_id, emptied)
        for entry in changed.values():
            await transcript.rewrite(transaction, session_id, entry)

    before = await lease.history()
    after = History(before.cut, tuple(changed.get(e.seq, e) for e in before.entries if e.seq not in gone))
    lease.session = replace(lease.session, revision=lease.session.revision + 1)
    lease.also(write)
    if min(emptied) <= before.cut.made_at:
        _replace_cuts(lease, after, since=min(emptied))
    else:
        lease.show(after.recut(replace(after.cut, reason="erasure")))


def _replace_cuts(lease: Lease, history: History, since: int) -> None:
    """Drop the cuts that may hold erased words, for one with the same boundaries whose record is yet to be rebuilt."""
    session_id, old = lease.session.id, history.cut
    lease.also(lambda transaction: store.delete_cuts(transaction, session_id, since))
    kept = tuple(entry.seq for entry in history.entries if entry.seq < old.tail_from)
    bare = replace(old, prefix=Prefix(), head=None, record=(), checkpoint=None, undo_to=None, kept=kept)
    lease.show(history.recut(replace(bare, reason="erasure", digested=old.tail_from > lease.session.start_seq)))


def _blank(entry: Entry) -> Entry:
    return counted(replace(entry, text=ERASED, shown=None, brief=None, quote="", rider="", images=(), sources=()))


def _without_quotes(entry: Entry) -> Entry:
    return _blank(entry) if entry.role == "tool" else counted(replace(entry, quote="", rider="", sources=()))
