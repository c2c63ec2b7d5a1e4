"""Keeping a session's index in step with its transcript."""

import asyncio
from collections.abc import Collection, Sequence

from gateway.domain.entry import Entry
from gateway.domain.passage import BORROWED, Filing, Postings, TermRange
from gateway.store import index as index_store
from gateway.store import recall as recall_store
from gateway.store import transcript
from gateway.store.database import Connection, Database
from gateway.store.recall import Progress
from workers.recall.corrections import Correction, links
from workers.recall.filing import file_entries

_BATCH_ENTRIES, _BATCH_BYTES = 500, 300_000
_MOST_CALLS = 16
"""How far before a batch to look for the call that its first tool results answer."""
_MOST_PLACES = 20_000
_LOOK_BACK = 20_000
"""In passages: how old a thing a correction can be tied to."""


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
    filings, corrections = await asyncio.to_thread(file_entries, batch, earlier, start.size)
    packed = await asyncio.to_thread(index_store.pack, filings)
    corrected_by = {}
    if corrections:
        wanted = {term for correction in corrections for term in correction.terms}
        ranges = [TermRange.only(term) for term in wanted]
        recent = range(max(start.size - _LOOK_BACK, 0), start.size)
        async with db.connect() as connection:
            stored = await index_store.look_up(connection, [start.shelf], ranges, recent, _MOST_PLACES)
        corrected_by = await asyncio.to_thread(_link, corrections, wanted, stored, filings)
    async with db.transaction() as transaction:
        if await recall_store.advance(transaction, session_id, start, start.size + len(filings), batch[-1].seq):
            await index_store.add(transaction, start.shelf, packed)
            if corrected_by:
                await recall_store.link(transaction, start.shelf, corrected_by)


def _link(
    corrections: Sequence[Correction], wanted: set[str], stored: list[list[Postings]], filings: Sequence[Filing]
) -> dict[int, list[int]]:
    places: dict[str, list[int]] = {term: [] for term in wanted}
    for postings in (postings for found in stored for postings in found):
        places[postings.term] = sorted(n for n, strength in postings.strengths.items() if strength != BORROWED)
    for filing in filings:
        for term in wanted & filing.terms.keys():
            places[term].append(filing.passage.number)
    return links(corrections, places)
