"""How much of the past a request needs. Most need none, and every token that rides along is paid for."""

from collections.abc import Sequence
from dataclasses import dataclass

from workers.recall.query import Query
from workers.recall.ranking import Matches

_FAMILIAR = 10
"""A name in so many passages is someone or something that the chat is about."""
_TERSE = 8
"""A request of no more words may be an order or a few keywords, which ask without a question."""


@dataclass(frozen=True, slots=True)
class Need:
    tokens: int
    floor: float
    """The part of the best hit's score that another hit must reach."""


NOTHING = Need(0, 1.0)
HINT = Need(100, 0.8)
GLANCE = Need(280, 0.65)
LOOK = Need(800, 0.45)
SEARCH = Need(2000, 0.25)


def need(query: Query, matches: Matches, best: Sequence[int]) -> Need:
    """Goes by how the request is put, and by how much of it the best hits hold."""
    coverage = max(map(matches.coverage, best), default=0)
    # Of the hits that hold the kind of thing that is asked for, such as a link.
    pinpointed = max((matches.coverage(number) for number in best if matches.is_of_kind(number)), default=0)
    if query.questions:
        if _is_about_someone(query, matches):
            return SEARCH
        if query.uses("back"):
            return LOOK if pinpointed > 0.9 or coverage < 0.3 else SEARCH
    if any(m.word.sort == "identifier" and m.count for m in matches.subject):
        return LOOK
    held = _words_held(matches, best)
    if not query.questions:
        if len(matches.subject) > _TERSE or held < 2:
            return NOTHING
        return LOOK if pinpointed > 0.5 else NOTHING if coverage < 0.7 else GLANCE if held > 2 else HINT
    if pinpointed > 0.35:
        return LOOK
    if query.uses("general"):
        return HINT if coverage > 0.75 and held > 1 else NOTHING
    if query.uses("own"):
        return LOOK if coverage > 0.5 else GLANCE if coverage > 0.25 else NOTHING
    if coverage > 0.75 and held > 2:
        return LOOK
    return GLANCE if pinpointed > 0.2 or coverage > 0.6 else HINT if coverage > 0.4 else NOTHING


def _is_about_someone(query: Query, matches: Matches) -> bool:
    counts = [m.count for m in matches.subject if m.word.term in query.names]
    familiar = bool(counts) and min(counts) > 0 and max(counts) >= _FAMILIAR and not query.uses("general")
    return familiar or not query.asked_about.isdisjoint(matches.speakers)


def _words_held(matches: Matches, best: Sequence[int]) -> int:
    return max((sum(number in m.shares for m in matches.subject) for number in best), default=0)
