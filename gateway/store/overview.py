"""What the operator is shown of compactions and model calls. Every answer is bounded in size."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime, timedelta

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import distinct_on

from gateway.domain.cut import COMPACTIONS, Cut
from gateway.store.cuts import cuts
from gateway.store.database import Connection
from gateway.store.ledger import ledger

_COMPACTS = cuts.c.reason.in_(COMPACTIONS)
_REPLIED = (ledger.c.purpose == "reply") & (ledger.c.outcome == "done")


@dataclass(frozen=True, slots=True)
class Compaction:
    number: int
    """A session's first is 1."""
    at: datetime
    before: int
    after: int
    cut: Cut


@dataclass(frozen=True, slots=True)
class PromptSize:
    at: datetime
    prompt: int


async def compactions_by_reason(connection: Connection, session_id: int | None = None) -> Mapping[str, int]:
    query = sa.select(cuts.c.reason, sa.func.count()).where(_COMPACTS).group_by(cuts.c.reason)
    rows = await connection.execute(query if session_id is None else query.where(cuts.c.session_id == session_id))
    return {row[0]: row[1] for row in rows}


async def compactions(connection: Connection, session_id: int, first: int, last: int) -> Sequence[Compaction]:
    """Those numbered from `first` to `last`."""
    query = sa.select(cuts.c.created_at, cuts.c.tokens_before, cuts.c.tokens_after, cuts.c.cut)
    query = query.where(cuts.c.session_id == session_id, _COMPACTS).order_by(cuts.c.id)
    rows = await connection.execute(query.offset(first - 1).limit(last - first + 1))
    return [Compaction(number, *row) for number, row in enumerate(rows, first)]


async def calls(
    connection: Connection, session_id: int, since: datetime | None, until: datetime | None, slots: int
) -> Sequence[PromptSize]:
    """The calls that wrote replies. Of those that share a cut and one of `slots` parts of the time, the largest."""
    within = [ledger.c.session_id == session_id]
    within += [ledger.c.at >= since] if since else []
    within += [ledger.c.at < until] if until else []
    span = sa.select(sa.func.min(ledger.c.at), sa.func.max(ledger.c.at)).where(*within)
    first, last = (await connection.execute(span)).one()
    if first is None:
        return []
    slot = sa.func.date_bin((last - first) / slots + timedelta(microseconds=1), ledger.c.at, first).label("slot")
    largest = (
        sa.select(ledger.c.at, ledger.c.input, slot)
        .ext(distinct_on(slot, ledger.c.cut_id))
        .where(*within, _REPLIED)
        .order_by(slot, ledger.c.cut_id, ledger.c.input.desc())
    )
    found = [PromptSize(at, prompt) for at, prompt, _ in await connection.execute(largest)]
    return sorted(found, key=lambda call: call.at)


async def cache_hits(connection: Connection, since: date, least_prompt: int) -> tuple[int, float]:
    """How many replies had a prompt of at least this size, and the share of it that came from the cache."""
    query = sa.select(sa.func.count(), sa.func.sum(ledger.c.cache_read), sa.func.sum(ledger.c.input))
    query = query.where(_REPLIED, ~ledger.c.estimated, ledger.c.day >= since, ledger.c.input >= least_prompt)
    number, cached, whole = (await connection.execute(query)).one()
    return number, cached / whole if number else 0
