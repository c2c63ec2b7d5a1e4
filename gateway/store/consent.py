"""Which groups were told that their messages are kept, and which members opted out."""

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import insert

from gateway.store.database import Connection
from gateway.store.schema import Text, metadata, owner

told_chats = sa.Table("told_chats", metadata, owner("chat", primary_key=True))

opt_outs = sa.Table(
    "opt_outs",
    metadata,
    owner("chat", primary_key=True),
    sa.Column("user_id", Text, primary_key=True),
)


async def mark_told(connection: Connection, chat_id: int) -> bool:
    """False if the chat had been told before."""
    mark = insert(told_chats).values(chat_id=chat_id).on_conflict_do_nothing()
    return await connection.scalar(mark.returning(told_chats.c.chat_id)) is not None


async def opt_out(connection: Connection, chat_id: int, user_id: str) -> None:
    await connection.execute(insert(opt_outs).values(chat_id=chat_id, user_id=user_id).on_conflict_do_nothing())


async def opt_in(connection: Connection, chat_id: int, user_id: str) -> None:
    await connection.execute(opt_outs.delete().where(opt_outs.c.chat_id == chat_id, opt_outs.c.user_id == user_id))


async def has_opted_out(connection: Connection, chat_id: int, user_id: str) -> bool:
    row = sa.exists().where(opt_outs.c.chat_id == chat_id, opt_outs.c.user_id == user_id)
    return bool(await connection.scalar(sa.select(row)))
