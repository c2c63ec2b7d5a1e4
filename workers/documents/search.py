"""Searching the documents that are open to a session."""

from collections.abc import Sequence
from dataclasses import replace

from gateway.domain.passage import Passage
from gateway.store import documents as document_store
from gateway.store import index as index_store
from gateway.store.database import Connection, Database
from gateway.store.documents import Shelf
from gateway.store.index import Postings
from workers.context import tokens
from workers.context.redact import redact
from workers.documents.shelving import catch_up
from workers.recall.matches import Matches
from workers.recall.query import parse
from workers.recall.ranking import shortlist

_MOST_POSTINGS = 40_000
_CANDIDATES = 100
_MOST_HITS = 8
_FLOOR = 0.5
"""The part of the best hit's score that another hit must reach."""
_STRIDE = 1 << 32
"""Several shelves are ranked as one, in which each has so many numbers."""


async def search(db: Database, session_id: int, request: str, library: bool, budget: int) -> str | None:
    """The best passages, best first, each under its source. `None` if there are no documents to search."""
    await catch_up(db, session_id)
    query = parse(request)
    async with db.connect() as connection:
        if not (
            shelves := {shelf.id: shelf for shelf in await document_store.open_to(connection, session_id, library)}
        ):
            return None
        size = sum(shelf.size for shelf in shelves.values())
        found = await index_store.look_up(
            connection, shelves, [word.range for word in query.words], range(size), _MOST_POSTINGS
        )
        matches = Matches.of(query, [_as_one(postings) for postings in found], size)
        scores = shortlist(matches, lambda key: any(m.share(key) for m in matches.subject), _CANDIDATES)
        top = max(scores.values(), default=0)
        best = [divmod(key, _STRIDE) for key, score in scores.items() if score >= _FLOOR * top][:_MOST_HITS]
        hits: dict[tuple[int, int], str] = {}
        for shelf_id in {shelf_id for shelf_id, _ in best}:
            hits |= await _read(connection, shelves[shelf_id], [number for on, number in best if on == shelf_id])
    shown: list[str] = []
    for hit in dict.fromkeys(hits[key] for key in best if key in hits):
        if (cost := tokens.count(hit) + 2) <= budget or not shown:
            shown.append(tokens.clip(hit, budget))
            budget -= cost
    return "\n\n".join(shown)


def _as_one(found: Sequence[Postings]) -> list[Postings]:
    return [replace(postings, numbers=postings.shelf * _STRIDE + postings.numbers) for postings in found]


async def _read(connection: Connection, shelf: Shelf, numbers: Sequence[int]) -> dict[tuple[int, int], str]:
    passages = (await index_store.fetch(connection, shelf.id, numbers)).values()
    names = {} if shelf.file else await document_store.names(connection, {passage.origin for passage in passages})
    return {(shelf.id, passage.number): _cited(passage, names.get(passage.origin, shelf.file)) for passage in passages}


def _cited(passage: Passage, name: str) -> str:
    place = f"page {passage.part}" if passage.part else passage.author
    return f"[{', '.join(filter(None, [' '.join(redact(name).split()), place]))}]\n{passage.text}"
