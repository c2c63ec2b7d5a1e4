"""From the settings to a full account of each model: where it is served, and with which key."""

import re
from dataclasses import dataclass, field

from gateway.domain.problem import Problem
from gateway.settings.models import OtherModelSettings, PriceSettings, Provider, Serving
from gateway.settings.schema import Config
from workers.models.lifetime import CLAUDE, IMPLICIT, OPENAI, Terms
from workers.models.wires import Endpoint, key_variable

_PAYS_TO_WRITE = re.compile(r"gpt-(5\.[6-9]|[6-9])")

_CHEAP: tuple[tuple[Provider, str, str], ...] = (
    # provider, how the main model's name starts, the cheap model
    ("openai", "", "gpt-6-luna"),
    ("anthropic", "", "claude-haiku-5-5"),
    ("gemini", "", "gemini-3.5-flash-lite"),
    ("deepseek", "", "deepseek-flash"),
    # The cheap model is from the same maker, so that the chat goes to nobody whom the operator did not choose.
    ("openrouter", "openai/", "openai/gpt-6-luna"),
    ("openrouter", "anthropic/", "anthropic/claude-haiku-5.5"),
)


@dataclass(frozen=True, slots=True)
class Spec:
    provider: Provider
    name: str
    base_url: str | None = field(repr=False)
    key_variable: str
    key: str | None = field(repr=False)
    serving: Serving

    @property
    def place(self) -> str:
        """The endpoint, without any password or query that its address holds."""
        return f"{self.provider} {(self.base_url or '').partition('?')[0].rpartition('@')[2]}".rstrip("/ ")

    @property
    def endpoint(self) -> Endpoint:
        return Endpoint(
            self.provider,
            self.name,
            self.base_url,
            self.key,
            timeout=self.serving.timeout,
            effort=self.serving.reasoning_effort,
            key_source=None if self.key_variable == key_variable(self.provider) else self.key_variable,
        )

    def check(self) -> None:
        """Raise a `Problem` if the settings alone show that it cannot work."""
        if not self.name:
            raise Problem("No model is configured: set model.provider and model.name with `pith config set`.")
        if self.key is None and self.key_variable != key_variable(self.provider):
            raise Problem(f"The model {self.name} needs a key: set {self.key_variable} in .env.")
        if self.provider != "offline":
            self.endpoint.address()
            self.endpoint.key()

    @property
    def cache_terms(self) -> Terms:
        if self.provider == "anthropic" or "claude" in self.name.lower():
            return CLAUDE
        return OPENAI if self.provider == "openai" and _PAYS_TO_WRITE.match(self.name) else IMPLICIT


def main(config: Config) -> Spec:
    model = config.settings.model
    return other(config, model.name, model.provider, model)


def named(config: Config, model: OtherModelSettings) -> Spec:
    return other(config, model.name, model.provider, model)


def other(config: Config, name: str, provider: Provider | None, serving: Serving) -> Spec:
    """What is unset follows the main model, as far as the provider, the endpoint and the name are the same."""
    first = config.settings.model
    provider = provider or first.provider
    base_url = serving.base_url or (first.base_url if provider == first.provider else None)
    beside_main = (provider, base_url) == (first.provider, first.base_url)
    variable = serving.api_key_env or (first.api_key_env if beside_main else None) or key_variable(provider)
    unset = first if beside_main and name == first.name else serving
    facts = {key: getattr(serving if key in serving.model_fields_set else unset, key) for key in Serving.model_fields}
    if provider == "offline":
        facts["price"] = facts["price"] or PriceSettings(input=0, output=0)
    serving = Serving.model_validate({**facts, "base_url": None, "api_key_env": None})
    name = name.strip() or ("offline" if provider == "offline" else "")
    return Spec(provider, name, base_url, variable, config.secrets.get(variable), serving)


def summariser(config: Config) -> tuple[Spec, bool]:
    """The model that writes summaries, and whether the operator chose it."""
    first, told = config.settings.model, config.settings.auxiliary.compression
    provider = told.provider or first.provider
    if told.model or told.base_url:
        return other(config, told.model or first.name, provider, told), True
    cheap = next((name for at, start, name in _CHEAP if at == provider and first.name.startswith(start)), first.name)
    if provider == first.provider and not told.context_length:
        # The main model may have to take over a summary that was sized for the cheap one.
        told = told.model_copy(update={"context_length": first.context_length})
    return other(config, first.name if first.name.endswith(":free") else cheap, provider, told), False
