"""The link that adds the bot to a server."""

from discord import Permissions
from discord.utils import oauth_url

NEEDED = Permissions(
    view_channel=True,
    send_messages=True,
    send_messages_in_threads=True,
    read_message_history=True,
    attach_files=True,
)


def invite_url(application_id: int | str) -> str:
    return oauth_url(application_id, permissions=NEEDED, scopes=("bot", "applications.commands"))
