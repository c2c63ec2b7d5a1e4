"""Erasing: the one change to the transcript. All that was derived from an entry goes with it."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from datetime import UTC, datetime

from gateway.domain.cut import Cut, Prefix
from gateway.domain.entry import FILES, UNTRACED, Entry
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
        markers = {FILES} if await store.has_attachments(connection, session_id, message_ids) else set()
    if any(said.values()):  # a turn goes, and with it a reply, pins and facts
        markers.add(UNTRACED)
    await _erase_with_replies(lease, said, markers, after=min(said, default=lease.session.last_seq))
    lease.also(lambda transaction: store.delete_attachments(transaction, session_id, message_ids))
    lease.also(lambda transaction: store.clear_set_aside(transaction, session_id, message_ids=message_ids))


async def erase_author(lease: Lease, author_id: str) -> None:
    session_id = lease.session.id
    async with lease.runtime.db.connect() as connection:
        said = await store.said(connection, session_id, author_id=author_id)
        markers = {UNTRACED, FILES} if await store.has_files(connection, session_id, author_id) else {UNTRACED}
    await _erase_with_replies(lease, said, markers, after=0)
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
        await store.delete_pieces(transaction, session.id, None)
        await store.delete_belongings(transaction, session.id, None)
        await store.clear_set_aside(transaction, session.id)

    lease.also(write)
    start_afresh(lease)


def start_afresh(lease: Lease) -> None:
    """Begin a new conversation after the last entry. What came before is no longer shown or recalled."""
    last = lease.session.last_seq
    lease.session = replace(lease.session, start_seq=last + 1, started_at=datetime.now(UTC), said_tokens=0)
    lease.show(History(Cut(made_at=last, live_from=last + 1, tail_from=last + 1), ()))


async def _erase_with_replies(lease: Lease, said: dict[int, int], markers: set[int], after: int) -> None:
    """A reply may repeat its request, so a turn goes whole once none of its requests is left."""
    async with lease.runtime.db.connect() as connection:
        in_turns = await store.of_turns(connection, lease.session.id, set(said.values()) - {0})
    still_asked = {entry.turn for entry in in_turns if entry.is_request and entry.seq not in said}
    blanked = [_blank(entry) for entry in in_turns if entry.turn in still_asked and entry.seq in said]
    gone = {entry.seq for entry in in_turns if entry.turn not in still_asked}
    lease.also(lambda transaction: store.delete_pieces(transaction, lease.session.id, said.keys()))
    await erase(lease, gone | {seq for seq, turn in said.items() if not turn}, blanked, markers, after)


async def erase(
    lease: Lease, seqs: Collection[int], blanked: Sequence[Entry] = (), markers: Collection[int] = (), after: int = 0
) -> None:
    """Stage the deletion of these entries, and the emptying of whatever quotes them.

    Where the words may have gone untraced, all past `after` that bears one of these markers is emptied too.
    """
    session_id, gone = lease.session.id, set(seqs)
    changed = {entry.seq: entry for entry in blanked}
    emptied = gone | set(changed)
    reached = emptied | set(markers)
    while reached:
        async with lease.runtime.db.connect() as connection:
            found = await store.quoting(connection, session_id, reached, max(after, min(reached)))
        quoting = [entry for entry in found if entry.seq not in emptied]
        changed |= {entry.seq: _without_quotes(entry) for entry in quoting}
        reached = {entry.seq for entry in quoting if entry.role == "tool"}
        emptied |= reached
    if not emptied and not changed:
        return

    async def write(transaction: Connection) -> None:
        await index.forget(transaction, session_id, sorted(emptied))
        await store.delete_entries(transaction, session_id, gone)
        await store.delete_derived(transaction, session_id, emptied)
        for entry in changed.values():
            await transcript.rewrite(transaction, session_id, entry)

    before = await lease.history()
    left = History(before.cut, tuple(changed.get(e.seq, e) for e in before.entries if e.seq not in gone))
    lease.session = replace(lease.session, revision=lease.session.revision + 1)
    lease.also(write)
    if emptied and min(emptied) <= before.cut.made_at:
        _replace_cuts(lease, left, since=min(emptied))
    else:
        lease.show(left.recut(replace(left.cut, reason="erasure")))


def _replace_cuts(lease: Lease, history: History, since: int) -> None:
    """Drop the cuts that may hold erased words, for one with the same boundaries whose record is yet to be rebuilt."""
    session_id, old = lease.session.id, history.cut
    lease.also(lambda transaction: store.delete_cuts(transaction, session_id, since))
    kept = tuple(entry.seq for entry in history.entries if entry.seq < old.tail_from)
    bare = replace(old, prefix=Prefix(), head=None, record=(), checkpoint=None, undo_to=None, kept=kept)
    lease.show(history.recut(replace(bare, reason="erasure", digested=old.tail_from > lease.session.start_seq)))


def _blank(entry: Entry) -> Entry:
    return counted(replace(_bare(entry), text=ERASED, shown=None, brief=None, images=()))


def _without_quotes(entry: Entry) -> Entry:
    return _blank(entry) if entry.role == "tool" else counted(_bare(entry))


def _bare(entry: Entry) -> Entry:
    return replace(entry, quote="", rider="", news="", news_tokens=0, sources=())
