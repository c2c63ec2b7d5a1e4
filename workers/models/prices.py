"""What a model charges, and what the price table knows of its window."""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from decimal import Decimal
from typing import TYPE_CHECKING

from gateway.settings.models import PriceSettings, Provider
from workers.models.lifetime import IMPLICIT, OPENAI, Terms
from workers.models.protocol import Usage

if TYPE_CHECKING:
    from genai_prices.types import ModelInfo, ModelPrice

_MILLION = 1_000_000

# At an unknown address these can only be behind a proxy. A model with open weights is likely running there for free.
_HOSTED_ONLY = re.compile(r"claude-|gemini-|grok-|gpt-\d|o\d(-|$)")

# OpenAI's windows of 400K and more include this much that only the reply can use.
OPENAI_OUTPUT = 128_000


@dataclass(frozen=True, slots=True)
class Rates:
    """Dollars a token."""

    input: float
    cache_read: float
    cache_write: float
    output: float
    cache_write_long: float


@dataclass(frozen=True, slots=True)
class Tariff:
    base: Rates
    steps: tuple[tuple[int, Rates], ...] = ()
    """Above each of these prompt sizes, in rising order, the whole call is charged at other rates."""

    def cost(self, usage: Usage) -> Decimal:
        rates = next((rates for size, rates in reversed(self.steps) if usage.input > size), self.base)
        total = (
            max(0, usage.input - usage.cache_read - usage.cache_write) * rates.input
            + usage.cache_read * rates.cache_read
            + (usage.cache_write - usage.cache_write_long) * rates.cache_write
            + usage.cache_write_long * rates.cache_write_long
            + usage.output * rates.output
        )
        # Prices have far fewer places than this, so rounding undoes the floats' error exactly.
        return Decimal(f"{total:.12f}").normalize()


@dataclass(frozen=True, slots=True)
class Listing:
    window: int | None = None
    """The most that a prompt may hold."""
    tariff: Callable[[datetime], Tariff | None] = lambda _: None
    """Some prices go by the date or the time of day."""
    audio_hour: Decimal | None = None
    """Dollars, for a model that charges for speech by its length."""


def stated(price: PriceSettings, terms: Terms = IMPLICIT) -> Tariff:
    """The tariff that an operator gave."""

    def rate(given: float | None, times_input: float) -> float:
        return (price.input * times_input if given is None else given) / _MILLION

    return Tariff(
        Rates(
            input=price.input / _MILLION,
            cache_read=rate(price.cache_read, terms.read),
            cache_write=rate(price.cache_write, terms.write["5m"]),
            output=price.output / _MILLION,
            cache_write_long=rate(price.cache_write_long, terms.write["1h"]),
        )
    )


def look_up(provider: Provider, name: str, base_url: str | None) -> Listing:
    """The first look loads the table, which takes a few tenths of a second: keep it off the event loop."""
    model = _find(provider, name.lower(), base_url)
    if model is None:
        return Listing()
    window = model.context_window
    if window and window >= 400_000 and model.id.removeprefix("openai/").startswith("gpt-"):
        window -= OPENAI_OUTPUT
    hourly = model.get_prices(datetime.now(UTC)).audio_hours
    return Listing(window, lambda at: _tariff(model.get_prices(at)), hourly if isinstance(hourly, Decimal) else None)


def _find(provider: Provider, name: str, base_url: str | None) -> "ModelInfo | None":
    vendor: str | None = {"gemini": "google", "openai-compatible": None}.get(provider, provider)
    places: list[tuple[str | None, str | None]] = []
    if base_url and base_url.startswith("https://"):
        places.append((None, base_url))
    if vendor or _HOSTED_ONLY.match(name):
        places.append((vendor, None))
    if provider in ("ollama", "offline") or not places:
        return None

    from genai_prices.data_snapshot import get_snapshot

    for provider_id, url in places:
        with suppress(LookupError):
            return get_snapshot().find_provider_model(name, None, provider_id, url)[1]
    return None


def _tariff(price: "ModelPrice") -> Tariff | None:
    from genai_prices.types import TieredPrices

    if price.input_mtok is None:
        return None

    def rates(size: int) -> Rates:
        def rate(listed: Decimal | TieredPrices | None, otherwise: float) -> float:
            if isinstance(listed, TieredPrices):
                listed = next((tier.price for tier in reversed(listed.tiers) if size > tier.start), listed.base)
            return otherwise if listed is None else float(listed) / _MILLION

        plain = rate(price.input_mtok, 0)
        return Rates(
            input=plain,
            cache_read=rate(price.cache_read_mtok, plain),
            cache_write=rate(price.cache_write_mtok, plain),
            output=rate(price.output_mtok, 0),
            # The table has Claude's price for the long lifetime, but not OpenAI's.
            cache_write_long=rate(price.cache_write_1h_mtok, plain * OPENAI.write["1h"]),
        )

    tiered = [listed for listed in (price.input_mtok, price.output_mtok) if isinstance(listed, TieredPrices)]
    sizes = sorted({tier.start for listed in tiered for tier in listed.tiers})
    return Tariff(rates(0), tuple((size, rates(size + 1)) for size in sizes))
