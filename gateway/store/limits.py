"""What providers have said of their models' sizes, for other workers and for after a restart."""

from dataclasses import dataclass
from datetime import datetime

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import insert

from gateway.store.database import Connection
from gateway.store.schema import Instant, Text, metadata

limits = sa.Table(
    "limits",
    metadata,
    sa.Column("model", Text, primary_key=True),
    sa.Column("described", sa.Integer),
    sa.Column("max_output", sa.Integer),
    sa.Column("enforced", sa.Integer),
    sa.Column("enforced_at", Instant),
    sa.Column("despite", Text),
)


@dataclass(frozen=True, slots=True)
class KnownWindow:
    described: int | None = None
    """The window that the provider gave when it was asked."""
    max_output: int | None = None
    enforced: int | None = None
    """The window that it named when it refused a prompt."""
    enforced_at: datetime | None = None
    despite: str | None = None
    """What was believed at the time. Once that changes, the refusal is out of date."""


_FACTS = list(limits.c)[1:]


async def get(connection: Connection, model: str) -> KnownWindow:
    found = await connection.execute(sa.select(*_FACTS).where(limits.c.model == model))
    return next((KnownWindow(*row) for row in found), KnownWindow())


async def note_description(
    connection: Connection, model: str, window: int | None, max_output: int | None
) -> KnownWindow:
    return await _note(connection, model, described=window, max_output=max_output)


async def note_refusal(connection: Connection, model: str, window: int, at: datetime, despite: str) -> KnownWindow:
    return await _note(connection, model, enforced=window, enforced_at=at, despite=despite)


async def _note(connection: Connection, model: str, **facts: int | str | datetime | None) -> KnownWindow:
    upsert = insert(limits).values(model=model, **facts).on_conflict_do_update(index_elements=["model"], set_=facts)
    return KnownWindow(*(await connection.execute(upsert.returning(*_FACTS))).one())
