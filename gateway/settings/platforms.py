"""Settings for the platforms, and for who may use the bot on them."""

from typing import Annotated
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, PositiveInt

from gateway.settings.section import Section


def _web_address(url: str) -> str:
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname:
        raise ValueError("should be an address that starts with https:// or http://")
    return url


WebAddress = Annotated[str, AfterValidator(_web_address)]


class PlatformSettings(Section):
    allowed_users: tuple[str, ...] = ()
    """Ids of the users who may talk to the bot in private."""
    allowed_chats: tuple[str, ...] = ()
    """Ids of the groups and channels in which anyone may talk to it."""
    admins: tuple[str, ...] = ()
    """Ids of the users who may do everything."""


class TelegramSettings(PlatformSettings):
    api_url: WebAddress = "https://api.telegram.org"
    """The Bot API server."""
    webhook_url: WebAddress | None = None
    """The public HTTPS address to which Telegram posts updates. Unset: Pith polls, and needs no open port."""
    webhook_host: str = "127.0.0.1"
    """The interface on which Pith listens for those posts, in plain HTTP, behind your HTTPS proxy."""
    webhook_port: Annotated[int, Field(ge=1, le=65535)] = 8081
    """The port on which it listens for them."""


class DiscordSettings(PlatformSettings):
    api_url: WebAddress = "https://discord.com/api/v10"
    """The REST API."""
    allowed_roles: tuple[str, ...] = ()
    """Ids of the roles whose holders may talk to the bot."""


class RateLimitSettings(Section):
    messages_per_minute: PositiveInt | None = 30
    """Messages to the bot from each user who is not an admin. `null` lifts the limit."""
