"""The platforms, and the plain facts about each that code outside its adapter goes by."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

BotPlatform = Literal["telegram", "discord"]
Platform = Literal[BotPlatform, "terminal"]


@dataclass(frozen=True, slots=True)
class Bot:
    """A platform on which Pith is a bot. Its settings are the section of the same name."""

    platform: BotPlatform
    adapter: str
    """Where its `BotAdapter` is, so that its library is imported only if it is used."""
    token_source: str
    ids: str
    """A pattern for an id as an admin may type it. The group that matches is the id, and `chat` marks a chat's."""
    back_fills: bool
    """After a gap its adapter reads the history from each bookmark, so a message may come again however late."""

    @property
    def title(self) -> str:
        return self.platform.capitalize()

    @property
    def variable(self) -> str:
        """The secret that holds its token. A platform is on when that is set."""
        return f"{self.platform.upper()}_BOT_TOKEN"


_ROWS = (
    Bot(
        "telegram",
        adapter="gateway.platforms.telegram:TelegramAdapter",
        token_source="@BotFather",
        ids=r"([0-9]{1,20})|(?P<chat>-[0-9]{1,20})",
        back_fills=False,
    ),
    Bot(
        "discord",
        adapter="gateway.platforms.discord:DiscordAdapter",
        token_source="the Bot page of https://discord.com/developers/applications",
        ids=r"([0-9]{1,20})|<@!?([0-9]{1,20})>|<#(?P<chat>[0-9]{1,20})>",
        back_fills=True,
    ),
)
BOTS: Mapping[Platform, Bot] = {bot.platform: bot for bot in _ROWS}
TOKEN_VARIABLES = tuple(bot.variable for bot in _ROWS)
