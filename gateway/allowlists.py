"""The lists of who may use the bot: reading them, and an admin's changes to them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from gateway.domain.chat import OPERATOR
from gateway.domain.platform import BOTS, Bot, Platform
from gateway.domain.problem import Problem
from gateway.ground import Ground
from gateway.settings.platforms import PlatformSettings
from gateway.settings.schema import Settings
from gateway.store import grants
from gateway.store.grants import Grant, Level

_AT_THE_TERMINAL = PlatformSettings(admins=(OPERATOR.id,))


@dataclass(frozen=True, slots=True)
class Entry:
    platform: Platform
    subject: str
    level: str
    source: str


def lists_of(settings: Settings, platform: Platform) -> PlatformSettings:
    return getattr(settings, platform) if platform in BOTS else _AT_THE_TERMINAL


def roles_in(lists: PlatformSettings) -> tuple[str, ...]:
    """Only a platform that has roles has this setting."""
    return getattr(lists, "allowed_roles", ())


async def allow(ground: Ground, platform: Platform, subject: str, *, admin: bool = False, is_chat: bool = False) -> str:
    """Let a user or a chat in, and say what came of it. A denied user only becomes what they were by the settings."""
    subject, looks_like_a_chat = _id_in(subject, BOTS[platform])
    is_chat = is_chat or looks_like_a_chat
    level: Level = "admin" if admin else "allowed"
    if admin and is_chat:
        raise Problem(f"{subject} is a chat, and only a user can be an admin.")
    async with ground.db.connect() as connection:
        before = await grants.level(connection, platform, subject)
        if before == "admin":
            return f"{subject} is an admin already. To undo that, deny them and then allow them."
        if before == "denied" and not (admin or is_chat):
            await grants.remove(connection, platform, subject)
            return f"{subject} is no longer denied. To let them in where the settings do not, allow them again."
        await grants.put(connection, Grant(platform, subject, level))
    return f"{subject} is now {'an admin' if admin else 'allowed'}."


async def deny(ground: Ground, platform: Platform, subject: str, *, by: str = "") -> str:
    """Shut a user or a chat out, and say so. `by` is the id of the admin who asks."""
    subject, _ = _id_in(subject, BOTS[platform])
    if subject == by:
        raise Problem("You cannot deny yourself. Another admin can, or `pith access deny`.")
    if subject in lists_of(ground.config.settings, platform).admins:
        raise Problem(f"{subject} is in `{platform}.admins` in config.yaml, and can only be removed there.")
    async with ground.db.connect() as connection:
        await grants.put(connection, Grant(platform, subject, "denied"))
    return f"{subject} is now denied."


async def entries(ground: Ground) -> Sequence[Entry]:
    """Every id that the settings list, then every one that an admin allowed or denied."""
    listed = [
        Entry(platform, subject, level, "config.yaml")
        for platform in BOTS
        for lists in [lists_of(ground.config.settings, platform)]
        for level, ids in (
            ("admin", lists.admins),
            ("allowed", lists.allowed_users + lists.allowed_chats),
            ("allowed role", roles_in(lists)),
        )
        for subject in ids
    ]
    async with ground.db.connect() as connection:
        granted = await grants.every(connection)
    return [*listed, *(Entry(grant.platform, grant.subject, grant.level, "database") for grant in granted)]


def _id_in(text: str, bot: Bot) -> tuple[str, bool]:
    """The id, and whether its form shows it to be a chat's."""
    if (found := re.fullmatch(bot.ids, text.strip())) and found.lastindex:
        return found[found.lastindex], found.lastgroup == "chat"
    raise Problem(f"That is no id of a user or a chat on {bot.title}. The bot tells theirs to anyone whom it refuses.")
