"""The search index: shelves of passages, and for each term the passages that hold it.

Postgres's own text search neither segments Chinese nor keeps `ORD-48213` whole, and ranks by reading every match.
Here a row of `postings` lists a term's passages in one block of a shelf, so a search reads a few rows for each word,
all of them its own shelf's.
"""

import json
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
import sqlalchemy as sa
from numpy.typing import NDArray
from sqlalchemy.dialects.postgresql import ARRAY

from gateway.domain.passage import BORROWED, Filing, Passage, TermRange
from gateway.domain.text import storable
from gateway.store.database import Connection
from gateway.store.schema import Instant, counter, metadata, serial_id

BLOCK = 2048
"""Passages to a block. Appending rewrites only a term's last block."""

# A shelf holds one session's transcript, one of a session's files, or, with neither, the operator's documents.
shelves = sa.Table(
    "shelves",
    metadata,
    serial_id(),
    sa.Column("session_id", sa.BigInteger, sa.ForeignKey("sessions.id", ondelete="CASCADE"), unique=True),
    sa.Column("file_id", sa.BigInteger, sa.ForeignKey("files.id", ondelete="CASCADE"), unique=True),
    sa.Column("file_saved_at", Instant),  # Tells when the file has been rewritten since.
    counter("size"),
    counter("indexed_through"),
    sa.Index(
        "shelves_one_library_ix",
        sa.text("(true)"),
        unique=True,
        postgresql_where=sa.text("session_id IS NULL AND file_id IS NULL"),
    ),
)


def _shelf_id() -> sa.Column[int]:
    return sa.Column("shelf_id", sa.BigInteger, sa.ForeignKey("shelves.id", ondelete="CASCADE"), primary_key=True)


passages = sa.Table(
    "passages",
    metadata,
    _shelf_id(),
    sa.Column("number", sa.Integer, primary_key=True),
    sa.Column("origin", sa.Integer, nullable=False),
    sa.Column("part", sa.Integer, nullable=False),
    sa.Column("text", sa.Text, nullable=False),
    sa.Column("tokens", sa.Integer, nullable=False),
    sa.Column("role", sa.Text, nullable=False),
    sa.Column("author", sa.Text, nullable=False),
    sa.Column("at", Instant),
    sa.Column("worth", sa.SmallInteger, nullable=False),
    # What it was filed under, so that erasing finds every posting, whichever stemmer made it.
    sa.Column("terms", sa.Text, nullable=False),
    sa.Column("borrowed", sa.Text, nullable=False),
    sa.Column("lenders", ARRAY(sa.Integer), nullable=False),
    sa.Index(None, "shelf_id", "origin", "number"),
    sa.Index(None, "shelf_id", "at", "number"),
    sa.Index(None, "shelf_id", "worth", "origin", postgresql_where=sa.text("worth > 0")),
)

postings = sa.Table(
    "postings",
    metadata,
    _shelf_id(),
    sa.Column("term", sa.Text(collation="C"), primary_key=True),
    sa.Column("block", sa.Integer, primary_key=True),
    # Each is a passage's number times 16, plus the term's strength in it.
    sa.Column("hits", ARRAY(sa.Integer), nullable=False),
)

PASSAGE = "number, origin, part, text, tokens, role, author, at, worth"


def integers(numbers: Collection[int]) -> str:
    """An array literal, which the driver sends many times faster than a list."""
    return f"{{{','.join(map(str, numbers))}}}"


@dataclass(frozen=True, slots=True)
class Packed:
    """Filings in the form in which they are sent."""

    passages: str
    postings: str


