"""Settings for which models answer and summarise."""

from typing import Annotated, Literal

from pydantic import Field

from gateway.settings.section import Section

Provider = Literal["openai-compatible", "openai", "anthropic", "gemini", "openrouter", "deepseek", "ollama", "offline"]
Window = Annotated[int, Field(ge=1024, le=100_000_000)]


class ModelSettings(Section):
    provider: Provider = "openai-compatible"
    """Who serves the model."""
    name: str = ""
    """The model's name at the provider."""
    base_url: str | None = None
    """The endpoint. Unset: the provider's own."""
    context_length: Window | None = None
    """The window in tokens. Unset: ask the provider, then the price table."""


class SummariserSettings(Section):
    model: str | None = None
    """The model that writes summaries. Unset: the provider's cheap model, else the main one."""
    provider: Provider | None = None
    """Unset: the main model's."""
    base_url: str | None = None
    """Unset: the main model's, if the provider is the same."""
    context_length: Window | None = None
    """Its window in tokens."""


class AuxiliarySettings(Section):
    compression: SummariserSettings = SummariserSettings()
