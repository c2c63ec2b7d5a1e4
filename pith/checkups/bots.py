"""The bots' tokens, and what each platform lets its bot read."""

import asyncio
from collections.abc import Sequence

from gateway.domain.platform import Bot
from gateway.domain.problem import Problem
from gateway.platforms.bots import adapter_for
from gateway.platforms.port import NotNow
from gateway.settings.schema import Settings
from pith.checkups.finding import Finding

_PATIENCE_SECONDS = 15


async def check(bot: Bot, settings: Settings, token: str) -> Sequence[Finding]:
    """The first finding is about the token."""
    adapter = adapter_for(bot, settings, token)
    try:
        async with asyncio.timeout(_PATIENCE_SECONDS):
            return [Finding(seen.subject, seen.verdict, seen.detail, seen.fix) for seen in await adapter.examine()]
    except Problem as problem:
        detail, fix = str(problem), "Correct that. `pith setup` asks for the token again."
    except (NotNow, TimeoutError):
        detail, fix = f"{bot.title} cannot be reached.", f"Check the network, and {bot.platform}.api_url."
    finally:
        await adapter.close()
    return [Finding(bot.platform, "failed", detail, fix)]
