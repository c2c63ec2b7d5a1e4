"""All that the intake must know about a speaker in a place, in one statement."""

from dataclasses import dataclass

import sqlalchemy as sa

from gateway.domain.chat import Address, Preferences
from gateway.store.bookmarks import bookmarks
from gateway.store.chats import chats
from gateway.store.consent import opt_outs, told_chats
from gateway.store.database import Connection
from gateway.store.grants import Level, grants
from gateway.store.inbox import inbox
from gateway.store.moves import moves
from gateway.store.pieces import pieces
from gateway.store.schema import Text
from gateway.store.sessions import sessions


@dataclass(frozen=True, slots=True)
class Dossier:
    user_level: Level | None = None
    chat_level: Level | None = None
    moved_to: str | None = None
    moved_from: str | None = None
    opted_out: bool = False
    told: bool = False
    """The chat has been told that its messages are kept."""
    seen: bool = False
    """This very event is in the inbox."""
    bookmarked: bool = False
    whole_id: str | None = None
    """The message that `piece` was joined into."""
    chat_id: int | None = None
    session_id: int | None = None
    title: str | None = None
    chosen: Preferences | None = None

    @property
    def preferences(self) -> Preferences:
        return self.chosen or Preferences()


_platform, _chat, _thread, _user, _key, _piece = (
    sa.bindparam(name, type_=Text) for name in ("platform", "chat", "thread", "user", "key", "piece")
)
_level = sa.select(grants.c.level).where(grants.c.platform == _platform)
_look_up = sa.select(
    _level.where(grants.c.subject == _user).scalar_subquery(),
    _level.where(grants.c.subject == _chat).scalar_subquery(),
    sa.select(moves.c.new).where(moves.c.platform == _platform, moves.c.old == _chat).scalar_subquery(),
    sa.select(moves.c.old).where(moves.c.platform == _platform, moves.c.new == _chat).scalar_subquery(),
    sa.exists().where(opt_outs.c.chat_id == chats.c.id, opt_outs.c.user_id == _user),
    sa.exists().where(told_chats.c.chat_id == chats.c.id),
    sa.exists().where(inbox.c.session_id == sessions.c.id, inbox.c.key == _key),
    sa.exists().where(bookmarks.c.session_id == sessions.c.id),
    sa.select(pieces.c.message_id)
    .where(pieces.c.session_id == sessions.c.id, pieces.c.piece_id == _piece)
    .scalar_subquery(),
    chats.c.id,
    sessions.c.id,
    chats.c.title,
    chats.c.preferences,
).select_from(
    sa.select(sa.literal_column("1"))
    .subquery("always_one_row")
    .outerjoin(chats, (chats.c.platform == _platform) & (chats.c.external_id == _chat))
    .outerjoin(sessions, (sessions.c.chat_id == chats.c.id) & (sessions.c.thread == _thread))
)


async def look_up(
    connection: Connection, address: Address, user_id: str = "", key: str = "", piece: str = ""
) -> Dossier:
    place = {"platform": address.platform, "chat": address.chat, "thread": address.thread, "piece": piece}
    return Dossier(*(await connection.execute(_look_up, {**place, "user": user_id, "key": key})).one())
