"""The ledger: a row for every attempt at a model call, and each day's running totals.

A call costs one statement before it and one after. The totals are counters, so neither reads the
day's other calls. Rows have no foreign keys: the bill outlives the chat that ran it up.
"""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from datetime import date, datetime
from decimal import Decimal
from typing import Literal
from uuid import UUID

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import ARRAY, Insert, insert

from gateway.store.database import Connection
from gateway.store.schema import Instant, Text, counter, flag, metadata

Outcome = Literal["running", "done", "failed", "stopped", "lost"]
"""lost: its worker died, so nobody knows what it cost."""

ledger = sa.Table(
    "ledger",
    metadata,
    sa.Column("id", sa.Uuid, primary_key=True),
    sa.Column("at", Instant, nullable=False),
    sa.Column("day", sa.Date, nullable=False, index=True),
    sa.Column("session_id", sa.BigInteger, nullable=False),
    sa.Column("chat_id", sa.BigInteger, nullable=False),
    sa.Column("cut_id", sa.Integer, nullable=False),
    sa.Column("model", Text, nullable=False),
    sa.Column("purpose", Text, nullable=False),
    sa.Column("purses", ARRAY(sa.Text), nullable=False),
    sa.Column("held_usd", sa.Numeric, nullable=False),
    sa.Column("held_tokens", sa.BigInteger, nullable=False),
    sa.Column("outcome", Text, nullable=False, server_default="running"),
    counter("input"),
    counter("cache_read"),
    counter("cache_write"),
    counter("output"),
    flag("estimated"),
    sa.Column("cost", sa.Numeric),
    sa.Column("saved_by_cache", sa.Numeric),
    sa.Column("saved_by_compaction", sa.Numeric),
    counter("spared_tokens"),
    sa.Index(None, "session_id", "at"),
    sa.Index("ledger_running_ix", "at", postgresql_where=sa.text("outcome = 'running'")),
)

purses = sa.Table(
    "purses",
    metadata,
    sa.Column("day", sa.Date, primary_key=True),
    sa.Column("purse", Text, primary_key=True),
    sa.Column("usd", sa.Numeric, nullable=False),
    sa.Column("tokens", sa.BigInteger, nullable=False),
)

traces = sa.Table(
    "traces",
    metadata,
    sa.Column("cache_key", Text, primary_key=True),
    sa.Column("day", sa.Date, nullable=False),
    # What the last call under this key left for the next to compare with. It holds checksums, and no text.
    sa.Column("trace", sa.LargeBinary, nullable=False),
)


@dataclass(frozen=True, slots=True)
class Amount:
    usd: Decimal = Decimal(0)
    tokens: int = 0
    """Counted only where the price is unknown."""


@dataclass(frozen=True, slots=True)
class Reservation:
    id: UUID
    at: datetime
    day: date
    session_id: int
    chat_id: int
    cut_id: int
    model: str
    purpose: str
    purses: list[str]
    """The totals that it counts towards. The instance's is first, so that all lock them in one order."""
    held_usd: Decimal
    held_tokens: int


@dataclass(frozen=True, slots=True)
class Settlement:
    outcome: Outcome
    input: int = 0
    """The size of the whole prompt."""
    cache_read: int = 0
    cache_write: int = 0
    output: int = 0
    estimated: bool = False
    """The provider did not say, so the counts are ours."""
    cost: Decimal | None = None
    saved_by_cache: Decimal | None = None
    saved_by_compaction: Decimal | None = None
    spared_tokens: int = 0
    """How much larger the prompt would have been with no compaction."""


def _parameters(kind: type[Reservation | Settlement]) -> dict[str, sa.BindParameter[object]]:
    return {field.name: sa.bindparam(f"new_{field.name}", type_=ledger.c[field.name].type) for field in fields(kind)}


def _arguments(row: Reservation | Settlement) -> dict[str, object]:
    return {f"new_{field.name}": getattr(row, field.name) for field in fields(row)}


def _adding(rows: sa.CTE, usd: sa.ColumnElement[Decimal], tokens: sa.ColumnElement[int]) -> Insert:
    """Add to every purse of these ledger rows."""
    new = insert(purses).from_select(list(purses.c), sa.select(rows.c.day, sa.func.unnest(rows.c.purses), usd, tokens))
    return new.on_conflict_do_update(
        index_elements=["day", "purse"],
        set_={"usd": purses.c.usd + new.excluded.usd, "tokens": purses.c.tokens + new.excluded.tokens},
    )


