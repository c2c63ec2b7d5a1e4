"""An evaluation's plan and scores, in words and tables or as JSON."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass

from pith.evaluation.plan import Plan
from pith.evaluation.trial import Outcome, Trial
from pith.printing import one_line, print_table
from workers.models.figures import cost_of, dollars, plural

_MISSES_SHOWN = 5


@dataclass(frozen=True, slots=True)
class Score:
    facts: int
    in_prompt: int
    answered: int
    outdated: int


def _score(outcomes: Sequence[Outcome]) -> Score:
    return Score(
        len(outcomes),
        sum(outcome.in_prompt for outcome in outcomes),
        sum(outcome.right for outcome in outcomes),
        sum(outcome.outdated for outcome in outcomes),
    )


def _by(trial: Trial, heading: Callable[[Outcome], str]) -> dict[str, Score]:
    names = sorted(set(map(heading, trial.outcomes)))
    return {name: _score([outcome for outcome in trial.outcomes if heading(outcome) == name]) for name in names}


def _by_kind(trial: Trial) -> dict[str, Score]:
    return _by(trial, lambda outcome: outcome.fact.kind)


def _by_source(trial: Trial) -> dict[str, Score]:
    return _by(trial, lambda outcome: outcome.fact.source)


def announcement(plan: Plan) -> str:
    estimate, limits = plan.estimate, plan.limits
    price = "at an unknown price" if estimate.usd is None else f"or {dollars(round(estimate.usd, 2) or estimate.usd)}"
    return "\n".join(
        [
            f"{plural(len(plan.facts), 'fact')} in {plan.said_tokens:,} tokens of talk, "
            f"through {plural(len(plan.stretches), 'compaction')} by: {', '.join(plan.engines)}.",
            f"Model {plan.model} (window {limits.window:,}, trigger {limits.trigger:,}), summariser {plan.summariser}.",
            *plan.notes,
            f"This will take roughly {round(estimate.tokens, -3):,} tokens, {price}.",
        ]
    )


def as_json(plan: Plan, trials: Sequence[Trial]) -> dict[str, object]:
    def fact(outcome: Outcome) -> dict[str, object]:
        return {
            "kind": outcome.fact.kind,
            "source": outcome.fact.source,
            "question": outcome.fact.question,
            "expected": outcome.fact.value,
            "answer": outcome.answer,
            "in_prompt": outcome.in_prompt,
            "answered": outcome.right,
            "outdated": outcome.outdated,
            "tool_calls": outcome.tool_calls,
            "prompt_tokens": outcome.prompt_tokens,
        }

    def engine(trial: Trial) -> dict[str, object]:
        bill = trial.bill
        return {
            "engine": trial.engine,
            "compactions": trial.compactions,
            "digested": trial.digested,
            "fell_back": trial.fell_back,
            "total": asdict(_score(trial.outcomes)),
            "by_source": {name: asdict(score) for name, score in _by_source(trial).items()},
            "by_kind": {name: asdict(score) for name, score in _by_kind(trial).items()},
            "usage": {
                "calls": bill.calls,
                "unpriced_calls": bill.unpriced,
                "input_tokens": bill.input,
                "cached_tokens": bill.cache_read,
                "output_tokens": bill.output,
                "usd": bill.cost,
            },
            "facts": list(map(fact, trial.outcomes)),
        }

    return {
        "model": plan.model,
        "summariser": plan.summariser,
        "window": plan.limits.window,
        "trigger": plan.limits.trigger,
        "seed": plan.seed,
        "said_tokens": plan.said_tokens,
        "estimate": asdict(plan.estimate),
        "notes": list(plan.notes),
        "engines": list(map(engine, trials)),
    }


def show(trials: Sequence[Trial]) -> None:
    def rows(scores_of: Callable[[Trial], dict[str, Score]]) -> list[list[str]]:
        each = [scores_of(trial) for trial in trials]
        return [
            [name, str(first.facts), *(str(n) for s in each for n in (s[name].in_prompt, s[name].answered))]
            for name, first in each[0].items()
        ]

    labels = [f"{trial.engine}\n" * (len(trials) > 1) for trial in trials]
    figures = ["Facts", *(label + what for label in labels for what in ("In prompt", "Answered"))]
    whole = rows(lambda trial: {"all": _score(trial.outcomes)})
    print_table(["Kind", *figures], [*rows(_by_kind), [], *rows(_by_source), [], *whole], numbers=figures)
    for trial in trials:
        print("", *_verdict(trial), sep="\n")


def _verdict(trial: Trial) -> list[str]:
    score, bill, outcomes = _score(trial.outcomes), trial.bill, trial.outcomes
    misses = [outcome for outcome in outcomes if not outcome.right]
    lines = [
        f"{trial.engine}: {score.in_prompt / score.facts:.0%} in the prompt and {score.answered / score.facts:.0%} "
        f"answered, after {plural(trial.compactions, 'compaction')}.",
        f"  A question's prompt had {sum(outcome.prompt_tokens for outcome in outcomes) // score.facts:,} tokens on "
        f"average, and {sum(bool(outcome.tool_calls) for outcome in outcomes)} of {score.facts} led to a tool call.",
        f"  {plural(bill.calls, 'model call')}: {bill.input:,} tokens in ({bill.hit_rate:.0%} from the cache), "
        f"{bill.output:,} out. Cost: {cost_of(bill)}.",
    ]
    if trial.digested:
        lines.append(f"  In {plural(trial.digested, 'compaction')} a summary failed, and an extract stood in for it.")
    if trial.fell_back:
        lines.append("  Claude's compaction failed at least once, and the summariser stood in for it.")
    for miss in misses[:_MISSES_SHOWN]:
        why = "gave the old value" if miss.outdated else "was in the prompt" if miss.in_prompt else "not in the prompt"
        lines.append(f"  Missed: {one_line(miss.fact.question)} ({miss.fact.value}; {why})")
    if len(misses) > _MISSES_SHOWN:
        lines.append(f"  And {len(misses) - _MISSES_SHOWN} more, which --json lists with every answer.")
    return lines
