"""A strict Telegram Bot API on loopback.

async with TelegramSimulator() as tg:  # The bot gets tg.url and tg.token.
    chat = tg.group(-100, moderators=[7])
    chat.say("hello", user=7, name="ana")
    assert (await chat.reply()).text == "Hello, Ana."
    assert not tg.refused
"""

from tests.simulators.telegram.chats import BotMessage, Chat
from tests.simulators.telegram.server import TelegramSimulator

__all__ = ["BotMessage", "Chat", "TelegramSimulator"]
