"""What a model's tool calls must be before they are recorded, and when a turn has gone on long enough."""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Literal

from gateway.domain.entry import Entry
from gateway.domain.prompt import ToolCall
from gateway.domain.session import Turn
from workers.context.view import History

MOST_REPEATS = 6
"""Of one call with one result, in the last `_RECENT` steps."""
MOST_FAILED_STEPS = 12
MOST_SECONDS = 3600
MOST_TOKENS = 5_000_000
_RECENT = 20

_CUT_OFF = "This call was cut off at the output limit, so it was not run. Send it again with less in it."
_BROKEN = "The arguments of this call were not a JSON object, so it was not run."


@dataclass(frozen=True, slots=True)
class Vetted:
    call: ToolCall
    refusal: str = ""
    """The result that it gets in place of being run."""


def vet(calls: Sequence[ToolCall], seq: int, earlier: Sequence[Entry], *, cut_off: bool) -> list[Vetted]:
    """Each call with an id of its own and arguments that any provider will take back."""
    used = {call.id for entry in earlier for call in entry.calls}
    vetted = []
    for number, call in enumerate(calls, start=1):
        if not call.id or call.id in used:
            call = replace(call, id=f"call_{seq}_{number}")
        used.add(call.id)
        call = replace(call, name=call.name or "unnamed", arguments=call.arguments.strip() or "{}")
        refusal = _CUT_OFF if cut_off and number == len(calls) else "" if _is_object(call.arguments) else _BROKEN
        vetted.append(Vetted(replace(call, arguments="{}"), refusal) if refusal else Vetted(call))
    return vetted


def _is_object(arguments: str) -> bool:
    try:
        return isinstance(json.loads(arguments), dict)
    except (ValueError, RecursionError):
        return False


def reason_to_pause(turn: Turn, entries: Sequence[Entry], max_steps: int | Literal["unlimited"]) -> str | None:
    """Why the turn should stop here, as words that follow "I stopped"."""
    if max_steps != "unlimited":
        if turn.steps >= max_steps:
            return f"after {max_steps} tool steps, the limit for one turn"
        if turn.seconds >= MOST_SECONDS:
            return "after an hour, the limit for one turn"
        if turn.spent_tokens >= MOST_TOKENS:
            return f"after {MOST_TOKENS:,} tokens, the limit for one turn"
    steps = steps_of([entry for entry in entries[-_RECENT * 10 :] if entry.turn == turn.seq])
    failing = steps[-MOST_FAILED_STEPS:]
    if len(failing) == MOST_FAILED_STEPS and all(result.failed for step in failing for _, result in step):
        return f"because my last {MOST_FAILED_STEPS} tool steps all failed"
    outcomes = Counter(
        outcome for step in steps[-_RECENT:] for outcome in {(c.name, c.arguments, result.text) for c, result in step}
    )
    if outcomes and max(outcomes.values()) >= MOST_REPEATS:
        return "because I kept making the same tool call and getting the same result"
    return None


def unvouched(history: History, accepted_through: int, turn: int) -> frozenset[int]:
    """What users and tools have added since the provider last took a request, but for this turn's own requests."""
    return frozenset(
        entry.seq
        for entry in history.entries
        if entry.seq > accepted_through
        and entry.role != "assistant"
        and not (entry.is_request and entry.turn == turn)
        and entry.seq not in history.cut.withheld
    )


def steps_of(entries: Sequence[Entry]) -> list[list[tuple[ToolCall, Entry]]]:
    starts = [at for at, entry in enumerate(entries) if entry.calls]
    return [
        list(zip(entries[start].calls, entries[start + 1 : end], strict=False))
        for start, end in pairwise([*starts, len(entries)])
    ]
