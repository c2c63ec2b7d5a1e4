"""Telegram, through the Bot API."""

from gateway.platforms.telegram.adapter import TelegramAdapter

__all__ = ["TelegramAdapter"]
