"""A session's size in its model's own tokens, beside the limits that it is held to."""

from dataclasses import dataclass

from gateway.domain.session import Session
from workers.context.economy import CachePrices, is_long
from workers.context.gauge import Gauge, gauge_for
from workers.context.policy import IN_SIGHT, Limits, limits_for
from workers.models.model import Model
from workers.runtime import Runtime


@dataclass(frozen=True, slots=True)
class Sizing:
    model: Model
    limits: Limits
    """In the provider's tokens."""
    gauge: Gauge

    @property
    def estimated_limits(self) -> Limits:
        """In our own tokens, which entries are counted in."""
        return self.limits.scaled(1 / self.gauge.ratio)

    @property
    def page_limits(self) -> Limits:
        """For text that has just arrived, which the provider may count less kindly than the rest."""
        return self.limits.scaled(1 / max(self.gauge.ratio, 1))

    @property
    def cache_prices(self) -> CachePrices:
        rates = self.model.rates
        if rates is None or not rates.input:
            return CachePrices()
        return CachePrices(float(rates.cache_read / rates.input), float(rates.cache_write / rates.input))

    def is_long(self, session: Session) -> bool:
        return is_long(session.said_tokens * self.gauge.ratio, session.measure, self.limits)

    def cut_in_sight(self, session: Session) -> bool:
        return self.is_long(session) or self.gauge.size(session.tokens) >= self.limits.due_at * IN_SIGHT


async def sizing_of(runtime: Runtime, session: Session) -> Sizing:
    chosen = session.chat.preferences
    model = await runtime.models.chat(chosen)
    limits = limits_for(runtime.config.settings.compression, chosen, model.name, model.window, model.price_step)
    return Sizing(model, limits, gauge_for(session.measure, model.name, session.cut_id))
