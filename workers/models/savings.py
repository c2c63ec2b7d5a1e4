"""What a call cost, beside what it would have cost with no cache or with no compaction."""

from dataclasses import replace
from decimal import Decimal

from gateway.store.ledger import Outcome, Settlement
from workers.models.prices import Tariff
from workers.models.protocol import Usage


def settlement(
    outcome: Outcome, usage: Usage, tariff: Tariff | None, *, estimated: bool = False, uncompacted: Usage | None = None
) -> Settlement:
    """The provider's own figure for the cost goes before the tariff's. Savings compare tariff with tariff."""
    uncompacted = uncompacted or usage
    counts = Settlement(
        outcome,
        input=usage.input,
        cache_read=usage.cache_read,
        cache_write=usage.cache_write,
        output=usage.output,
        estimated=estimated,
        cost=Decimal(0) if usage == Usage() else usage.cost,
        spared_tokens=uncompacted.input - usage.input,
    )
    if tariff is None:
        return counts
    listed = tariff.cost(usage)
    return replace(
        counts,
        cost=listed if usage.cost is None else usage.cost,
        saved_by_cache=tariff.cost(Usage(input=usage.input, output=usage.output)) - listed,
        saved_by_compaction=tariff.cost(uncompacted) - listed,
    )


def without_compaction(usage: Usage, removed: int, window: int, still_cached: int) -> Usage:
    """The same call with the `removed` tokens put back, as far as the window would have held them.

    It is given every benefit of the cache: with no cut to break it, all `still_cached` tokens of the
    previous such prompt are read. So a cut's own rewriting of the cache counts against compaction.
    """
    size = min(usage.input + removed, window)
    if size <= usage.input:
        return usage
    read = min(size, max(still_cached, usage.cache_read))
    written = size - read if usage.cache_write else 0
    return Usage(size, read, written, written if usage.cache_write_long else 0, usage.output)
