"""Making the adapters that the table of platforms names."""

from collections.abc import Sequence
from pkgutil import resolve_name

from gateway.domain.command import Command
from gateway.domain.platform import BOTS, Bot
from gateway.platforms.port import BotAdapter
from gateway.settings.schema import Config, Settings


def adapter_for(bot: Bot, settings: Settings, token: str, commands: Sequence[Command] = ()) -> BotAdapter:
    adapter: BotAdapter = resolve_name(bot.adapter)(getattr(settings, bot.platform), token, commands)
    return adapter


def configured(config: Config, commands: Sequence[Command]) -> list[BotAdapter]:
    """One for each platform whose token is set."""
    tokens = ((bot, config.secrets.get(bot.variable)) for bot in BOTS.values())
    return [adapter_for(bot, config.settings, token, commands) for bot, token in tokens if token]