# Every call locks the instance's purse until it commits, so the commit must not wait for the disk.
# The turn's own commit, a moment later, flushes it.
_UNHURRIED = sa.func.set_config("synchronous_commit", "off", True)
_HELD = (ledger.c.day, ledger.c.purses, ledger.c.held_usd, ledger.c.held_tokens)
_THIS = ledger.c.id == sa.bindparam("call")
_RUNNING = ledger.c.outcome == sa.literal_column("'running'")

_opened = ledger.insert().values(_parameters(Reservation)).returning(*_HELD).cte("opened")
_last_trace = sa.select(traces.c.trace).where(traces.c.cache_key == sa.bindparam("key")).scalar_subquery()
_added = _adding(_opened, _opened.c.held_usd, _opened.c.held_tokens).returning(purses).cte("added")
_reserve = sa.select(
    _added.c.purse,
    _added.c.usd,
    _added.c.tokens,
    sa.case((_added.c.purse == sa.bindparam("first_purse"), _last_trace)),
    _UNHURRIED,
)

_dropped = ledger.delete().where(_THIS, _RUNNING).returning(*_HELD).cte("dropped")
_withdraw = _adding(_dropped, -_dropped.c.held_usd, -_dropped.c.held_tokens)

# A call that was given up for lost may still come home. Any other outcome is final, so settling twice is harmless.
_before = (
    sa.select(ledger.c.id, *_HELD)
    .where(_THIS, sa.or_(_RUNNING, ledger.c.outcome == "lost"))
    .with_for_update(key_share=True)
    .cte("before")
)
_closed = (
    ledger.update()
    .where(ledger.c.id == _before.c.id)
    .values({**_parameters(Settlement), "held_usd": 0, "held_tokens": 0})
    .returning(_before.c.day, _before.c.purses, _before.c.held_usd, _before.c.held_tokens)
    .cte("closed")
)
_settle = _adding(
    _closed,
    sa.bindparam("spent_usd", type_=sa.Numeric()) - _closed.c.held_usd,
    sa.bindparam("spent_tokens", type_=sa.BigInteger()) - _closed.c.held_tokens,
).returning(_UNHURRIED)
_new_trace = insert(traces).from_select(
    list(traces.c),
    sa.select(sa.bindparam("key", type_=Text()), _closed.c.day, sa.bindparam("left", type_=sa.LargeBinary())),
)
_settle_and_trace = _settle.add_cte(
    _new_trace.on_conflict_do_update(
        index_elements=["cache_key"], set_={"day": _new_trace.excluded.day, "trace": _new_trace.excluded.trace}
    ).cte("traced")
)


async def reserve(
    connection: Connection, reservation: Reservation, cache_key: str
) -> tuple[Mapping[str, Amount], bytes | None]:
    """Open a row and add what it holds to its purses. Returns their totals, and the cache key's last trace.

    Whoever finds a total over its cap must `withdraw`. Adding first means that two processes can never
    both be given the same last dollar.
    """
    arguments = {**_arguments(reservation), "key": cache_key, "first_purse": reservation.purses[0]}
    rows = (await connection.execute(_reserve, arguments)).all()
    return {row[0]: Amount(row[1], row[2]) for row in rows}, next((row[3] for row in rows if row[3]), None)


async def withdraw(connection: Connection, call: UUID) -> None:
    """Take back a reservation whose call was never made."""
    await connection.execute(_withdraw, {"call": call})


async def settle(
    connection: Connection, call: UUID, settlement: Settlement, spent: Amount, trace: tuple[str, bytes] | None = None
) -> None:
    """Put what a call spent in place of what it held, and leave a trace under its cache key."""
    arguments = {**_arguments(settlement), "call": call, "spent_usd": spent.usd, "spent_tokens": spent.tokens}
    if trace is None:
        await connection.execute(_settle, arguments)
    else:
        await connection.execute(_settle_and_trace, {**arguments, "key": trace[0], "left": trace[1]})


async def expire(connection: Connection, before: datetime) -> int:
    """Release what is still held by calls that began before this, and return their number."""
    calls = (await connection.scalars(sa.select(ledger.c.id).where(_RUNNING, ledger.c.at < before))).all()
    for call in calls:
        await settle(connection, call, Settlement("lost"), Amount())
    return len(calls)


async def prune(connection: Connection, before: date) -> None:
    """Drop old totals and traces. The ledger itself is kept."""
    await connection.execute(purses.delete().where(purses.c.day < before))
    await connection.execute(traces.delete().where(traces.c.day < before))


async def spent(connection: Connection, day: date, purse: str) -> Amount:
    query = sa.select(purses.c.usd, purses.c.tokens).where(purses.c.day == day, purses.c.purse == purse)
    return next((Amount(*row) for row in await connection.execute(query)), Amount())
