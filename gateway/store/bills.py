"""The ledger, added up."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date, datetime
from decimal import Decimal
from typing import Literal

import sqlalchemy as sa
from pydantic import TypeAdapter

from gateway.store.chats import chats
from gateway.store.database import Connection
from gateway.store.ledger import ledger

Heading = Literal["day", "chat", "model", "purpose"]


@dataclass(frozen=True, slots=True)
class Bill:
    """An amount of money is `None` if no call's price is known."""

    calls: int
    failed: int
    unpriced: int
    """Calls whose cost is unknown, and so not in `cost`."""
    estimated: int
    """Calls whose tokens the provider did not report."""
    input: int
    cache_read: int
    cache_write: int
    output: int
    cost: Decimal | None
    saved_by_cache: Decimal | None
    saved_by_compaction: Decimal | None
    """After paying for the summaries. `None` if some of that is unpriced."""
    spared_tokens: int
    """Prompt tokens that compaction made unnecessary, less those that the summaries took."""
    summaries: int

    @property
    def hit_rate(self) -> float:
        return self.cache_read / self.input if self.input else 0


_SUMMARY = ledger.c.purpose == "summary"
_UNPRICED = ledger.c.cost.is_(None)
_USED = ledger.c.input + ledger.c.output > 0


def _tokens(column: sa.ColumnElement[int]) -> sa.ColumnElement[int]:
    return sa.func.coalesce(sa.func.sum(column), 0)


_unknown_saving = sa.or_(
    sa.and_(_SUMMARY, _UNPRICED, _USED), sa.and_(ledger.c.spared_tokens > 0, ledger.c.saved_by_compaction.is_(None))
)
_saving = sa.func.sum(sa.case((_SUMMARY, -ledger.c.cost), else_=ledger.c.saved_by_compaction))
_all_unpriced = sa.func.bool_and(_UNPRICED | ~_USED) & sa.func.bool_or(_UNPRICED)
_SUMS = (
    sa.func.count().label("calls"),
    sa.func.count().filter(ledger.c.outcome == "failed").label("failed"),
    sa.func.count().filter(_UNPRICED).label("unpriced"),
    sa.func.count().filter(ledger.c.estimated).label("estimated"),
    *(_tokens(ledger.c[name]).label(name) for name in ("input", "cache_read", "cache_write", "output")),
    # A refused attempt is free whatever the price, which must not turn an unknown sum into zero.
    sa.case((_all_unpriced, None), else_=sa.func.coalesce(sa.func.sum(ledger.c.cost), 0)).label("cost"),
    sa.func.sum(ledger.c.saved_by_cache).label("saved_by_cache"),
    sa.case((sa.func.bool_or(_unknown_saving), None), else_=_saving).label("saved_by_compaction"),
    _tokens(sa.case((_SUMMARY, -ledger.c.input - ledger.c.output), else_=ledger.c.spared_tokens)).label(
        "spared_tokens"
    ),
    sa.func.count().filter(_SUMMARY).label("summaries"),
)
_BILL = TypeAdapter(Bill)
_ENDED = ledger.c.outcome != "running"
_HEADINGS: Mapping[Heading, sa.ColumnElement[str]] = {
    "day": sa.func.to_char(ledger.c.day, "YYYY-MM-DD"),
    "model": ledger.c.model,
    "purpose": ledger.c.purpose,
}


async def of_session(connection: Connection, session_id: int, since: datetime) -> Bill:
    query = sa.select(*_SUMS).where(_ENDED, ledger.c.session_id == session_id, ledger.c.at >= since)
    return _BILL.validate_python((await connection.execute(query)).one()._asdict())


async def total(connection: Connection, since: date) -> Bill:
    query = sa.select(*_SUMS).where(_ENDED, ledger.c.day >= since)
    return _BILL.validate_python((await connection.execute(query)).one()._asdict())


async def by(connection: Connection, heading: Heading, since: date) -> dict[str, Bill]:
    """Chats go by platform, id and title."""
    sums = sa.select(*_SUMS).where(_ENDED, ledger.c.day >= since)
    if heading == "chat":
        grouped = sums.add_columns(ledger.c.chat_id).group_by(ledger.c.chat_id).subquery()
        known = sa.func.trim(chats.c.platform + ":" + chats.c.external_id + " " + chats.c.title)
        name = sa.func.coalesce(known, sa.func.concat("deleted chat ", grouped.c.chat_id)).label("name")
        rows = await connection.execute(
            sa.select(grouped, name).outerjoin_from(grouped, chats, chats.c.id == grouped.c.chat_id)
        )
    else:
        rows = await connection.execute(sums.add_columns(_HEADINGS[heading].label("name")).group_by(ledger.c[heading]))
    return {row.name: _BILL.validate_python(row._asdict()) for row in rows}
