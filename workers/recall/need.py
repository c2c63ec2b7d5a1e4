"""How much of the past a request needs. Most need none, and every token that rides along is paid for."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from heapq import nlargest

from gateway.domain.passage import Passage
from workers.context import anchors
from workers.recall.matches import Matches
from workers.recall.query import Query, names_in

TOLD_AMONG = 12
"""So many of the best hits are read to tell the need."""

_FAMILIAR = 10
"""A name in so many passages is someone or something that the chat is about."""
_RARE = 6
"""A word in no more passages than this, or than one in a thousand, names a subject."""
_WITH_VALUE, _WITH_NAME, _WITH_NEITHER = 0.2, 0.35, 0.5
"""The part of a request that a user's statement must hold, by what else is in it."""
_TERSE = 8
"""A request of no more words may be an order or a few keywords, which ask without a question."""


@dataclass(frozen=True, slots=True)
class Need:
    tokens: int
    floor: float
    """The part of the best hit's score that another hit must reach."""
    for_corrections: int
    """The tokens that may be added for what was said later."""
    told: tuple[int, ...] = ()
    """Passages that are shown whatever their rank."""


NOTHING = Need(0, 1.0, 0)
MENTION = Need(100, 1.0, 100)
TOLD = Need(100, 1.0, 240)
HINT = Need(100, 0.8, 0)
GLANCE = Need(200, 0.65, 240)
LOOK = Need(600, 0.45, 450)
SEARCH = Need(2000, 0.25, 350)


def need(query: Query, matches: Matches, best: Sequence[Passage]) -> Need:
    """Goes by how the request is put, and by how much of it the best hits hold."""
    wanted = _by_wording(query, matches, [passage.number for passage in best[:8]])
    margins = {passage.number: _telling(passage, query, matches) for passage in best}
    told = tuple(number for number in nlargest(2, margins, key=margins.__getitem__) if margins[number] >= 1)
    if not told:
        return wanted
    least = TOLD if query.questions or _words_held(matches, told) > 1 else MENTION
    return replace(max(least, wanted, key=lambda need: need.tokens), told=told)


def _telling(passage: Passage, query: Query, matches: Matches) -> float:
    """1 or more if a user stated something about a rare word of the request, however the request is put."""
    rare = max(_RARE, matches.size // 1000)
    on_subject = any(m.count <= rare and m.word.weight > 0.5 and m.share(passage.number) for m in matches.subject)
    if not on_subject or passage.role != "user" or passage.text.endswith(("?", "？")):
        return 0
    held = matches.coverage(passage.number, reach=0) * (0.6 if query.uses("general") else 1)
    if any(map(str.isdigit, passage.text)) or any(anchor.worth > 1 for anchor in anchors.find(passage.text)):
        return held / _WITH_VALUE
    if names_in(passage.text):
        return held / _WITH_NAME
    asks = (query.questions and not query.uses("general")) or _words_held(matches, [passage.number]) > 1
    return held / _WITH_NEITHER if asks else 0


def _by_wording(query: Query, matches: Matches, best: Sequence[int]) -> Need:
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
    return max((sum(m.share(number) > 0 for m in matches.subject) for number in best), default=0)