def pack(filings: Sequence[Filing]) -> Packed:
    """CPU work, for a thread."""
    rows = []
    hits: defaultdict[tuple[str, int], list[int]] = defaultdict(list)
    for filing in filings:
        passage = filing.passage
        for term, strength in (dict.fromkeys(filing.borrowed, BORROWED) | filing.terms).items():
            hits[term, passage.number // BLOCK].append(passage.number << 4 | strength)
        rows.append(
            {name: getattr(passage, name) for name in Passage.__slots__}
            | {"text": storable(passage.text), "author": storable(passage.author), "lenders": filing.lenders}
            | {"terms": " ".join(filing.terms), "borrowed": " ".join(filing.borrowed - filing.terms.keys())}
        )
    lines = (f"{term} {block} {integers(found)}" for (term, block), found in sorted(hits.items()))
    return Packed(json.dumps(rows, ensure_ascii=False, default=str), "\n".join(lines))


_add = sa.text(f"""
    WITH shelved AS (
        INSERT INTO passages (shelf_id, {PASSAGE}, terms, borrowed, lenders)
        SELECT :shelf, {PASSAGE}, terms, borrowed, lenders
        FROM json_populate_recordset(NULL::passages, CAST(:passages AS json))
    )
    INSERT INTO postings (shelf_id, term, block, hits)
    SELECT :shelf, split_part(line, ' ', 1), split_part(line, ' ', 2)::int, split_part(line, ' ', 3)::int[]
    FROM unnest(string_to_array(:postings, chr(10))) AS line
    ON CONFLICT (shelf_id, term, block) DO UPDATE SET hits = postings.hits || excluded.hits
""")


async def add(transaction: Connection, shelf: int, packed: Packed) -> None:
    await transaction.execute(_add, {"shelf": shelf, "passages": packed.passages, "postings": packed.postings})


# Follows a query named `gone`, and takes its numbers out of the postings of its terms.
_strike = f"""
    , struck AS (
        SELECT term, number / {BLOCK} AS block, array_agg(number) AS numbers
        FROM gone, unnest(string_to_array(gone.terms, ' ')) AS term GROUP BY 1, 2
    ), remaining AS (
        SELECT term, block, ARRAY(SELECT hit FROM unnest(hits) AS hit WHERE hit >> 4 <> ALL(numbers)) AS hits
        FROM struck JOIN postings USING (term, block) WHERE shelf_id = :shelf
    ), emptied AS (
        DELETE FROM postings p USING remaining r
        WHERE p.shelf_id = :shelf AND p.term = r.term AND p.block = r.block AND r.hits = '{{}}'
    )
    UPDATE postings p SET hits = r.hits FROM remaining r
    WHERE p.shelf_id = :shelf AND p.term = r.term AND p.block = r.block AND r.hits <> '{{}}'
"""
_remove = sa.text(f"""
    WITH gone AS (
        DELETE FROM passages WHERE shelf_id = :shelf AND origin = ANY(CAST(:origins AS int[]))
        RETURNING number, terms || ' ' || borrowed AS terms
    ) {_strike}
""")
_withdraw_loans = sa.text(f"""
    WITH gone AS (
        SELECT number, borrowed AS terms FROM passages
        WHERE shelf_id = :shelf AND origin > :first AND lenders && CAST(:origins AS int[])
    ), settled AS (
        UPDATE passages SET borrowed = '', lenders = '{{}}'
        WHERE shelf_id = :shelf AND number IN (SELECT number FROM gone)
    ) {_strike}
""")


async def remove(transaction: Connection, shelf: int, origins: Collection[int]) -> None:
    """Remove these origins' passages, and the terms that others borrowed from them. The shelf must be locked."""
    values = {"shelf": shelf, "origins": integers(origins), "first": min(origins, default=0)}
    await transaction.execute(_remove, values)
    await transaction.execute(_withdraw_loans, values)


Integers = NDArray[np.int64]


@dataclass(frozen=True, slots=True)
class Postings:
    """Where a term occurs on one shelf."""

    shelf: int
    term: str
    count: int
    numbers: Integers
    """Of passages. A very common term has fewer here than its count, or none."""
    strengths: Integers
    """The term's, in each of them."""


# OFFSET 0 keeps the planner to one index scan for each range, even before the table has statistics.
_look_up = sa.text("""
    WITH found AS (
        SELECT asked.place, p.*, cardinality(hits) AS n, sum(cardinality(hits)) OVER (PARTITION BY place) AS total
        FROM unnest(CAST(:shelves AS bigint[])) AS shelf,
             json_to_recordset(CAST(:ranges AS json)) AS asked(place int, first text, last text, longest int),
             LATERAL (
                 SELECT * FROM postings
                 WHERE shelf_id = shelf AND term BETWEEN first AND last AND length(term) <= longest
                   AND block BETWEEN :first_block AND :last_block
                 OFFSET 0
             ) AS p
    ), rationed AS (
        SELECT *, sum(n) OVER (ORDER BY total, place, block DESC ROWS UNBOUNDED PRECEDING) AS spent FROM found
    )
    SELECT place, shelf_id, term, sum(n), string_agg(array_to_string(hits, ' '), ' ') FILTER (WHERE spent <= :most)
    FROM rationed GROUP BY place, shelf_id, term
""")


async def look_up(
    connection: Connection, shelf_ids: Collection[int], ranges: Sequence[TermRange], numbers: range, most: int
) -> list[list[Postings]]:
    """The postings in each range of terms, in the blocks that hold these numbers.

    At most `most` passages are listed: those of the rarest ranges first, and the newest first within a range.
    """
    asked = [{"place": i, "first": r.first, "last": r.last, "longest": r.longest} for i, r in enumerate(ranges)]
    values = {"shelves": integers(shelf_ids), "ranges": json.dumps(asked), "most": most}
    blocks = {"first_block": numbers.start // BLOCK, "last_block": (numbers.stop - 1) // BLOCK}
    found: list[list[Postings]] = [[] for _ in ranges]
    for place, shelf, term, count, hits in (await connection.execute(_look_up, values | blocks)).all():
        listed = np.fromstring(hits or "", np.int64, sep=" ")
        found[place].append(Postings(shelf, term, count, listed >> 4, listed & 15))
    return found


_fetch = sa.text(f"""
    SELECT p.* FROM unnest(CAST(:numbers AS int[])) AS wanted,
    LATERAL (SELECT {PASSAGE} FROM passages WHERE shelf_id = :shelf AND number = wanted OFFSET 0) AS p
""")


async def fetch(connection: Connection, shelf: int, numbers: Collection[int]) -> dict[int, Passage]:
    rows = (await connection.execute(_fetch, {"shelf": shelf, "numbers": integers(numbers)})).all()
    return {row.number: Passage(*row) for row in rows}
