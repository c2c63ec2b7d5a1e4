"""The one-time code with which a platform gets its first admin."""

import hashlib
import secrets
from collections.abc import Iterable
from datetime import timedelta

from gateway.allowlists import lists_of
from gateway.domain.chat import Platform
from gateway.ground import Ground
from gateway.settings.schema import Settings
from gateway.store import grants, pairings
from gateway.store.database import Connection
from gateway.store.grants import Grant

LIFETIME = timedelta(hours=1)
GUESSES = 100
"""From everyone together. The intake allows each user far fewer, so that no one alone can spoil a code."""

_ALPHABET = "23456789ABCDEFGHJKMNPQRSTVWXYZ"  # nothing that is mistaken for something else


async def pairing_code(ground: Ground, platforms: Iterable[Platform]) -> str | None:
    """A new code, good once on each of these platforms that has no admin. `None` if all have one."""
    code = "-".join("".join(secrets.choice(_ALPHABET) for _ in range(4)) for _ in range(3))
    async with ground.db.connect() as connection:
        unpaired = [name for name in platforms if await _needs_admin(connection, ground.config.settings, name)]
        for platform in unpaired:
            await pairings.offer(connection, platform, _digest(code), LIFETIME, GUESSES)
    return code if unpaired else None


async def pair(transaction: Connection, settings: Settings, platform: Platform, user_id: str, code: str) -> bool:
    """Make the user an admin, if the code is right."""
    if await _needs_admin(transaction, settings, platform) and await pairings.redeem(
        transaction, platform, _digest(code)
    ):
        await grants.put(transaction, Grant(platform, user_id, "admin"))
        return True
    return False


async def withdraw(connection: Connection, code: str) -> bool:
    """Void a code that others have seen. False if it was no code."""
    return await pairings.withdraw(connection, _digest(code))


async def _needs_admin(connection: Connection, settings: Settings, platform: Platform) -> bool:
    if platform == "terminal" or lists_of(settings, platform).admins:
        return False
    return not await grants.has_admin(connection, platform)


def _digest(code: str) -> str:
    """The same however the code was typed: in either case, with or without its dashes."""
    return hashlib.sha256("".join(filter(str.isalnum, code)).upper().encode()).hexdigest()
