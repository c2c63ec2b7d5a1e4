"""Where a model is served, and the key that goes there."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from urllib.parse import SplitResult, urlsplit

from gateway.settings.models import Provider
from workers.models.protocol import ModelError


@dataclass(frozen=True, slots=True)
class Preset:
    base_url: str | None
    key_variable: str
    keyless: bool = False
    """Its servers may well ask for no key."""


PRESETS: Mapping[Provider, Preset] = {
    "openai-compatible": Preset(None, "OPENAI_API_KEY", keyless=True),
    "openai": Preset("https://api.openai.com/v1", "OPENAI_API_KEY"),
    "anthropic": Preset("https://api.anthropic.com/v1", "ANTHROPIC_API_KEY"),
    "gemini": Preset("https://generativelanguage.googleapis.com/v1beta/openai", "GEMINI_API_KEY"),
    "openrouter": Preset("https://openrouter.ai/api/v1", "OPENROUTER_API_KEY"),
    "deepseek": Preset("https://api.deepseek.com/v1", "DEEPSEEK_API_KEY"),
    "ollama": Preset("http://127.0.0.1:11434/v1", "OLLAMA_API_KEY", keyless=True),
    "offline": Preset(None, "", keyless=True),
}

_ISSUED_BY_OPENAI = re.compile(r"^sk-(proj|svcacct|admin)-|T3BlbkFJ")
_MAY_SEE_OPENAI_KEYS = re.compile(r"(.+\.)?api\.openai\.com|localhost|127\.0\.0\.1|::1")


def key_variable(provider: Provider) -> str:
    """The environment variable that holds this provider's key. Empty for `offline`, which has none."""
    return PRESETS[provider].key_variable


@dataclass(frozen=True, slots=True)
class Endpoint:
    provider: Provider
    model: str
    base_url: str | None = field(default=None, repr=False)
    api_key: str | None = field(default=None, repr=False)
    timeout: float = 300
    """The longest that a call may go without progress, in seconds."""
    effort: str | None = None
    """How hard the model should think. `None` leaves it to the provider."""
    key_source: str | None = None
    """The variable that the key was read from, if not the provider's usual one."""

    @property
    def variable(self) -> str:
        return self.key_source or key_variable(self.provider)

    @property
    def origin(self) -> str:
        """What marks the thinking that this model made, and that only it may be shown."""
        return f"{self.provider} {urlsplit(self.address()).netloc} {self.model}"

    def url(self) -> SplitResult:
        """The address as it was given, with any password and query."""
        url = (self.base_url or PRESETS[self.provider].base_url or "").strip()
        if not url:
            raise ModelError(f"The provider {self.provider} needs a base_url, such as http://127.0.0.1:8080/v1.")
        with suppress(ValueError):
            parts = urlsplit(url)
            if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and url.isprintable():
                return parts
        raise ModelError(f"The base_url of {self.model} should be an address such as http://127.0.0.1:8080/v1.")

    def address(self) -> str:
        """The URL that the format's paths are added to, without those."""
        parts = self.url()
        address = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path.rstrip('/')}"
        if self.provider in ("anthropic", "ollama"):  # Their own manuals give the address without the version.
            return address.removesuffix("/v1") + "/v1"
        return address.removesuffix("/chat/completions")

    def key(self) -> str | None:
        """The key to send, if any."""
        key = (self.api_key or "").strip()
        if not key and not PRESETS[self.provider].keyless:
            raise ModelError(f"The provider {self.provider} needs a key: set {self.variable} in .env.")
        if not (key.isascii() and key.isprintable()):
            raise ModelError(f"{self.variable} has a character that no key has: copy it again.")
        # Compatible servers share OpenAI's variable, which a shell often holds for OpenAI itself.
        if self.provider == "openai-compatible" and _ISSUED_BY_OPENAI.search(key):
            return key if _MAY_SEE_OPENAI_KEYS.fullmatch(self.url().hostname or "") else None
        return key or None
