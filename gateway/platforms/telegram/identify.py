"""Asking Telegram who the bot is. It changes nothing, so it is safe beside a running gateway."""

from telegram import User
from telegram.error import InvalidToken, TelegramError

from gateway.domain.problem import Problem
from gateway.platforms.port import NotNow
from gateway.platforms.telegram.adapter import _TOKEN
from gateway.platforms.telegram.transport import Client
from gateway.settings.platforms import TelegramSettings


async def identify(settings: TelegramSettings, token: str) -> User:
    """Raises `Problem` for a wrong token, and `NotNow` for an outage."""
    if not _TOKEN.fullmatch(token):
        raise Problem("The token should look like 123456789:AAF….")
    bot = Client(settings.api_url, token)
    try:
        return await bot.get_me()
    except InvalidToken:
        raise Problem("Telegram does not accept the token.") from None
    except TelegramError:
        raise NotNow from None
    finally:
        await bot.request.shutdown()
