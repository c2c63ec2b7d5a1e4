"""Access that admins gave or took away, beside the lists in the settings."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import insert

from gateway.domain.platform import Platform
from gateway.store.database import Connection
from gateway.store.schema import Text, metadata

Level = Literal["denied", "allowed", "admin"]

grants = sa.Table(
    "grants",
    metadata,
    sa.Column("platform", Text, primary_key=True),
    # A user's id or a chat's. Neither platform gives a group the id of a user.
    sa.Column("subject", Text, primary_key=True),
    sa.Column("level", Text, nullable=False),
)


@dataclass(frozen=True, slots=True)
class Grant:
    platform: Platform
    subject: str
    level: Level


async def put(connection: Connection, grant: Grant) -> None:
    new = insert(grants).values(platform=grant.platform, subject=grant.subject, level=grant.level)
    await connection.execute(
        new.on_conflict_do_update(index_elements=["platform", "subject"], set_={"level": grant.level})
    )


async def remove(connection: Connection, platform: Platform, subject: str) -> None:
    await connection.execute(grants.delete().where(grants.c.platform == platform, grants.c.subject == subject))


async def level(connection: Connection, platform: Platform, subject: str) -> Level | None:
    query = sa.select(grants.c.level).where(grants.c.platform == platform, grants.c.subject == subject)
    found: Level | None = await connection.scalar(query)
    return found


async def every(connection: Connection) -> Sequence[Grant]:
    return [Grant(*row) for row in await connection.execute(grants.select().order_by(*grants.primary_key))]


async def has_admin(connection: Connection, platform: Platform) -> bool:
    admin = sa.exists().where(grants.c.platform == platform, grants.c.level == "admin")
    return bool(await connection.scalar(sa.select(admin)))
