"""The newest message accepted in each session, from which a platform back-fills after a gap."""

from collections.abc import Mapping

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import ARRAY, insert

from gateway.domain.chat import Address
from gateway.domain.platform import Platform
from gateway.store.chats import chats
from gateway.store.database import Connection
from gateway.store.schema import Text, metadata, owner
from gateway.store.sessions import sessions

bookmarks = sa.Table(
    "bookmarks",
    metadata,
    owner("session", primary_key=True),
    sa.Column("message_id", Text, nullable=False),
)

# While a back-fill runs, where it starts in places with no bookmark. The bookmarks that it moves no longer tell.
back_fills = sa.Table(
    "back_fills",
    metadata,
    sa.Column("platform", Text, primary_key=True),
    sa.Column("floor", sa.BigInteger, nullable=False),
)

_marks = (
    sa.func.unnest(
        sa.cast(sa.bindparam("sessions"), ARRAY(sa.BigInteger)), sa.cast(sa.bindparam("messages"), ARRAY(sa.Text))
    )
    .table_valued("session_id", "message_id")
    .render_derived()
)
_new = insert(bookmarks).from_select(
    ["session_id", "message_id"], sa.select(_marks).join(sessions, sessions.c.id == _marks.c.session_id)
)
_put = _new.on_conflict_do_update(index_elements=["session_id"], set_={"message_id": _new.excluded.message_id})


async def put(connection: Connection, newest: Mapping[int, str]) -> None:
    """Take message ids by session. Sessions that were deleted meanwhile are skipped."""
    await connection.execute(_put, {"sessions": list(newest), "messages": list(newest.values())})


async def of_platform(connection: Connection, platform: Platform) -> Mapping[Address, str]:
    query = (
        sa.select(chats.c.external_id, sessions.c.thread, chats.c.shared, bookmarks.c.message_id)
        .select_from(bookmarks.join(sessions).join(chats))
        .where(chats.c.platform == platform)
    )
    return {
        Address(platform, chat, thread, shared): message_id
        for chat, thread, shared, message_id in await connection.execute(query)
    }


async def begin_back_fill(connection: Connection, platform: Platform, floor: int) -> int:
    new = insert(back_fills).values(platform=platform, floor=floor)
    lower = {"floor": sa.func.least(back_fills.c.floor, new.excluded.floor)}
    held = new.on_conflict_do_update(index_elements=["platform"], set_=lower).returning(back_fills.c.floor)
    return int((await connection.execute(held)).scalar_one())


async def end_back_fill(connection: Connection, platform: Platform) -> None:
    await connection.execute(back_fills.delete().where(back_fills.c.platform == platform))
