"""The conversation that an evaluation plays: where the facts fall in it, and where it is compacted."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, chain, pairwise
from math import ceil
from random import Random

from gateway.domain.entry import Entry
from pith.evaluation import facts as stock
from pith.evaluation.facts import Exchange, Fact
from pith.sessions.lines import Line
from workers.context.entries import LARGE_RESULT
from workers.context.policy import Limits
from workers.context.tokens import MESSAGE_TOKENS, count


@dataclass(frozen=True, slots=True)
class Script:
    facts: Sequence[Fact]
    lines: Sequence[Line]


def stretch(limits: Limits) -> int:
    """What is said from one compaction to the next."""
    return limits.trigger - limits.target


def write(seed: int, number: int, compactions: int, limits: Limits, given: Sequence[Line] | None) -> Script:
    """Facts are spread through the talk, given or made up, and enough follows them that none stays in view."""
    dice, log_lines = Random(seed), min(max(limits.window // 800, 3), 60)
    facts, talk = stock.facts(number, dice, log_lines), stock.talk(dice, log_lines)
    planted = sum(_size(fact.telling + fact.correction) for fact in facts)
    if given is None:
        body = _enough(talk, max(compactions * stretch(limits) - limits.target - planted, planted))
    else:
        body = _exchanges(given)

    places: list[list[Exchange]] = [[] for _ in body]
    for index, fact in enumerate(dice.sample(facts, len(facts))):
        place = index * len(body) // len(facts)
        places[place].append(fact.telling)
        if fact.correction:
            places[dice.randint(place, len(body) - 1)].append(fact.correction)
    mixed = [exchange for here, own in zip(places, body, strict=True) for exchange in (*here, own)]
    return Script(facts, list(chain(*mixed, *_enough(talk, limits.target))))


def stretches(entries: Sequence[Entry], limits: Limits) -> list[Sequence[Entry]]:
    """Even parts of at most about a `stretch`, each of which starts with a user's message."""
    sizes = list(accumulate(entry.brief_tokens for entry in entries))
    # Sizes were guessed as the talk was made up, which should not cost a compaction more than was asked for.
    size = sizes[-1] / ceil(sizes[-1] / stretch(limits) / 1.2)
    starts = [0]
    for index, entry in enumerate(entries[1:], 1):
        if entry.role == "user" and sizes[index - 1] >= size * len(starts):
            starts.append(index)
    return [entries[start:end] for start, end in pairwise([*starts, len(entries)])]


def _size(exchange: Exchange) -> int:
    """About what it takes of the view once its turn is over, when a large result has become an excerpt."""
    sizes = ((line.role, count(line.text)) for line in exchange)
    return sum(MESSAGE_TOKENS + (200 if role == "tool" and size > LARGE_RESULT else size) for role, size in sizes)


def _enough(talk: Iterator[Exchange], tokens: int) -> list[Exchange]:
    taken = []
    while tokens > 0:
        taken.append(next(talk))
        tokens -= _size(taken[-1])
    return taken


def _exchanges(lines: Sequence[Line]) -> list[Exchange]:
    """Parted only where no request waits for its reply."""
    starts, answered = [0], True
    for index, line in enumerate(lines):
        if index and answered and line.role == "user":
            starts.append(index)
        if line.role == "assistant" or (line.role == "user" and line.addressed):
            answered = line.role == "assistant" and not line.calls
    return [tuple(lines[start:end]) for start, end in pairwise([*starts, len(lines)])]
