"""One attempt at a call, metered: reserved, given a cache lifetime, watched, and entered in the ledger."""

import asyncio
from collections.abc import Callable
from dataclasses import replace
from decimal import Decimal

import structlog

from gateway.domain.session import Session
from gateway.recent import Recent
from gateway.store.ledger import Amount, Outcome
from workers.context import tokens
from workers.models import lifetime, savings, watchdog
from workers.models.accounts import Accounts, Tab
from workers.models.errand import Errand
from workers.models.profile import Profile
from workers.models.protocol import CacheLifetime, Completion, ModelError, Request, Usage, Wire
from workers.models.spec import Spec
from workers.models.watchdog import Outline, Trace

log = structlog.get_logger()

_USUAL_OUTPUT = 1000
"""A call reserves its likely cost. Its worst case would lock members out with most of a cap unspent."""

_NOMINAL_USD = Decimal("0.01")
"""Held where the price is unknown but the provider will state the cost, so that the caps in dollars still bind."""

_SESSIONS_REMEMBERED = 10_000


class Meter:
    def __init__(
        self, spec: Spec, wire: Wire, profile: Profile, accounts: Accounts, fixed: CacheLifetime | None
    ) -> None:
        self._spec, self._wire, self._profile, self._accounts, self._fixed = spec, wire, profile, accounts, fixed
        self._terms = spec.cache_terms
        self._lifetimes: Recent[int, tuple[int, CacheLifetime]] = Recent(_SESSIONS_REMEMBERED)
        """By session: the size of the last prompt that this process sent, and the lifetime that it asked for."""

    def warm(self, session: Session) -> bool:
        """If another process chose the lifetime, assume the longer: to rewrite a warm prefix is the dearer error."""
        measure = session.measure
        if measure is None or (measure.model, measure.cut_id) != (self._spec.name, session.cut_id):
            return False
        size, asked = self._lifetimes.get(session.id, (None, None))
        chosen = asked if asked and size == measure.reported else self._fixed or "1h"
        return (self._accounts.now() - measure.at).total_seconds() < self._terms.seconds[chosen]

    async def attempt(self, request: Request, errand: Errand, on_text: Callable[[str], None] | None) -> Completion:
        written = ""

        def hear(piece: str) -> None:
            nonlocal written
            written += piece
            if on_text:
                on_text(written)

        def guess(text: str) -> Usage:
            return replace(self._likely(request, errand), output=tokens.count(text))

        async with self._accounts.open(errand, self._spec.name, self._hold(request, errand)) as tab:
            request = replace(request, cache_lifetime=self._fixed or self._choose(tab.last, errand.session))
            self._enter(tab, errand, "failed", Usage())
            try:
                completion = await self._wire.complete(request, hear)
            except asyncio.CancelledError:
                # Providers bill a request that is dropped, and a free /stop would be a way round the caps.
                self._enter(tab, errand, "stopped", guess(written), estimated=True)
                raise
            except ModelError as error:
                if error.usage or written:
                    self._enter(tab, errand, "failed", error.usage or guess(written), estimated=not error.usage)
                raise
            if completion.usage is None:
                said = completion.text + "".join(call.arguments for call in completion.calls)
                self._enter(tab, errand, "done", guess(said), estimated=True)
            else:
                self._answered(tab, request, errand, completion.usage)
            return completion

    def _choose(self, last: Trace | None, session: Session) -> CacheLifetime:
        """A turn keeps the lifetime that it began with, since reading an entry does not lengthen it."""
        if last is None:
            return "5m"
        same_turn = session.turn is not None and session.turn.seq == last.outline.turn
        return last.lifetime if same_turn else lifetime.cheaper(last.lead)

    def _likely(self, request: Request, errand: Errand) -> Usage:
        size, measure = request.prompt.tokens, errand.session.measure
        output = min(request.max_tokens, _USUAL_OUTPUT)
        if not request.cache_key:
            return Usage(input=size, output=output)
        read, explicit = 0, self._terms is not lifetime.IMPLICIT
        if measure and errand.cache_key is None and self.warm(errand.session):
            read = min(size, measure.reported if measure.cached or explicit else 0)
        return Usage(size, cache_read=read, cache_write=(size - read) * explicit, output=output)

    def _hold(self, request: Request, errand: Errand) -> Amount:
        likely = self._likely(request, errand)
        if tariff := self._profile.tariff:
            return Amount(tariff.cost(likely))
        if self._spec.provider == "openrouter":
            return Amount(_NOMINAL_USD)
        return Amount(tokens=likely.input - likely.cache_read + likely.output)

    def _enter(self, tab: Tab, errand: Errand, outcome: Outcome, usage: Usage, *, estimated: bool = False) -> None:
        uncompacted = None
        if errand.purpose == "reply" and outcome == "done":
            last, session = tab.last, errand.session
            cached = last.uncompacted if last and (usage.cache_read or last.warm(self._spec.name, tab.at)) else 0
            removed = session.said_tokens - session.tokens
            uncompacted = savings.without_compaction(usage, removed, self._profile.window[0], cached)
        tariff = self._profile.tariff
        tab.settlement = savings.settlement(outcome, usage, tariff, estimated=estimated, uncompacted=uncompacted)

    def _answered(self, tab: Tab, request: Request, errand: Errand, usage: Usage) -> None:
        self._enter(tab, errand, "done", usage)
        call = log.bind(
            session=errand.session.id,
            model=self._spec.name,
            purpose=errand.purpose,
            input_tokens=usage.input,
            cached_tokens=usage.cache_read,
            cache_write_tokens=usage.cache_write,
            output_tokens=usage.output,
        )
        call.info("model_call")
        if request.cache_key and not request.compact:
            if reason := self._watch(tab, request, errand, usage):
                call.warning("cache_miss", reason=reason)
            if errand.cache_key is None:
                self._lifetimes.pop(errand.session.id, None)
                self._lifetimes[errand.session.id] = usage.input, request.cache_lifetime

    def _watch(self, tab: Tab, request: Request, errand: Errand, usage: Usage) -> str:
        """Leave this call's trace, and say why a hit that was due did not come."""
        name, last = self._spec.name, tab.last
        outline = Outline.of(request.prompt, name, errand.session)
        comparison = watchdog.compare(last, request.prompt, outline)
        lead, pause = (last.lead, last.pause(tab.at)) if last else (0, 0)
        reusable = 0 if comparison.changed else comparison.reusable
        tab.trace = Trace(
            outline,
            tab.at,
            lifetime=request.cache_lifetime,
            lasts=self._terms.seconds[request.cache_lifetime],
            size=usage.input,
            uncompacted=usage.input + (tab.settlement.spared_tokens if tab.settlement else 0),
            caches=bool(usage.cache_read or usage.cache_write or (last and last.caches and last.outline.model == name)),
            lead=lifetime.lead_after(self._terms, lead, pause, reusable, int(usage.input * outline.settled_share)),
        )
        if last is None or pause >= last.lasts or not (comparison.changed or last.caches):
            return ""
        return watchdog.miss(comparison, usage)
