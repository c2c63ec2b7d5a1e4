"""What is stored of a session's preamble. Every turn reads all of it, so it is one statement."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import JSON, aggregate_order_by

from gateway.domain.session import Session
from gateway.domain.summary import Pin
from gateway.store import mcp_listings, memories, pins
from gateway.store.database import Connection
from gateway.store.memories import Fact


@dataclass(frozen=True, slots=True)
class StoredPreamble:
    facts: Sequence[Fact]
    pins: Sequence[Pin]
    listings_version: str


def _as_one_value(query: sa.Select[*tuple[object, ...]]) -> sa.ScalarSelect[Any]:
    row = query.subquery().c
    rows = sa.func.json_agg(aggregate_order_by(sa.func.json_build_array(*row), row.id), type_=JSON)
    return sa.select(rows).scalar_subquery()


_read = sa.select(_as_one_value(memories.SEEN_FROM), _as_one_value(pins.IN_FORCE), mcp_listings.VERSION)


async def read(connection: Connection, session: Session) -> StoredPreamble:
    facts, pinned, version = (await connection.execute(_read, {"chat": session.chat.id, "session": session.id})).one()
    return StoredPreamble([Fact(*row) for row in facts or ()], [Pin(*row) for row in pinned or ()], version)
