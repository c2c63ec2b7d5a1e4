"""A strict stand-in for Discord's REST API and gateway socket, on loopback.

async with DiscordSimulator() as dc:
    ...  # Start the bot with api_url=dc.url and dc.token.
    await dc.ready()
    chat = dc.group(100, moderators=[7])
    chat.say("hello", user=7, name="ana", mention=True)
    assert (await chat.reply()).text == "Hello, ana."
    assert not dc.refused
"""

from tests.simulators.discord.chat import Chat, Shown, Upload
from tests.simulators.discord.simulator import DiscordSimulator

__all__ = ["Chat", "DiscordSimulator", "Shown", "Upload"]
