"""Pairing codes that may still be used, as hashes."""

from datetime import timedelta

import sqlalchemy as sa

from gateway.domain.platform import Platform
from gateway.store.database import Connection
from gateway.store.schema import Instant, Text, counter, metadata

pairings = sa.Table(
    "pairings",
    metadata,
    sa.Column("platform", Text, primary_key=True),
    sa.Column("digest", Text, primary_key=True),
    sa.Column("expires_at", Instant, nullable=False),
    counter("guesses_left"),
)

_usable = (pairings.c.expires_at > sa.func.now()) & (pairings.c.guesses_left > 0)


async def offer(connection: Connection, platform: Platform, digest: str, lifetime: timedelta, guesses: int) -> None:
    await connection.execute(pairings.delete().where(~_usable))
    await connection.execute(
        pairings.insert().values(
            platform=platform, digest=digest, expires_at=sa.func.now() + lifetime, guesses_left=guesses
        )
    )


async def redeem(transaction: Connection, platform: Platform, digest: str) -> bool:
    """A right guess uses up all of the platform's codes, and a wrong one counts against each."""
    offered = (pairings.c.platform == platform) & _usable
    guess = pairings.update().where(offered).values(guesses_left=pairings.c.guesses_left - 1)
    if digest not in (await transaction.scalars(guess.returning(pairings.c.digest))).all():
        return False
    await transaction.execute(pairings.delete().where(pairings.c.platform == platform))
    return True


async def withdraw(connection: Connection, digest: str) -> bool:
    return (await connection.execute(pairings.delete().where(pairings.c.digest == digest))).rowcount > 0
