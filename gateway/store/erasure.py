"""Finding what an erasure reaches, and deleting it from the transcript and all that is derived from it."""

from collections.abc import Collection, Sequence

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import ARRAY

from gateway.domain.entry import Entry
from gateway.store.cuts import cuts
from gateway.store.database import Connection
from gateway.store.files import files
from gateway.store.inbox import inbox
from gateway.store.memories import memories
from gateway.store.pieces import pieces
from gateway.store.pins import pins
from gateway.store.summaries import summaries
from gateway.store.transcript import entries

EXPORTS = "exports/"
"""Where a session's exports stand among its files. They hold everybody's words, so any erasure takes them."""

_entry = entries.c


def _among(column: sa.ColumnElement[int], numbers: Collection[int]) -> sa.ColumnElement[bool]:
    return column == sa.any_(sa.literal(list(numbers), ARRAY(sa.Integer)))


async def said(
    connection: Connection, session_id: int, *, author_id: str = "", message_ids: Sequence[str] = ()
) -> dict[int, int]:
    """The entries of one user, or those that these platform messages became: each seq with its turn."""
    which = _entry.author_id == author_id if author_id else _entry.message_id.in_(message_ids)
    found = await connection.execute(sa.select(_entry.seq, _entry.turn).where(_entry.session_id == session_id, which))
    return {row.seq: row.turn for row in found}


async def of_turns(connection: Connection, session_id: int, turns: Collection[int]) -> Sequence[Entry]:
    if not turns:
        return []
    here = (_entry.session_id == session_id, _entry.seq >= min(turns), _among(_entry.turn, turns))
    return (await connection.scalars(sa.select(_entry.entry).where(*here))).all()


async def quoting(connection: Connection, session_id: int, seqs: Collection[int], after: int) -> Sequence[Entry]:
    quotes = _entry.sources.overlap(sa.literal(list(seqs), ARRAY(sa.Integer)))
    query = sa.select(_entry.entry).where(_entry.session_id == session_id, _entry.seq > after, quotes)
    return (await connection.scalars(query)).all()


async def has_attachments(connection: Connection, session_id: int, message_ids: Sequence[str]) -> bool:
    attached = sa.exists().where(files.c.session_id == session_id, files.c.message_id.in_(message_ids))
    return bool(await connection.scalar(sa.select(attached)))


async def has_files(connection: Connection, session_id: int, author_id: str) -> bool:
    theirs = sa.exists().where(files.c.session_id == session_id, files.c.author_id == author_id)
    return bool(await connection.scalar(sa.select(theirs)))


async def delete_entries(transaction: Connection, session_id: int, seqs: Collection[int]) -> None:
    await transaction.execute(entries.delete().where(_entry.session_id == session_id, _among(_entry.seq, seqs)))


async def delete_pieces(transaction: Connection, session_id: int, seqs: Collection[int] | None) -> None:
    """The pieces of these entries' messages, while the entries still stand, or with `None` all."""
    which: sa.ColumnElement[bool] = sa.true()
    if seqs is not None:
        wholes = sa.select(_entry.message_id).where(_entry.session_id == session_id, _among(_entry.seq, seqs))
        which = pieces.c.message_id.in_(wholes)
    await transaction.execute(pieces.delete().where(pieces.c.session_id == session_id, which))


async def delete_derived(transaction: Connection, session_id: int, seqs: Collection[int]) -> None:
    """The summaries, written or in flight, and the pins and facts that came of these entries."""
    erased = sa.func.unnest(sa.literal(list(seqs), ARRAY(sa.Integer))).column_valued("seq", joins_implicitly=True)
    covers = sa.exists(sa.select(erased).where(erased.between(summaries.c.first, summaries.c.last)))
    await transaction.execute(summaries.delete().where(summaries.c.session_id == session_id, covers))
    await transaction.execute(pins.delete().where(pins.c.session_id == session_id, _among(pins.c.source, seqs)))
    await transaction.execute(
        memories.delete().where(memories.c.session_id == session_id, _among(memories.c.source_seq, seqs))
    )
    exported = files.c.path.startswith(EXPORTS)
    await transaction.execute(files.delete().where(files.c.session_id == session_id, exported))


async def delete_cuts(transaction: Connection, session_id: int, since: int) -> None:
    await transaction.execute(cuts.delete().where(cuts.c.session_id == session_id, cuts.c.made_at >= since))


async def delete_attachments(transaction: Connection, session_id: int, message_ids: Sequence[str]) -> None:
    await transaction.execute(
        files.delete().where(files.c.session_id == session_id, files.c.message_id.in_(message_ids))
    )


async def delete_belongings(transaction: Connection, session_id: int, author_id: str | None) -> None:
    """One user's files, pins and facts in a session, or with `None` everybody's."""
    for table in (files, pins, memories):
        theirs = sa.true() if author_id is None else table.c.author_id == author_id
        await transaction.execute(table.delete().where(table.c.session_id == session_id, theirs))


async def clear_set_aside(
    transaction: Connection, session_id: int, *, author_id: str | None = None, message_ids: Sequence[str] | None = None
) -> None:
    aside = sa.select(inbox.c.id, inbox.c.message).where(inbox.c.session_id == session_id, inbox.c.state == "aside")
    gone = [
        letter_id
        for letter_id, message in await transaction.execute(aside)
        if author_id in (None, message.speaker.id) and (message_ids is None or message.id in message_ids)
    ]
    if gone:
        await transaction.execute(inbox.update().where(inbox.c.id.in_(gone)).values(state="done", message=None))
