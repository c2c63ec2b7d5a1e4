"""Cuts: every decision about what a session's model is shown."""

import sqlalchemy as sa

from gateway.domain.cut import Cut
from gateway.domain.problem import Problem
from gateway.store.database import Connection
from gateway.store.schema import Stored, Text, metadata, moment, owner

cuts = sa.Table(
    "cuts",
    metadata,
    owner("session", primary_key=True),
    sa.Column("id", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("cut", Stored(Cut), nullable=False),
    sa.Column("reason", Text, nullable=False),
    sa.Column("made_at", sa.Integer, nullable=False),
    sa.Column("tokens_before", sa.Integer, nullable=False),
    sa.Column("tokens_after", sa.Integer, nullable=False),
    moment("created_at"),
)

_insert = cuts.insert()
_get = sa.select(cuts.c.cut).where(cuts.c.session_id == sa.bindparam("session"), cuts.c.id == sa.bindparam("id"))


async def add(connection: Connection, session_id: int, cut_id: int, cut: Cut, before: int, after: int) -> None:
    row = {"session_id": session_id, "id": cut_id, "cut": cut, "reason": cut.reason, "made_at": cut.made_at}
    await connection.execute(_insert, row | {"tokens_before": before, "tokens_after": after})


async def get(connection: Connection, session_id: int, cut_id: int) -> Cut:
    if cut_id == 0:
        return Cut()
    cut: Cut | None = await connection.scalar(_get, {"session": session_id, "id": cut_id})
    if cut is None:
        raise Problem("That is gone, because messages in it were erased.")
    return cut
