"""A session's size in its model's own tokens, beside the limits that it is held to."""

from dataclasses import dataclass

from gateway.domain.session import Session
from workers.context.gauge import Gauge, gauge_for
from workers.context.policy import Limits, limits_for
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


async def sizing_of(runtime: Runtime, session: Session) -> Sizing:
    chosen = session.chat.preferences
    model = await runtime.models.chat(chosen)
    limits = limits_for(runtime.config.settings.compression, chosen, model.name, model.window, model.price_step)
    return Sizing(model, limits, gauge_for(session.measure, model.name, session.cut_id))


async def invite_compactor(runtime: Runtime, session: Session, said_before: int, limits: Limits) -> None:
    """Wake the compact worker if the session has grown by another stride."""
    if session.said_tokens // limits.stride > said_before // limits.stride:
        await runtime.queues.wake("compact", session.id)
