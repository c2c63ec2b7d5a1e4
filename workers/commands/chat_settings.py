"""/settings: show what a chat has chosen for itself, or change it."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, replace
from zoneinfo import available_timezones

from pydantic import ValidationError

from gateway.domain.chat import Preferences, Rank
from gateway.domain.command import Command
from gateway.domain.problem import Problem
from gateway.settings.compression import CompressionSettings
from gateway.settings.schema import Settings
from gateway.store import chats
from workers.commands.handler import Call, Instant

MAX_PERSONA_CHARACTERS = 2000

_SWITCH = {"on": True, "yes": True, "true": True, "off": False, "no": False, "false": False}


@dataclass(frozen=True, slots=True)
class Setting:
    name: str
    field: str
    """Of `Preferences`."""
    values: str
    parse: Callable[[str], Preferences]
    """Preferences that have the value in `field`. Raises `KeyError` or `ValidationError` for a wrong one."""
    show: Callable[[Preferences, Settings], object]
    rank: Rank = Rank.MODERATOR


def _on_off(value: bool) -> str:
    return "on" if value else "off"


def _timezone(text: str) -> Preferences:
    zones = {name.lower(): name for name in available_timezones()}
    return Preferences(timezone=zones[text.lower().replace(" ", "_")])


def _persona(text: str) -> Preferences:
    if len(text) > MAX_PERSONA_CHARACTERS:
        raise Problem(f"A persona may have {MAX_PERSONA_CHARACTERS:,} characters, and that one has {len(text):,}.")
    return Preferences(persona="" if text.lower() in ("none", "off") else text)


def _compression(name: str, text: str) -> CompressionSettings:
    """A chat may choose whatever the settings file may."""
    return CompressionSettings.model_validate({name: text.lower()})


_SETTINGS = (
    Setting(
        "answer",
        "always_answer",
        "`addressed` or `always`",
        lambda text: Preferences(always_answer={"addressed": False, "always": True}[text.lower()]),
        lambda chosen, _: "always" if chosen.always_answer else "addressed",
    ),
    Setting(
        "keep",
        "keep_unaddressed",
        "`on` or `off`, for messages that do not address me",
        lambda text: Preferences(keep_unaddressed=_SWITCH[text.lower()]),
        lambda chosen, _: _on_off(chosen.keep_unaddressed),
    ),
    Setting(
        "notice",
        "announce_compaction",
        "`on` or `off`, for a line at each compaction",
        lambda text: Preferences(announce_compaction=_SWITCH[text.lower()]),
        lambda chosen, _: _on_off(chosen.announce_compaction),
    ),
    Setting(
        "timezone",
        "timezone",
        "a time zone such as `Europe/Madrid`",
        _timezone,
        lambda chosen, settings: chosen.timezone or settings.timezone,
    ),
    Setting("persona", "persona", "who I am here, in your words", _persona, lambda chosen, _: chosen.persona or "none"),
    Setting(
        "threshold",
        "threshold",
        "a share of the window, above 0 and up to 0.95",
        lambda text: Preferences(threshold=_compression("threshold", text).threshold),
        lambda chosen, settings: chosen.threshold or settings.compression.threshold,
        Rank.ADMIN,
    ),
    Setting(
        "threshold_tokens",
        "threshold_tokens",
        "a whole number of tokens, from 1000",
        lambda text: Preferences(threshold_tokens=_compression("threshold_tokens", text).threshold_tokens),
        lambda chosen, settings: chosen.threshold_tokens or settings.compression.threshold_tokens or "none",
        Rank.ADMIN,
    ),
    Setting(
        "tail_mode",
        "tail_mode",
        "`lean` or `legacy`",
        lambda text: Preferences(tail_mode=_compression("tail_mode", text).tail_mode),
        lambda chosen, settings: chosen.tail_mode or settings.compression.tail_mode,
        Rank.ADMIN,
    ),
)


async def run(call: Call) -> str:
    settings, chosen = call.runtime.config.settings, call.session.chat.preferences
    if not (words := call.argument.split(maxsplit=1)):
        lines = [f"- {_line(setting, chosen, settings)} ({setting.values})" for setting in _SETTINGS]
        how = "Moderators change one with `/settings NAME VALUE`, and admins the last three. `default` resets it."
        return "\n".join(["**This chat's settings**", *lines, "", how])

    setting = next((setting for setting in _SETTINGS if setting.name == words[0].lower()), None)
    if setting is None:
        raise Problem(f"The settings are {', '.join(f'`{setting.name}`' for setting in _SETTINGS)}.")
    if len(words) > 1:
        chosen = await _change(call, setting, words[1].strip())
    return _line(setting, chosen, settings)


async def _change(call: Call, setting: Setting, text: str) -> Preferences:
    if call.speaker.rank < setting.rank:
        who = "an admin" if setting.rank is Rank.ADMIN else "a moderator of this chat"
        raise Problem(f"Only {who} can change `{setting.name}`.")
    try:
        # Listing the time zones reads hundreds of files.
        parsed = Preferences() if text.lower() == "default" else await asyncio.to_thread(setting.parse, text)
    except (KeyError, ValidationError):
        raise Problem(f"`{setting.name}` takes {setting.values}.") from None
    change = {setting.field: getattr(parsed, setting.field)}
    async with call.runtime.db.transaction() as transaction:
        return await chats.choose(transaction, call.session.chat.id, lambda chosen: replace(chosen, **change))


def _line(setting: Setting, chosen: Preferences, settings: Settings) -> str:
    value = " ".join(str(setting.show(chosen, settings)).replace("`", "'").split())
    return f"**{setting.name}**: `{value}`"


HANDLER = Instant(Command("settings", "Show this chat's settings, or change one", "a name and its new value"), run)
