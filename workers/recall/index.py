"""Keeping a session's index in step with its transcript."""

import asyncio
from collections.abc import Collection, Sequence

from gateway.domain.entry import Entry
from gateway.store import index as index_store
from gateway.store import recall as recall_store
from gateway.store import transcript
from gateway.store.database import Connection, Database
from gateway.store.recall import Progress
from workers.recall.filing import file_entries

_BATCH_ENTRIES, _BATCH_BYTES = 500, 300_000
_MOST_CALLS = 16
"""How far before a batch to look for the call that its first tool results answer."""


async def catch_up(db: Database, session_id: int) -> None:
    """Index every entry that is not yet indexed. Any number of processes may do so at once."""
    while True:
        async with db.connect() as connection:
            if (start := await recall_store.progress(connection, session_id)) is None:
                return
            batch = await recall_store.batch(
                connection, session_id, start.indexed_through, _BATCH_ENTRIES, _BATCH_BYTES
            )
            if not batch:
                return
            earlier = await _questions(connection, session_id, batch)
        await _index(db, session_id, start, batch, earlier)


async def forget(transaction: Connection, session_id: int, seqs: Collection[int]) -> None:
    """Remove all that came from these entries. The caller has raised the session's revision in this transaction."""
    if (shelf := await recall_store.lock(transaction, session_id)) is not None:
        await index_store.remove(transaction, shelf, seqs)


async def _questions(connection: Connection, session_id: int, batch: Sequence[Entry]) -> Sequence[Entry]:
    """The requests and calls from before the batch that its tool results answer."""
    first = batch[0]
    seqs = {entry.turn for entry in batch if entry.role == "tool" and entry.turn < first.seq}
    if first.role == "tool":
        seqs.update(range(max(first.turn, first.seq - _MOST_CALLS), first.seq))
    return await transcript.picked(connection, session_id, sorted(seqs)) if seqs else ()


async def _index(
    db: Database, session_id: int, start: Progress, batch: Sequence[Entry], earlier: Sequence[Entry]
) -> None:
    filings = await asyncio.to_thread(file_entries, batch, earlier, start.size)
    packed = await asyncio.to_thread(index_store.pack, filings)
    async with db.transaction() as transaction:
        if await recall_store.advance(transaction, session_id, start, start.size + len(filings), batch[-1].seq):
            await index_store.add(transaction, start.shelf, packed)
