"""The lists of who may use the bot: reading them, and an admin's changes to them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from gateway.domain.chat import Platform
from gateway.domain.problem import Problem
from gateway.ground import Ground
from gateway.settings.platforms import PlatformSettings
from gateway.settings.schema import Settings
from gateway.store import grants
from gateway.store.grants import Grant, Level

_NO_LISTS = PlatformSettings()


@dataclass(frozen=True, slots=True)
class Entry:
    platform: Platform
    subject: str
    level: str
    source: str


def lists_of(settings: Settings, platform: Platform) -> PlatformSettings:
    return {"telegram": settings.telegram, "discord": settings.discord, "terminal": _NO_LISTS}[platform]


async def allow(ground: Ground, platform: Platform, subject: str, *, admin: bool = False, is_chat: bool = False) -> str:
    """Let a user or a chat in, and say what came of it. A denied user only becomes what they were by the settings."""
    subject = _id_in(subject)
    level: Level = "admin" if admin else "allowed"
    if admin and subject.startswith("-"):
        raise Problem(f"{subject} is a chat, and only a user can be an admin.")
    async with ground.db.connect() as connection:
        before = await grants.level(connection, platform, subject)
        if before == "admin":
            return f"{subject} is an admin already. To undo that, deny them and then allow them."
        if before == "denied" and not (admin or is_chat or subject.startswith("-")):
            await grants.remove(connection, platform, subject)
            return f"{subject} is no longer denied. To let them in where the settings do not, allow them again."
        await grants.put(connection, Grant(platform, subject, level))
    return f"{subject} is now {'an admin' if admin else 'allowed'}."


async def deny(ground: Ground, platform: Platform, subject: str, *, by: str = "") -> str:
    """Shut a user or a chat out, and say so. `by` is the id of the admin who asks."""
    subject = _id_in(subject)
    if subject == by:
        raise Problem("You cannot deny yourself. Another admin can, or `pith access deny`.")
    if subject in lists_of(ground.config.settings, platform).admins:
        raise Problem(f"{subject} is in `{platform}.admins` in config.yaml, and can only be removed there.")
    async with ground.db.connect() as connection:
        await grants.put(connection, Grant(platform, subject, "denied"))
    return f"{subject} is now denied."


async def entries(ground: Ground) -> Sequence[Entry]:
    """Every id that the settings list, then every one that an admin allowed or denied."""
    settings = ground.config.settings
    listed: list[tuple[Platform, str, Sequence[str]]] = [
        ("telegram", "admin", settings.telegram.admins),
        ("telegram", "allowed", settings.telegram.allowed_users + settings.telegram.allowed_chats),
        ("discord", "admin", settings.discord.admins),
        ("discord", "allowed", settings.discord.allowed_users + settings.discord.allowed_chats),
        ("discord", "allowed role", settings.discord.allowed_roles),
    ]
    async with ground.db.connect() as connection:
        granted = await grants.every(connection)
    return [
        *(Entry(platform, subject, level, "config.yaml") for platform, level, ids in listed for subject in ids),
        *(Entry(grant.platform, grant.subject, grant.level, "database") for grant in granted),
    ]


def _id_in(text: str) -> str:
    """A bare id, or the one inside a Discord mention of a user or a channel."""
    if found := re.fullmatch(r"(-?[0-9]{1,20})|<(?:@!?|#)([0-9]{1,20})>", text.strip()):
        return found[1] or found[2]
    raise Problem("An id is a number, such as 123456789. The bot tells theirs to anyone whom it refuses.")
