"""The settings as a whole."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Literal
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, Field, PositiveInt

from gateway.settings.compression import CompressionSettings
from gateway.settings.documents import DocumentSettings
from gateway.settings.models import AuxiliarySettings, ModelSettings
from gateway.settings.operator import OperatorSettings
from gateway.settings.platforms import DiscordSettings, RateLimitSettings, TelegramSettings
from gateway.settings.section import Section
from gateway.settings.spending import SpendingSettings
from gateway.settings.tools import ToolSettings


def known_timezone(name: str) -> str:
    try:
        return ZoneInfo(name).key
    except (KeyError, ValueError, OSError):
        raise ValueError("should be a time zone such as Europe/Madrid") from None


class Settings(ToolSettings, Section):
    model: ModelSettings = ModelSettings()
    auxiliary: AuxiliarySettings = AuxiliarySettings()
    compression: CompressionSettings = CompressionSettings()
    max_turns: PositiveInt | Literal["unlimited"] = 90
    """Tool steps in one turn. After that the bot stops and says so, and "continue" resumes the turn."""
    timezone: Annotated[str, AfterValidator(known_timezone)] = "UTC"
    """The time zone in which the model is told the time. A chat may set its own."""
    retention_days: Annotated[int, Field(ge=1, le=36_500)] | None = None
    """Erase messages, files and all that came of them after this many days. Pins and memory stay."""
    documents: DocumentSettings = DocumentSettings()
    spending: SpendingSettings = SpendingSettings()
    rate_limit: RateLimitSettings = RateLimitSettings()
    telegram: TelegramSettings = TelegramSettings()
    discord: DiscordSettings = DiscordSettings()
    operator: OperatorSettings = OperatorSettings()


@dataclass(frozen=True)
class Config:
    """All that an operator has told this process."""

    home: Path
    settings: Settings
    secrets: Mapping[str, str] = field(default_factory=dict, repr=False)
    """The variables of .env under those of the environment, without the empty ones."""
