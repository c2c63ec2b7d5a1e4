"""Slash commands and buttons: how they are described to Discord, and how their use is read back."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from gateway.domain.command import Command
from gateway.domain.message import Invocation
from gateway.domain.problem import Problem
from gateway.domain.reply import Button
from gateway.platforms.discord import wire
from gateway.platforms.discord.rest import Json

_SLASH, _PRESS = 2, 3
_ROW, _ROWS, _LABEL, _CUSTOM_ID = 5, 5, 80, 100


@dataclass(frozen=True, slots=True)
class Ticket:
    """What it takes to answer an interaction, from any process."""

    user: int
    ephemeral: bool
    pressed: bool
    """A button's response is the message that it is under, and a command's is its "thinking…"."""
    token: str = field(repr=False)

    def pack(self) -> str:
        return f"{self.user}:{self.ephemeral:d}:{self.pressed:d}:{self.token}"

    @classmethod
    def unpack(cls, packed: str) -> "Ticket":
        user, ephemeral, pressed, token = packed.split(":", 3)
        return cls(int(user), ephemeral == "1", pressed == "1", token)


def definition(command: Command) -> Json:
    """Everyone sees every command: a server can override Discord's own restrictions, so Pith checks rank itself."""
    options = [{"type": 3, "name": "text", "description": command.argument, "required": False}]
    return {
        "type": 1,
        "name": command.name,
        "description": command.description,
        "options": options if command.argument else [],
    }


def components(buttons: Sequence[Button]) -> list[Json]:
    """A button carries its whole command, so it works after a restart. Its number keeps the ids distinct."""
    ids = [f"{number} {button.command}" for number, button in enumerate(buttons)]
    if len(buttons) > _ROW * _ROWS or any(len(custom_id) > _CUSTOM_ID for custom_id in ids):
        raise Problem(f"Discord takes {_ROW * _ROWS} buttons at most, each with {_CUSTOM_ID} characters of command.")
    drawn = [
        {"type": 2, "style": 2, "label": button.label[:_LABEL], "custom_id": custom_id}
        for button, custom_id in zip(buttons, ids, strict=True)
    ]
    return [{"type": 1, "components": drawn[start : start + _ROW]} for start in range(0, len(drawn), _ROW)]


def invocation(interaction: wire.Interaction) -> Invocation | None:
    data = interaction.data
    if interaction.type == _SLASH:
        return Invocation(data.name, " ".join(str(option.value) for option in data.options).strip())
    if interaction.type == _PRESS:
        return Invocation.parse(data.custom_id.partition(" ")[2])
    return None
