"""Finding a tool or a skill by what it does: BM25 over weighted fields, with everyday synonyms. It needs no model."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from importlib import resources

from workers.recall.terms import stem, terms, words

FIELD_WEIGHTS = (2.5, 1.5, 1.0, 0.5)
"""Of the name, the description's first sentence, the rest of it, and the details."""
SYNONYM_WEIGHT = 0.8
COVERAGE_WEIGHT = 1.0
"""Of the share of an item's name that the query accounts for."""
SATURATION = 1.2
LENGTH_PENALTY = 0.3
MAX_QUERY = 500

_ACTIONS = frozenset({"tell", "say", "said", "type", "mention", "remember", "many"})
"""Stop words in a question about the past, but not in a request for a tool."""
_SENTENCE_END = re.compile(r"(?<=[.!?。])\s|\n\n")
# A request names a thing, where a description names its kind.
_KINDS = (
    (re.compile(r"https?://\S+|\b[\w.-]{1,60}\.(?:com|org|net|io|dev)\b"), "url"),
    (re.compile(r"[\w/-]{0,60}\.(?!csv|xlsx)[a-z]{2,4}\b"), "file"),
    (re.compile(r"#[a-z][\w-]*"), "channel"),
    (re.compile(r"\bPRs?\b"), "pull request"),
    (re.compile(r"\b[A-Z]{1,2}\d+(?::[A-Z]{1,2}\d+)?\b"), "cell range"),
    (re.compile(r"\b\d{1,2}(?::\d\d|[ap]m)\b"), "time"),
    (re.compile(r"-?\d{1,3}\.\d+, ?-?\d{1,3}\.\d+"), "coordinates"),
)


@dataclass(frozen=True, slots=True)
class Item:
    name: str
    description: str
    details: str = ""
    family: str = ""
    """A tool's server."""


class Ranking:
    def __init__(self, items: Sequence[Item]) -> None:
        fielded = [_fields(item) for item in items]
        frequencies: defaultdict[str, defaultdict[int, float]] = defaultdict(lambda: defaultdict(float))
        for field, weight in enumerate(FIELD_WEIGHTS):
            usual = sum(len(fields[field]) for fields in fielded) / (len(items) or 1) or 1
            for place, fields in enumerate(fielded):
                bulk = 1 - LENGTH_PENALTY + LENGTH_PENALTY * len(fields[field]) / usual
                for term, times in Counter(fields[field]).items():
                    frequencies[term][place] += weight * times / bulk
        self._strengths = {
            term: {place: frequency / (frequency + SATURATION) for place, frequency in places.items()}
            for term, places in frequencies.items()
        }
        self._names = [set(_terms(item.name)) - set(_terms(item.family)) for item in items]

    def search(self, query: str) -> list[int]:
        """The places of the items that match, best first."""
        query = query[:MAX_QUERY]
        for pattern, kind in _KINDS:
            query = pattern.sub(f" {kind} ", query)
        scores: defaultdict[int, float] = defaultdict(float)
        meant: dict[str, float] = {}
        for term in dict.fromkeys(_terms(query)):
            readings = dict.fromkeys(_synonyms().get(term, ()), SYNONYM_WEIGHT) | {term: 1}
            meant |= {word: max(weight, meant.get(word, 0)) for word, weight in readings.items()}
            strengths = self._matches(readings)
            # A word is as common as all its synonyms together: "show" is no rarer than "get".
            rarity = math.log(1 + len(self._names) / (sum(strengths.values()) + 1))
            for place, strength in strengths.items():
                scores[place] += rarity * strength
        for place in scores:
            name = self._names[place]
            scores[place] += COVERAGE_WEIGHT * sum(meant.get(word, 0) for word in sorted(name)) / (len(name) or 1)
        return sorted(scores, key=lambda place: (-scores[place], place))

    def _matches(self, readings: Mapping[str, float]) -> dict[int, float]:
        """A word counts once for each item, by its best reading."""
        best: dict[int, float] = {}
        for word, weight in readings.items():
            for place, strength in self._strengths.get(word, {}).items():
                best[place] = max(best.get(place, 0), weight * strength)
        return best


def _terms(text: str) -> list[str]:
    return terms(text) + [stem(word) for word in words(text) if word in _ACTIONS]


def _fields(item: Item) -> tuple[list[str], ...]:
    opening, *rest = _SENTENCE_END.split(item.description, maxsplit=1)
    name = list(dict.fromkeys(_terms(f"{item.family} {item.name}")))
    return name, _terms(opening), _terms("".join(rest)), list(dict.fromkeys(_terms(item.details)))


@cache
def _synonyms() -> Mapping[str, Sequence[str]]:
    alike: defaultdict[str, list[str]] = defaultdict(list)
    for line in resources.files("workers.tools").joinpath("synonyms.txt").read_text(encoding="utf-8").splitlines():
        asked, arrow, described = line.partition("#")[0].partition(">")
        for term in _terms(asked):
            alike[term] += _terms(described if arrow else asked)
    return dict(alike)
