"""A session's shelf in the index: how far it has come, and the queries that only a transcript needs."""

import json
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime

import sqlalchemy as sa

from gateway.domain.entry import Entry
from gateway.domain.passage import Passage
from gateway.store.database import Connection
from gateway.store.index import PASSAGE, integers, shelves
from gateway.store.sessions import sessions
from gateway.store.transcript import entries


@dataclass(frozen=True, slots=True)
class Progress:
    shelf: int
    size: int
    indexed_through: int
    revision: int
    last_seq: int


_progress = (
    sa.select(shelves.c.id, shelves.c.size, shelves.c.indexed_through, sessions.c.revision, sessions.c.last_seq)
    .join_from(shelves, sessions)
    .where(sessions.c.id == sa.bindparam("session"))
)
# The lock waits out an erasure that has found no shelf to lock.
_open = sa.text("""
    INSERT INTO shelves (session_id) SELECT id FROM sessions WHERE id = :session FOR SHARE ON CONFLICT DO NOTHING
""")


async def progress(connection: Connection, session_id: int) -> Progress | None:
    """Makes the session's shelf if it has none. `None` if the session is gone."""
    key = {"session": session_id}
    if (row := (await connection.execute(_progress, key)).first()) is None:
        await connection.execute(_open, key)
        row = (await connection.execute(_progress, key)).first()
    return None if row is None else Progress(*row)


_next = (
    sa.select(entries.c.seq, entries.c.entry, sa.func.octet_length(entries.c.entry).label("size"))
    .where(entries.c.session_id == sa.bindparam("session"), entries.c.seq > sa.bindparam("after"))
    .order_by(entries.c.seq)
    .limit(sa.bindparam("most"))
    .subquery()
)
_weighed = sa.select(_next, (sa.func.sum(_next.c.size).over(order_by=_next.c.seq) - _next.c.size).label("ahead")).cte()
_batch = sa.select(_weighed.c.entry).where(_weighed.c.ahead < sa.bindparam("size")).order_by(_weighed.c.seq)


async def batch(connection: Connection, session_id: int, after: int, most: int, size: int) -> Sequence[Entry]:
    """The next entries: at most so many, and no more once they come to `size` bytes."""
    return (await connection.scalars(_batch, {"session": session_id, "after": after, "most": most, "size": size})).all()


_lock = sa.select(shelves.c.id).where(shelves.c.session_id == sa.bindparam("session")).with_for_update(key_share=True)


async def lock(transaction: Connection, session_id: int) -> int | None:
    """Hold the session's shelf, if it has one, against every other writer."""
    shelf: int | None = await transaction.scalar(_lock, {"session": session_id})
    return shelf


_advance = sa.text("""
    UPDATE shelves SET size = :size, indexed_through = :through FROM sessions
    WHERE shelves.id = :shelf AND sessions.id = session_id AND indexed_through = :was AND revision = :revision
""")


async def advance(transaction: Connection, session_id: int, start: Progress, size: int, through: int) -> bool:
    """Move the watermark, unless another indexer has moved it or something was erased since `start`."""
    await lock(transaction, session_id)  # First, so that the next statement sees an erasure that held the lock.
    was = {"shelf": start.shelf, "was": start.indexed_through, "revision": start.revision}
    return (await transaction.execute(_advance, was | {"size": size, "through": through})).rowcount > 0


@dataclass(frozen=True, slots=True)
class Extent:
    """Where some entries lie on their session's shelf."""

    shelf: int
    size: int
    indexed_through: int
    run: range
    """The numbers of the passages of a run of entries."""
    picked: frozenset[int]
    """Those of single entries."""


def _first_number(seq: str) -> str:
    return f"""coalesce(
        (SELECT number FROM passages WHERE shelf_id = id AND origin >= {seq} ORDER BY origin, number LIMIT 1), size
    )"""


_extent = sa.text(f"""
    SELECT id, size, indexed_through, {_first_number(":first")}, {_first_number(":stop")}, ARRAY(
        SELECT number FROM unnest(CAST(:picked AS int[])) AS seq,
        LATERAL (SELECT number FROM passages WHERE shelf_id = id AND origin = seq OFFSET 0) AS p
    )
    FROM shelves WHERE session_id = :session
""")


