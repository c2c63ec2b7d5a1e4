"""Putting a document's text into the index."""

import asyncio
import hashlib
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import PurePath

from gateway.domain.passage import Filing, Passage
from gateway.domain.problem import Problem
from gateway.store import documents as document_store
from gateway.store import files
from gateway.store import index as index_store
from gateway.store.database import Connection, Database
from gateway.store.documents import Document
from gateway.store.index import Packed
from workers.context import anchors, tokens
from workers.context.redact import redact
from workers.documents.extraction import Extracted, extract
from workers.recall.cutting import cut
from workers.recall.terms import first_terms, kind_term, strengths, terms, whole

_PASSAGE_SIZE = 700
_BATCH = 1000
_GAP = 2
"""Numbers left free after a document, so that its last passages do not score for the next one's words."""
_HEADING_OR_FENCE = re.compile(r"^(?:#{1,6} +(\S.*)|```|~~~)", re.MULTILINE)


@dataclass(frozen=True, slots=True)
class _Piece:
    page: int
    heading: str
    text: str


async def attach(db: Database, session_id: int, file_id: int) -> str:
    """Make one of a session's files searchable in that session, and say how long it is."""
    async with db.connect() as connection:
        if (file := await files.get(connection, session_id, file_id)) is None:
            raise Problem("That file is no longer there.")
    try:
        extracted = await extract(file.content, file.path.rpartition("/")[2], file.media_type)
    except Problem:
        await _shelve_file(db, file_id, file, [])  # An empty shelf keeps it from being tried at every search.
        raise
    await _shelve_file(db, file_id, file, await asyncio.to_thread(_pieces, extracted))
    return extracted.extent


async def catch_up(db: Database, session_id: int) -> None:
    """Index the session's files that were written or changed with no call to `attach`."""
    async with db.connect() as connection:
        file_ids = await document_store.unshelved_files(connection, session_id)
    for file_id in file_ids:
        with suppress(Problem):
            await attach(db, session_id, file_id)


async def _shelve_file(db: Database, file_id: int, file: files.File, pieces: Sequence[_Piece]) -> None:
    batches = await asyncio.to_thread(_pack, pieces, file.path, 0, 0)
    digest = await asyncio.to_thread(hashlib.sha256, file.content)
    async with db.transaction() as transaction:
        if (shelf := await document_store.shelve_file(transaction, file_id, digest.digest(), len(pieces))) is not None:
            for batch in batches:
                await index_store.add(transaction, shelf, batch)


async def shelve(db: Database, document: Document, extracted: Extracted) -> None:
    """Index one of the operator's documents. Until that is done, searches find its former version."""
    pieces = await asyncio.to_thread(_pieces, extracted)
    async with db.connect() as connection:
        shelf = await document_store.reserve(connection, len(pieces) + _GAP)
        document_id = await document_store.next_id(connection)
    batches = await asyncio.to_thread(_pack, pieces, document.name, document_id, shelf.size)
    async with db.transaction() as transaction:
        await unshelve(transaction, [document.path])
        await document_store.save(transaction, document_id, document)
        for batch in batches:
            await index_store.add(transaction, shelf.id, batch)


async def unshelve(transaction: Connection, paths: Collection[str]) -> None:
    shelf = await document_store.lock_library(transaction)
    if shelf is not None and (ids := await document_store.delete(transaction, paths)):
        await index_store.remove(transaction, shelf, ids)


def _pieces(extracted: Extracted) -> list[_Piece]:
    return [
        _Piece(number if extracted.paged else 0, heading, text)
        for number, page in enumerate(map(redact, extracted.pages), 1)
        for heading, section in ([("", page)] if extracted.paged else _sections(page))
        for text in cut(section, _PASSAGE_SIZE)
    ]


def _sections(markdown: str) -> Iterator[tuple[str, str]]:
    heading, start, in_code = "", 0, False
    for found in _HEADING_OR_FENCE.finditer(markdown):
        if found[1] is None:
            in_code = not in_code
        elif not in_code:
            yield heading, markdown[start : found.start()]
            heading, start = found[1].strip("#* \t")[:80], found.start(1)
    yield heading, markdown[start:]


def _pack(pieces: Sequence[_Piece], name: str, origin: int, first: int) -> list[Packed]:
    title = redact(PurePath(name).stem)
    return [
        index_store.pack(
            [_file(piece, title, origin, first + i) for i, piece in enumerate(pieces[start : start + _BATCH], start)]
        )
        for start in range(0, len(pieces), _BATCH)
    ]


def _file(piece: _Piece, title: str, origin: int, number: int) -> Filing:
    marks = [mark for anchor in anchors.find(piece.text) for mark in (whole(anchor), kind_term(anchor.kind))]
    passage = Passage(number, origin, piece.page, piece.text, tokens.count(piece.text), author=piece.heading)
    return Filing(passage, strengths(terms(piece.text), marks), frozenset(first_terms(f"{piece.heading} {title}")))
