"""How much of the past a request needs. Most need none, and every token that rides along is paid for."""

import re
from dataclasses import dataclass

from workers.recall.query import Query
from workers.recall.ranking import Matches

_QUESTION_MARK = re.compile(r"[?¿؟](?!\w+=)")


@dataclass(frozen=True, slots=True)
class Need:
    tokens: int
    floor: float
    """The part of the best hit's score that another hit must reach."""


NOTHING = Need(0, 1.0)
GLANCE = Need(160, 0.8)
LOOK = Need(600, 0.5)
SEARCH = Need(2000, 0.25)


def need(query: Query, matches: Matches, coverage: float) -> Need:
    """`coverage` is the part of the request that the best hit holds."""
    asks = bool(_QUESTION_MARK.search(query.folded)) or query.uses("asks")
    if asks and (matches.speakers or query.uses("back")):
        return SEARCH
    if any(m.word.sort == "identifier" and m.count for m in matches.subject):
        return LOOK
    if asks and query.uses("own") and coverage > 0.25:
        return LOOK
    if asks and coverage > 0.5:
        return GLANCE
    return NOTHING
