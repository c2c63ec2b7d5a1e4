"""Settings for which models answer, summarise and transcribe."""

from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, HttpUrl, NonNegativeFloat, model_validator

from gateway.settings.section import Section


def _http_url(url: str) -> str:
    try:
        HttpUrl(url)
    except ValueError:
        raise ValueError("should be an address such as http://127.0.0.1:8080/v1") from None
    return url.strip()


Provider = Literal["openai-compatible", "openai", "anthropic", "gemini", "openrouter", "deepseek", "ollama", "offline"]
Window = Annotated[int, Field(ge=1024, le=100_000_000)]
Url = Annotated[str, AfterValidator(_http_url)]
Calls = Annotated[int, Field(ge=1, le=10_000)]


class PriceSettings(Section):
    input: NonNegativeFloat
    """Dollars a million tokens of prompt."""
    output: NonNegativeFloat
    """Dollars a million tokens of reply, thinking included."""
    cache_read: NonNegativeFloat | None = None
    """Dollars a million tokens read from the cache. Unset: `input`, or a tenth of it on Claude and new GPTs."""
    cache_write: NonNegativeFloat | None = None
    """Dollars a million tokens written to the cache. Unset: `input`, or 1.25 times that on those."""
    cache_write_long: NonNegativeFloat | None = None
    """The same, for the longer lifetime. Unset: 2 times `input` on Claude, and 2.5 times on new GPTs."""


class Serving(Section):
    """What can be said of any model, beside its name and provider."""

    base_url: Url | None = None
    """The endpoint. Unset: the main model's if the provider is the same, else the provider's own."""
    api_key_env: Annotated[str, Field(pattern=r"^[A-Z_][A-Z0-9_]*$")] | None = None
    """The name of the variable that holds the key. Unset: the provider's usual one."""
    context_length: Window | None = None
    """The window in tokens. Unset: ask the provider, then the price table."""
    max_output: Annotated[int, Field(ge=16, le=1_000_000)] | None = None
    """The most tokens in one reply, thinking included. Unset: 16,000, or the model's limit if that is lower."""
    price: PriceSettings | None = None
    """Unset: what the provider bills, or else the price table."""
    reasoning_effort: Literal["none", "minimal", "low", "medium", "high", "xhigh", "max"] | None = None
    """How hard it should think. Unset: the provider decides."""
    timeout: Annotated[float, Field(gt=0, le=3600)] = 300
    """Seconds that a call may go without progress."""
    vision: bool = True
    """`false` never sends it an image. A model that refuses images is found out anyway."""


class OtherModelSettings(Serving):
    name: Annotated[str, Field(min_length=1)]
    """The model's name at the provider."""
    provider: Provider | None = None
    """Unset: the main model's."""


OtherModel = Annotated[
    OtherModelSettings, BeforeValidator(lambda value: {"name": value} if isinstance(value, str) else value)
]
"""A bare name stands for a model at the main model's endpoint."""


class ModelSettings(Serving):
    provider: Provider = "openai-compatible"
    """Who serves the model."""
    name: str = ""
    """The model's name at the provider."""
    base_url: Url | None = None
    """The endpoint. Unset: the provider's own."""
    cache_lifetime: Literal["auto", "5m", "1h"] = "auto"
    """How long a prompt stays cached (on OpenAI, 30 minutes or 12 hours). `auto` picks the cheaper for each chat."""
    concurrency: Calls = 256
    """Calls that one process may have running at one endpoint."""
    summary_concurrency: Calls = 16
    """How many of those may be summaries. Unless this is set, llama.cpp and Ollama get one at a time."""
    fallbacks: tuple[OtherModel, ...] = ()
    """Models that are tried in order when a chat's model fails."""
    choices: tuple[OtherModel, ...] = ()
    """Further models that an admin may give a chat with /model."""
    transcription: OtherModel | None = None
    """The model that turns voice messages into text. Unset: they are not understood."""

    @model_validator(mode="after")
    def _choices_differ(self) -> Self:
        names = [self.name.casefold(), *(choice.name.casefold() for choice in self.choices)]
        if len(set(names)) < len(names):
            raise ValueError("should not have the same name twice among `name` and `choices`")
        return self


class SummariserSettings(Serving):
    model: str | None = None
    """The model that writes summaries. Unset: the provider's cheap model, else the main one."""
    provider: Provider | None = None
    """Unset: the main model's."""


class AuxiliarySettings(Section):
    compression: SummariserSettings = SummariserSettings()
