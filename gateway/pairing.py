"""The one-time code with which a platform gets its first admin."""

import hashlib
import secrets
from collections.abc import Iterable
from datetime import timedelta

from gateway.allowlists import lists_of
from gateway.answers import store_answer
from gateway.domain.chat import Rank
from gateway.domain.platform import Platform
from gateway.ground import Ground
from gateway.platforms.port import Arrival
from gateway.settings.schema import Settings
from gateway.store import bookmarks, grants, pairings, sessions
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


async def pair(ground: Ground, arrival: Arrival, code: str, rank: Rank) -> str | None:
    """Run /pair, and return its refusal if it has one. No worker could: the code must not be stored."""
    message = arrival.message
    address, platform = message.address, message.address.platform
    async with ground.db.transaction() as transaction:
        if address.shared and await pairings.withdraw(transaction, _digest(code)):
            return "Others can see that code now, so it is void. Restart Pith, and send me the new one in private."
        if rank is Rank.ADMIN:
            answer = "You are an admin already."
        elif address.shared:
            return "/pair works only in a private chat with me."
        elif await _redeem(transaction, ground.config.settings, platform, code):
            await grants.put(transaction, Grant(platform, message.speaker.id, "admin"))
            answer = "You are now an admin. Talk to me here, or add me to a group and send /allow there."
        else:
            return "That code is wrong, used or expired. Pith prints a new one as it starts, until it has an admin."
        session = await sessions.ensure(transaction, address, arrival.title)
        await bookmarks.put(transaction, {session.id: message.id})
        await store_answer(transaction, arrival, session.id, answer)
    await ground.signals.reply_waits(platform)
    return None


async def _redeem(transaction: Connection, settings: Settings, platform: Platform, code: str) -> bool:
    needed = await _needs_admin(transaction, settings, platform)
    return needed and await pairings.redeem(transaction, platform, _digest(code))


async def _needs_admin(connection: Connection, settings: Settings, platform: Platform) -> bool:
    if lists_of(settings, platform).admins:
        return False
    return not await grants.has_admin(connection, platform)


def _digest(code: str) -> str:
    """The same however the code was typed: in either case, with or without its dashes."""
    return hashlib.sha256("".join(filter(str.isalnum, code)).upper().encode()).hexdigest()