async def extent(connection: Connection, session_id: int, run: range, picked: Collection[int]) -> Extent | None:
    values = {"session": session_id, "first": run.start, "stop": run.stop, "picked": integers(picked)}
    if (row := (await connection.execute(_extent, values)).first()) is None:
        return None
    shelf, size, indexed_through, first, stop, numbers = row
    return Extent(shelf, size, indexed_through, range(first, stop), frozenset(numbers))


_during = sa.text("""
    SELECT string_agg(number::text, ' ') FROM passages WHERE shelf_id = :shelf AND at >= :since AND at < :until
""")


async def during(connection: Connection, shelf: int, since: datetime, until: datetime) -> set[int]:
    """The numbers of a period's passages."""
    listed = await connection.scalar(_during, {"shelf": shelf, "since": since, "until": until})
    return set(map(int, (listed or "").split()))


@dataclass(frozen=True, slots=True)
class Sequels:
    """What users said after a passage."""

    next: list[Passage] = field(default_factory=list)
    """The openings of the next messages, in order."""
    speakers_next: list[Passage] = field(default_factory=list)
    likely: list[Passage] = field(default_factory=list)
    """The first few that are users' among the passages that the caller proposed."""
    edits: list[Passage] = field(default_factory=list)
    """The newest wording of its message."""


_users = f"SELECT {PASSAGE} FROM passages WHERE shelf_id = :shelf AND role = 'user'"
# A long run of tools may lie between two requests, but a speaker who has left must not cost a scan of the shelf.
_next_messages = f"{_users} AND part = 0 AND number BETWEEN said + 1 AND said + 1000"
_sequels = sa.text(f"""
    SELECT said, p.*
    FROM json_to_recordset(CAST(:statements AS json)) AS s(said int, said_in int, speaker text, likely int[]),
    LATERAL (
        SELECT 'next', * FROM ({_next_messages} ORDER BY number LIMIT :next) AS p
        UNION ALL
        SELECT 'speakers_next', * FROM ({_next_messages} AND author = speaker ORDER BY number LIMIT :own) AS p
        UNION ALL
        (SELECT 'likely', p.* FROM unnest(likely) AS n, LATERAL ({_users} AND number = n OFFSET 0) AS p LIMIT 10)
        UNION ALL
        SELECT 'edits', p.* FROM (
            SELECT max(edit.seq) AS newest FROM entries AS original, LATERAL (
                SELECT seq FROM entries WHERE session_id = original.session_id AND message_id = original.message_id
                OFFSET 0
            ) AS edit
            WHERE session_id = (SELECT session_id FROM shelves WHERE id = :shelf)
              AND original.seq = said_in AND message_id <> '' AND edit.seq > said_in
        ) AS edited, LATERAL ({_users} AND origin = newest ORDER BY number LIMIT 4) AS p
    ) AS p ORDER BY number
""")


async def sequels(
    connection: Connection,
    shelf: int,
    statements: Sequence[Passage],
    likely: Mapping[int, Sequence[int]],
    most_next: int,
    most_own: int,
) -> dict[int, Sequels]:
    """By the statement's number, as `likely` is."""
    asked = [
        {"said": p.number, "said_in": p.origin, "speaker": p.author if p.role == "user" else None}
        | {"likely": likely[p.number]}
        for p in statements
    ]
    values = {"shelf": shelf, "statements": json.dumps(asked), "next": most_next, "own": most_own}
    found = {statement.number: Sequels() for statement in statements}
    for said, way, *row in (await connection.execute(_sequels, values)).all():
        getattr(found[said], way).append(Passage(*row))
    return found


_worthiest = sa.text(f"""
    SELECT p.* FROM generate_series(:top, 1, -1) AS level, LATERAL (
        SELECT {PASSAGE} FROM passages
        WHERE shelf_id = :shelf AND worth > 0 AND worth = level AND origin >= :first AND origin < :stop
        ORDER BY origin DESC LIMIT :most
    ) AS p LIMIT :most
""")


async def worthiest(connection: Connection, shelf: int, seqs: range, top: int, most: int) -> list[Passage]:
    """Passages with anchors, from worth `top` down, and newest first among equals."""
    values = {"shelf": shelf, "first": seqs.start, "stop": seqs.stop, "top": top, "most": most}
    return [Passage(*row) for row in (await connection.execute(_worthiest, values)).all()]
