"""Chats that their platform gave a new id, as Telegram does when a group becomes a supergroup."""

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import insert

from gateway.domain.platform import Platform
from gateway.store.chats import chats
from gateway.store.database import Connection
from gateway.store.schema import Text, metadata

moves = sa.Table(
    "moves",
    metadata,
    sa.Column("platform", Text, primary_key=True),
    sa.Column("old", Text, primary_key=True),
    sa.Column("new", Text, nullable=False),
    sa.UniqueConstraint("platform", "new"),
)


async def record(transaction: Connection, platform: Platform, old: str, new: str) -> bool:
    """Give the chat its new id. False if that has been done.

    If messages under the new id came first, they have a chat of their own, perhaps with a turn running.
    That chat takes the old id: it gets no more messages, and its replies still follow the move.
    """
    move = insert(moves).values(platform=platform, old=old, new=new).on_conflict_do_nothing()
    if await transaction.scalar(move.returning(moves.c.old)) is None:
        return False

    async def rename(before: str, after: str) -> bool:
        chat = chats.update().where(chats.c.platform == platform, chats.c.external_id == before)
        return (await transaction.execute(chat.values(external_id=after))).rowcount > 0

    moving = f"{old} to {new}"
    if await rename(old, moving):
        await rename(new, old)
        await rename(moving, new)
    return True
