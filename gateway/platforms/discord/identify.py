"""Asking Discord who the bot is. It opens no gateway connection, so it is safe beside a running one."""

from dataclasses import dataclass

from discord import ApplicationFlags

from gateway.domain.problem import Problem
from gateway.platforms.discord.invite import invite_url
from gateway.platforms.discord.rest import Refused, Rest
from gateway.platforms.port import NotNow
from gateway.settings.platforms import DiscordSettings

_MESSAGE_CONTENT = ApplicationFlags(gateway_message_content=True, gateway_message_content_limited=True).value


@dataclass(frozen=True, slots=True)
class Bot:
    name: str
    invite: str
    reads_messages: bool | None
    """Whether the Message Content intent is on. Discord need not say."""


async def identify(settings: DiscordSettings, token: str) -> Bot:
    """Raises `Problem` for a wrong token, and `NotNow` for an outage or a wrong address."""
    if not (token.isascii() and token.isprintable()):
        raise Problem("The token has a character that no token has.")
    rest = Rest(settings.api_url)
    try:
        me, application = await rest.log_in(token.removeprefix("Bot "))
        flags = (await rest.application_info()).get("flags")
    except Refused as refusal:
        raise Problem("Discord does not accept the token.") if refusal.status == 401 else NotNow() from None
    finally:
        await rest.close()
    return Bot(me.username, invite_url(application), None if flags is None else bool(flags & _MESSAGE_CONTENT))
