"""Chats, and what each has chosen for itself."""

from collections.abc import Callable

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import insert

from gateway.domain.chat import Address, Chat, Preferences
from gateway.store.database import Connection
from gateway.store.schema import Stored, Text, metadata, serial_id

chats = sa.Table(
    "chats",
    metadata,
    serial_id(),
    sa.Column("platform", Text, nullable=False),
    sa.Column("external_id", Text, nullable=False),
    sa.Column("shared", sa.Boolean, nullable=False),
    sa.Column("title", Text, nullable=False),
    sa.Column("preferences", Stored(Preferences), nullable=False, server_default="{}"),
    sa.UniqueConstraint("platform", "external_id"),
)


async def ensure(connection: Connection, address: Address, title: str) -> Chat:
    new = insert(chats).values(platform=address.platform, external_id=address.chat, shared=address.shared, title=title)
    upsert = new.on_conflict_do_update(
        index_elements=["platform", "external_id"],
        set_={"title": sa.func.coalesce(sa.func.nullif(new.excluded.title, ""), chats.c.title)},
    )
    row = (await connection.execute(upsert.returning(chats.c.id, chats.c.title, chats.c.preferences))).one()
    return Chat(*row)


async def choose(transaction: Connection, chat_id: int, change: Callable[[Preferences], Preferences]) -> Preferences:
    """Change a chat's preferences without undoing a change made at the same moment."""
    this = chats.c.id == chat_id
    current = await transaction.execute(sa.select(chats.c.preferences).where(this).with_for_update(key_share=True))
    chosen = change(current.scalar_one())
    await transaction.execute(chats.update().where(this).values(preferences=chosen))
    return chosen
