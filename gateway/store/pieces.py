"""The platform's messages that were joined into one, so that deleting or quoting any of them reaches the whole."""

from collections.abc import Sequence

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import insert

from gateway.store.database import Connection
from gateway.store.schema import Text, metadata, owner

pieces = sa.Table(
    "pieces",
    metadata,
    owner("session", primary_key=True),
    sa.Column("piece_id", Text, primary_key=True),
    sa.Column("message_id", Text, nullable=False),
)


async def add(connection: Connection, session_id: int, message_id: str, piece_ids: Sequence[str]) -> None:
    rows = [{"session_id": session_id, "piece_id": piece, "message_id": message_id} for piece in piece_ids]
    await connection.execute(insert(pieces).on_conflict_do_nothing(), rows)
