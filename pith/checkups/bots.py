"""The bots' tokens, and what each platform lets its bot read."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass

from gateway.domain.problem import Problem
from gateway.platforms.port import NotNow
from gateway.settings.schema import Settings
from pith.checkups.finding import Finding

_PATIENCE_SECONDS = 15
_PORTAL = "the Bot page of https://discord.com/developers/applications"


@dataclass(frozen=True, slots=True)
class Platform:
    name: str
    source: str
    """Where a token comes from."""
    _examine: Callable[[Settings, str], Awaitable[Sequence[Finding]]]

    @property
    def variable(self) -> str:
        return f"{self.name.upper()}_BOT_TOKEN"

    async def check(self, settings: Settings, token: str) -> Sequence[Finding]:
        """The first finding is about the token."""
        try:
            async with asyncio.timeout(_PATIENCE_SECONDS):
                return await self._examine(settings, token)
        except Problem as problem:
            detail, fix = str(problem), f"Copy it again from {self.source}, and enter it in `pith setup`."
        except (NotNow, TimeoutError):
            detail, fix = f"{self.name} cannot be reached.", f"Check the network, and {self.name.lower()}.api_url."
        return [Finding(self.name.lower(), "failed", detail, fix)]


async def _telegram(settings: Settings, token: str) -> Sequence[Finding]:
    from gateway.platforms.telegram.identify import identify

    me = await identify(settings.telegram, token)
    privacy = Finding("privacy mode", "ok", "Off, so the bot follows the conversation in groups.")
    if not me.can_read_all_group_messages:
        privacy = Finding(
            "privacy mode",
            "warning",
            "On, so in groups the bot misses mentions and the conversation.",
            "Send /setprivacy to @BotFather, pick Disable, and add the bot to each group again. Or make it an admin.",
        )
    return [Finding("telegram", "ok", f"@{me.username}, at https://t.me/{me.username}"), privacy]


async def _discord(settings: Settings, token: str) -> Sequence[Finding]:
    from gateway.platforms.discord.identify import identify

    bot, fix = await identify(settings.discord, token), f"Turn on Message Content Intent on {_PORTAL}."
    intents = {
        True: Finding("intents", "ok", "Message Content is on."),
        False: Finding("intents", "failed", "Message Content is off, so Discord will refuse to connect the bot.", fix),
        None: Finding("intents", "warning", "Discord did not say whether Message Content is on.", fix),
    }
    return [Finding("discord", "ok", f"{bot.name}. Add it to a server: {bot.invite}"), intents[bot.reads_messages]]


PLATFORMS = (Platform("Telegram", "@BotFather", _telegram), Platform("Discord", _PORTAL, _discord))
