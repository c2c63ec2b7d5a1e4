"""An evaluation from its options to its trials, with what it will roughly cost known in between."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal
from zoneinfo import ZoneInfo

from gateway.domain.chat import Address, Preferences
from gateway.domain.entry import Entry
from gateway.domain.problem import Problem
from gateway.ground import Ground
from pith.evaluation import script, trial
from pith.evaluation.facts import Fact
from pith.evaluation.seclusion import secluded
from pith.evaluation.trial import Trial
from pith.sessions.lines import Line, entries_of
from workers.context.policy import Limits, limits_for
from workers.models.catalog import Models
from workers.models.prices import Rates

Engine = Literal["summary", "trim", "claude"]

CLAUDE_ONLY = "The claude engine needs a main model whose provider is anthropic"
_ANSWER_TOKENS = 300


@dataclass(frozen=True, slots=True)
class Options:
    engines: Sequence[Engine | Literal["all"]]
    """Empty: the one that the settings name."""
    facts: int
    compactions: int
    seed: int
    talk: Sequence[Line] | None


@dataclass(frozen=True, slots=True)
class Estimate:
    tokens: int
    usd: float | None
    """`None` if a price is unknown."""


@dataclass(frozen=True, slots=True)
class Plan:
    model: str
    summariser: str
    limits: Limits
    seed: int
    engines: Sequence[Engine]
    facts: Sequence[Fact]
    stretches: Sequence[Sequence[Entry]]
    estimate: Estimate
    notes: Sequence[str]

    @property
    def said_tokens(self) -> int:
        return sum(entry.tokens for stretch in self.stretches for entry in stretch)

    @property
    def steps(self) -> int:
        return len(self.engines) * (len(self.stretches) + len(self.facts))


async def make(ground: Ground, options: Options) -> Plan:
    settings = ground.config.settings
    engines, notes = _engines(options.engines or [settings.compression.engine], settings.model.provider)
    async with Models.open(ground.config, ground.db) as models:
        await models.check()
        model, summariser = await models.chat(Preferences()), await models.summariser()
    limits = limits_for(settings.compression, Preferences(), model.name, model.window, model.price_step)
    written = script.write(options.seed, options.facts, options.compactions, limits, options.talk)
    entries = list(entries_of(written.lines, 1, Address("terminal", ""), ZoneInfo(settings.timezone), limits))
    stretches = script.stretches(entries, limits)

    said, summaries = sum(entry.tokens for entry in entries), limits.summary(limits.trigger) * len(stretches)
    compacting: dict[Engine, list[_Use]] = {
        "summary": [_Use(summariser.rates, said + summaries, 0, 2 * summaries)],
        "trim": [],
        "claude": [_Use(model.rates, said + summaries, 0, summaries)],
    }
    # The questions share all of their prompt but the excerpts that ride along, so the first pays for it in full.
    view, questions = min(limits.target, limits.tail + limits.summary(said) + limits.recall), len(written.facts)
    asking = _Use(model.rates, view + questions * limits.recall, (questions - 1) * view, questions * _ANSWER_TOKENS)
    estimate = _added_up([use for engine in engines for use in (*compacting[engine], asking)])
    return Plan(model.name, summariser.name, limits, options.seed, engines, written.facts, stretches, estimate, notes)


async def carry_out(ground: Ground, plan: Plan, begin: Callable[[str], None]) -> list[Trial]:
    trials = []
    for engine in plan.engines:
        async with secluded(
            ground, ground.config.settings.compression.model_copy(update={"engine": engine})
        ) as runtime:
            trials.append(await trial.run(runtime, plan.stretches, plan.facts, begin))
    return trials


def _engines(wanted: Sequence[Engine | Literal["all"]], provider: str) -> tuple[list[Engine], list[str]]:
    if provider != "anthropic" and "claude" in wanted:
        raise Problem(f"{CLAUDE_ONLY}, and yours is {provider}. Try --engine summary or --engine trim.")
    if "all" not in wanted:
        return list(dict.fromkeys(engine for engine in wanted if engine != "all")), []
    if provider == "anthropic":
        return ["summary", "trim", "claude"], []
    return ["summary", "trim"], [f"{CLAUDE_ONLY}, so it is left out."]


@dataclass(frozen=True, slots=True)
class _Use:
    rates: Rates | None
    fresh: int
    cached: int
    written: int

    @property
    def usd(self) -> float | None:
        if (rates := self.rates) is None:
            return None
        return self.fresh * rates.cache_write + self.cached * rates.cache_read + self.written * rates.output


def _added_up(uses: Sequence[_Use]) -> Estimate:
    known = [use.usd for use in uses if use.usd is not None]
    tokens = sum(use.fresh + use.cached + use.written for use in uses)
    return Estimate(tokens, sum(known) if len(known) == len(uses) else None)
