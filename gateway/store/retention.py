"""Finding what has grown old, and deleting it a batch at a time."""

from collections.abc import Collection, Sequence
from datetime import datetime, timedelta

import sqlalchemy as sa

from gateway.domain.platform import BOTS
from gateway.store.bookmarks import bookmarks
from gateway.store.chats import chats
from gateway.store.database import Connection
from gateway.store.files import files
from gateway.store.inbox import inbox
from gateway.store.memories import REMOVED, memories
from gateway.store.outbox import outbox
from gateway.store.pins import pins
from gateway.store.sessions import sessions
from gateway.store.transcript import entries

REDELIVERY = timedelta(days=7)
"""Far longer than any platform keeps an event that was not confirmed: Telegram does for a day."""

_EXPIRED = -1
"""The source of a pin or a fact that has outlived the message it came from."""

_entry = entries.c


async def sessions_with_entries(connection: Connection, before: datetime) -> Sequence[int]:
    return (await connection.scalars(sa.select(_entry.session_id).where(_entry.at < before).distinct())).all()


async def oldest(connection: Connection, session_id: int, before: datetime, most: int) -> dict[int, str]:
    """This many old entries, and the rest of their turns: each seq with its message's id."""
    here = _entry.session_id == session_id
    old = sa.select(_entry.seq, _entry.message_id, _entry.turn).where(here, _entry.at < before)
    found = [*await connection.execute(old.order_by(_entry.seq).limit(most))]
    if turns := {row.turn for row in found} - {0}:
        whole = sa.select(_entry.seq, _entry.message_id).where(here, _entry.seq >= min(turns), _entry.turn.in_(turns))
        found += await connection.execute(whole)
    return {row.seq: row.message_id for row in found}


async def spare_pins_and_facts(transaction: Connection, session_id: int, seqs: Collection[int]) -> None:
    """Untie them from these entries, so that erasing the entries does not reach them."""
    for table, source in ((pins, pins.c.source), (memories, memories.c.source_seq)):
        tied = table.update().where(table.c.session_id == session_id, source.in_(seqs))
        await transaction.execute(tied.values({source: _EXPIRED}))


async def delete_leftovers(connection: Connection, before: datetime, most: int) -> int:
    """Old words outside the transcript, and how many rows held them."""
    aside = sa.select(inbox.c.id).where(inbox.c.state == "aside", inbox.c.received_at < before).limit(most)
    cleared = await connection.execute(inbox.update().where(inbox.c.id.in_(aside)).values(state="done", message=None))
    return (
        cleared.rowcount
        + await _delete(connection, files, files.c.saved_at < before, most)
        + await _delete(connection, outbox, outbox.c.created_at < before, most)
        + await _delete(connection, pins, pins.c.withdrawn & (pins.c.source == _EXPIRED), most)
        + await _delete(connection, memories, REMOVED & (memories.c.source_seq == _EXPIRED), most)
    )


async def delete_receipts(connection: Connection, most: int) -> int:
    """The inbox rows that only served to recognise a redelivery, once none can come.

    A back-fill brings all that follows a session's bookmark, however long ago, and a bookmark may lag. So on such a
    platform a row goes only if it stands before the row of the bookmarked message.
    """
    marked = inbox.alias("marked")
    its_row = (marked.c.session_id == bookmarks.c.session_id) & (marked.c.key == bookmarks.c.message_id)
    back_filling = [platform for platform, bot in BOTS.items() if bot.back_fills]
    may_be_back_filled = (
        sa.select(sessions.c.id)
        .select_from(sessions.join(chats).outerjoin(bookmarks).outerjoin(marked, its_row))
        .where(sessions.c.id == inbox.c.session_id, chats.c.platform.in_(back_filling))
        .where((inbox.c.id < marked.c.id).is_not(True))
    )
    spent = (inbox.c.state == "done") & (inbox.c.received_at < sa.func.now() - REDELIVERY)
    return await _delete(connection, inbox, spent & ~may_be_back_filled.exists(), most)


async def _delete(connection: Connection, table: sa.Table, which: sa.ColumnElement[bool], most: int) -> int:
    batch = sa.select(table.c.id).where(which).limit(most).with_for_update(skip_locked=True).correlate(None)
    return (await connection.execute(table.delete().where(table.c.id.in_(batch)))).rowcount
