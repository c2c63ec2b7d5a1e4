"""Durable memory: the facts that a chat keeps across compactions and /new."""

from collections.abc import Sequence
from dataclasses import dataclass

import sqlalchemy as sa

from gateway.domain.session import Session
from gateway.store.chats import chats
from gateway.store.database import Connection
from gateway.store.schema import Text, flag, metadata, owner, serial_id

memories = sa.Table(
    "memories",
    metadata,
    serial_id(),
    owner("chat"),
    sa.Column("text", Text, nullable=False),
    sa.Column("tokens", sa.Integer, nullable=False),
    # Whose turn saved it, and which, so that erasing either reaches the fact.
    sa.Column("author_id", Text, nullable=False),
    owner("session"),
    sa.Column("source_seq", sa.Integer, nullable=False),
    # Saved in a thread of a shared chat. A thread may have fewer readers than its channel, so it stays there.
    flag("thread_only"),
    sa.Index(None, "chat_id"),
    sa.Index(None, "session_id"),
)


@dataclass(frozen=True, slots=True)
class Fact:
    id: int
    text: str
    tokens: int
    author_id: str


_FACT = (memories.c.id, memories.c.text, memories.c.tokens, memories.c.author_id)
_in_chat = (memories.c.chat_id == sa.bindparam("chat")) & (
    ~memories.c.thread_only | (memories.c.session_id == sa.bindparam("session"))
)
REMOVED = memories.c.text == ""
"""A removed fact leaves its row with no words, so that a summariser does not save it again."""
SEEN_FROM = sa.select(*_FACT).where(_in_chat, ~REMOVED).order_by(memories.c.id)


async def seen_from(connection: Connection, session: Session) -> Sequence[Fact]:
    return [Fact(*row) for row in await connection.execute(SEEN_FROM, {"chat": session.chat.id, "session": session.id})]


async def lock(transaction: Connection, session: Session) -> Sequence[Fact]:
    """A chat's facts, to which nobody else adds until the transaction ends."""
    await transaction.execute(
        sa.select(chats.c.id).where(chats.c.id == session.chat.id).with_for_update(key_share=True)
    )
    return await seen_from(transaction, session)


async def add(
    connection: Connection, session: Session, text: str, tokens: int, *, author_id: str, source_seq: int
) -> Fact:
    new = memories.insert().values(
        chat_id=session.chat.id,
        text=text,
        tokens=tokens,
        author_id=author_id,
        session_id=session.id,
        source_seq=source_seq,
        thread_only=session.address.shared and bool(session.address.thread),
    )
    return Fact(*(await connection.execute(new.returning(*_FACT))).one())


async def remove(connection: Connection, chat_id: int, fact_ids: Sequence[int]) -> None:
    chosen = memories.update().where(memories.c.chat_id == chat_id, memories.c.id.in_(fact_ids))
    await connection.execute(chosen.values(text="", tokens=0))


async def removed_since(connection: Connection, session_id: int, author_id: str, turn: int) -> bool:
    """Whether a fact that this author saved in this turn, or a later one, has been removed."""
    theirs = (memories.c.session_id == session_id, memories.c.author_id == author_id, memories.c.source_seq >= turn)
    return bool(await connection.scalar(sa.select(sa.exists().where(REMOVED, *theirs))))
