"""Pith on Discord."""

from gateway.platforms.discord.adapter import DiscordAdapter
from gateway.platforms.discord.invite import invite_url

__all__ = ["DiscordAdapter", "invite_url"]
