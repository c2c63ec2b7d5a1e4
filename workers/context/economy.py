"""When a cut before the trigger pays for itself.

Most of a long session's bill is old tokens read again at every call. A cut ends that, but has the
provider write the whole prompt to its cache afresh. So this is renting against buying: the cut is made
once carrying the growth since the last one has cost as much as the rewrite, which for steady growth is also the
cheapest rhythm. A cache that has lapsed must be rewritten anyway, and then any real saving pays.

Costs are in uncached input tokens.
"""

from dataclasses import dataclass, replace
from datetime import timedelta

from gateway.domain.session import Measure
from workers.context.plan import Plan
from workers.context.policy import Limits
from workers.context.view import History

_CLOSE_BEHIND = 2000
"""Tokens. In a long session, the size of a span, and so the least tail that a cut can always get down to."""
_MOST_SUMMARY = 4000

_LEAST_SAVING, _LEAST_SHARE = 2000, 0.15
_LEAST_WHEN_COLD = 500
_A_PAUSE = timedelta(minutes=5)


@dataclass(frozen=True, slots=True)
class CachePrices:
    """As multiples of the input price. The defaults are what most providers charge."""

    read: float = 0.1
    write: float = 1.0


def is_long(said: float, measure: Measure | None, limits: Limits) -> bool:
    """Whether a session may be summarised below its trigger. One that has said less than half of it never is."""
    comes_back_cold = measure is not None and measure.lapses >= 2
    return limits.early_cuts and said >= limits.trigger * (0.5 if comes_back_cold else 1)


def after_a_pause(limits: Limits) -> Limits:
    """With the cache gone, each token of the tail costs ten times as much, and the talk has had a break."""
    return replace(limits, tail=min(limits.tail, _CLOSE_BEHIND))


def thrifty(plan: Plan) -> Plan:
    """Summaries that stay small and close behind the conversation, so that a cut can be deep at any time."""
    span, summary = min(plan.span_tokens, _CLOSE_BEHIND), min(plan.summary_tokens, _MOST_SUMMARY)
    return replace(plan, span_tokens=span, summary_tokens=summary)


def surplus(history: History, limits: Limits) -> int:
    """Roughly what a cut could remove: all but the prefix, the record and the tail."""
    cut = history.cut
    return max(0, history.tokens - cut.prefix.tokens - sum(section.tokens for section in cut.record) - limits.tail)


def with_rent(measure: Measure, before: Measure | None, prices: CachePrices) -> Measure:
    """A call's measure, with what it paid for the growth since the cut added to what the calls before it paid."""
    if before:
        lapsed = measure.at - before.at > _A_PAUSE and measure.cached < before.reported / 2
        measure = replace(measure, lapses=before.lapses + lapsed)
    if before is None or before.cut_id != measure.cut_id:
        return replace(measure, at_cut=measure.estimated)
    cached = min(measure.cached / (before.reported or 1), 1)
    carried = max(0, min(measure.estimated, before.estimated) - before.at_cut)
    paid = carried * (cached * prices.read + (1 - cached) * prices.write)
    return replace(measure, at_cut=before.at_cut, rent=before.rent + paid)


def pays(before: int, after: int, rent_paid: float, prices: CachePrices, *, warm: bool) -> bool:
    if not warm:
        return before - after >= _LEAST_WHEN_COLD
    worth_a_cut = before - after >= max(_LEAST_SAVING, before * _LEAST_SHARE)
    return worth_a_cut and rent_paid >= after * (prices.write - prices.read)
