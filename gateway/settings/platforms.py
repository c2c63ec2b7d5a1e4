"""Settings for the platforms, and for who may use the bot on them."""

from pydantic import PositiveInt

from gateway.settings.section import Section


class PlatformSettings(Section):
    allowed_users: tuple[str, ...] = ()
    """Ids of the users who may talk to the bot in private."""
    allowed_chats: tuple[str, ...] = ()
    """Ids of the groups and channels in which anyone may talk to it."""
    admins: tuple[str, ...] = ()
    """Ids of the users who may do everything."""


class TelegramSettings(PlatformSettings):
    api_url: str = "https://api.telegram.org"
    """The Bot API server."""


class DiscordSettings(PlatformSettings):
    api_url: str = "https://discord.com/api/v10"
    """The REST API."""
    allowed_roles: tuple[str, ...] = ()
    """Ids of the roles whose holders may talk to the bot."""


class RateLimitSettings(Section):
    messages_per_minute: PositiveInt | None = 30
    """Messages to the bot from each user who is not an admin. `null` lifts the limit."""
