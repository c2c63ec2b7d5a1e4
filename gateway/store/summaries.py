"""Summaries, and the claims that have each written once however many workers try."""

from collections.abc import Sequence
from datetime import timedelta

import sqlalchemy as sa

from gateway.domain.session import Session
from gateway.domain.summary import Summary
from gateway.store.database import Connection
from gateway.store.schema import Instant, Text, counter, metadata, moment, owner, serial_id
from gateway.store.sessions import sessions

CLAIM_TERM = timedelta(seconds=12)
"""From its last renewal, so that a turn which waits for a dead worker's span has time to write it itself."""
FIRST_PAUSE = timedelta(seconds=5)
"""After a failure. It doubles with each further one, to about an hour and a half."""

summaries = sa.Table(
    "summaries",
    metadata,
    serial_id(),
    owner("session"),
    sa.Column("first", sa.Integer, nullable=False),
    sa.Column("last", sa.Integer, nullable=False),
    sa.Column("kind", Text, nullable=False),
    counter("level"),
    sa.Column("text", Text, nullable=False, server_default=""),
    counter("tokens"),
    sa.Column("status", Text, nullable=False),
    counter("source_tokens"),
    counter("failures"),
    sa.Column("lapses_at", Instant),
    moment("created_at"),
    sa.Index(None, "session_id", "first"),
)

_row = summaries.c
_FIELDS = ("first", "last", "kind", "level", "text", "tokens", "status")


def _widest_from(seq: sa.ColumnElement[int]) -> sa.Select[*tuple[object, ...]]:
    row = summaries.alias().c
    usable = sa.or_(
        (row.status == "written") & ((row.kind != "state") | sa.bindparam("states", type_=sa.Boolean)),
        (row.kind == "span") & (row.lapses_at > sa.func.now()),
    )
    return (
        sa.select(*(row[name] for name in _FIELDS))
        .where(row.session_id == sa.bindparam("session"), row.first >= seq, usable)
        .order_by(row.first, row.last.desc(), row.id.desc())
        .limit(1)
    )


_start = _widest_from(sa.bindparam("start")).subquery()
_walk = sa.select(_start).cte("walk", recursive=True)
_next = _widest_from(_walk.c.last + 1).correlate(_walk).lateral()
_cover = sa.select(_walk.union_all(sa.select(_next).select_from(_walk.join(_next, sa.true()))))


async def cover(connection: Connection, session: Session, *, states: bool = True) -> Sequence[Summary]:
    """The fewest summaries that cover what is covered, in order, with the spans that are claimed.

    It steps from each to the next, so its cost follows the tree's roots and not the session's length.
    """
    found = await connection.execute(_cover, {"session": session.id, "start": session.start_seq, "states": states})
    return [Summary(*row) for row in found]


async def claim(transaction: Connection, session: Session, summary: Summary, source_tokens: int) -> int | None:
    """Reserve the writing of a summary. `None` if it is taken, or its sources were erased since they were read."""
    unchanged = sa.select(sessions.c.id).where(sessions.c.id == session.id, sessions.c.revision == session.revision)
    if await transaction.scalar(unchanged.with_for_update(key_share=True)) is None:
        return None
    overlaps = (_row.session_id == session.id) & (_row.first <= summary.last) & (_row.last >= summary.first)
    if summary.kind == "span":
        rivals = overlaps & (_row.kind == "span")
    else:
        rivals = overlaps & (_row.kind != "span") & (_row.status != "written")
    stands = _row.lapses_at.is_(None) | (_row.lapses_at > sa.func.now())
    if await transaction.scalar(sa.select(sa.exists().where(rivals, stands))):
        return None
    failures = await transaction.scalars(summaries.delete().where(rivals).returning(_row.failures))
    new = summaries.insert().values(
        session_id=session.id,
        first=summary.first,
        last=summary.last,
        kind=summary.kind,
        level=summary.level,
        status="claimed",
        source_tokens=source_tokens,
        failures=max(failures, default=0),
        lapses_at=sa.func.now() + CLAIM_TERM,
    )
    claim_id: int = (await transaction.execute(new.returning(_row.id))).scalar_one()
    return claim_id


async def renew(connection: Connection, claim_id: int) -> None:
    claimed = summaries.update().where(_row.id == claim_id, _row.status == "claimed")
    await connection.execute(claimed.values(lapses_at=sa.func.now() + CLAIM_TERM))


async def fulfil(transaction: Connection, session: Session, claim_id: int, summary: Summary) -> bool:
    """Store the text, and hold off any erasure until the transaction ends.

    False if a source has been erased, which takes the claim with it, or a new conversation has begun.
    """
    same = sa.select(sessions.c.id).where(sessions.c.id == session.id, sessions.c.start_seq == session.start_seq)
    if await transaction.scalar(same.with_for_update(read=True)) is None:
        return False
    written = {"text": summary.text, "tokens": summary.tokens, "status": "written", "lapses_at": None}
    if not (await transaction.execute(summaries.update().where(_row.id == claim_id).values(written))).rowcount:
        return False
    if summary.kind == "state":
        within = (_row.session_id == session.id, _row.first >= summary.first, _row.last <= summary.last)
        await transaction.execute(summaries.delete().where(*within, _row.kind == "state", _row.id != claim_id))
    return True


async def fail(connection: Connection, claim_id: int) -> None:
    pause = sa.func.power(2, sa.func.least(_row.failures, 10)).op("*")(FIRST_PAUSE)
    failed = {"status": "failed", "failures": _row.failures + 1, "lapses_at": sa.func.now().op("+")(pause)}
    await connection.execute(summaries.update().where(_row.id == claim_id).values(failed))


async def abandon(connection: Connection, claim_id: int) -> None:
    await connection.execute(summaries.delete().where(_row.id == claim_id, _row.status == "claimed"))


async def end_pauses(connection: Connection, session_id: int) -> None:
    paused = summaries.update().where(_row.session_id == session_id, _row.status == "failed")
    await connection.execute(paused.values(lapses_at=sa.func.now()))


async def condensing(connection: Connection, session_id: int) -> bool:
    """Whether a roll-up or a state is being written."""
    claimed = (_row.session_id == session_id, _row.kind != "span", _row.status == "claimed")
    return bool(await connection.scalar(sa.select(sa.exists().where(*claimed, _row.lapses_at > sa.func.now()))))


async def summarised_today(connection: Connection, session_id: int) -> int:
    """Tokens of the originals that went into spans in the last 24 hours."""
    recent = (_row.session_id == session_id, _row.kind == "span", _row.created_at > sa.func.now() - timedelta(days=1))
    return await connection.scalar(sa.select(sa.func.sum(_row.source_tokens)).where(*recent)) or 0
