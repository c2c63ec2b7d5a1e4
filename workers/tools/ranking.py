"""Finding a tool or a skill by what it does: BM25 over weighted fields, with everyday synonyms. It needs no model."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from importlib import resources

from workers.recall.terms import terms

NAME_WEIGHT = 3.0
OPENING_WEIGHT = 1.5
"""Of a description's first sentence, which says what the thing is for."""
REST_WEIGHT = 0.5
DETAILS_WEIGHT = 0.4
SYNONYM_WEIGHT = 0.6
SATURATION = 1.2
LENGTH_PENALTY = 0.5
MAX_QUERY = 500

_SENTENCE_END = re.compile(r"(?<=[.!?。])\s|\n\n")


@dataclass(frozen=True, slots=True)
class Item:
    name: str
    description: str
    details: str = ""


class Ranking:
    def __init__(self, items: Sequence[Item]) -> None:
        fielded = [_fields(item) for item in items]
        frequencies: defaultdict[str, defaultdict[int, float]] = defaultdict(lambda: defaultdict(float))
        for field, weight in enumerate((NAME_WEIGHT, OPENING_WEIGHT, REST_WEIGHT, DETAILS_WEIGHT)):
            usual = sum(len(fields[field]) for fields in fielded) / (len(items) or 1) or 1
            for place, fields in enumerate(fielded):
                bulk = 1 - LENGTH_PENALTY + LENGTH_PENALTY * len(fields[field]) / usual
                for term, times in Counter(fields[field]).items():
                    frequencies[term][place] += weight * times / bulk
        self._rarity = {term: math.log(1 + len(items) / len(places)) for term, places in frequencies.items()}
        self._strength = {
            term: {place: frequency / (frequency + SATURATION) for place, frequency in places.items()}
            for term, places in frequencies.items()
        }

    def search(self, query: str) -> list[int]:
        """The places of the items that match, best first."""
        scores: defaultdict[int, float] = defaultdict(float)
        for term in dict.fromkeys(terms(query[:MAX_QUERY])):
            best: dict[int, float] = {}  # A word counts once, by itself or by its best synonym.
            for other in (term, *_synonyms().get(term, ())):
                rarity = min(self._rarity.get(other, 0), self._rarity.get(term, math.inf))
                weight = rarity * (1 if other == term else SYNONYM_WEIGHT)
                for place, strength in self._strength.get(other, {}).items():
                    best[place] = max(best.get(place, 0), weight * strength)
            for place, score in best.items():
                scores[place] += score
        return sorted(scores, key=lambda place: (-scores[place], place))


def _fields(item: Item) -> tuple[list[str], ...]:
    opening, *rest = _SENTENCE_END.split(item.description, maxsplit=1)
    return tuple(terms(text) for text in (item.name, opening, "".join(rest), item.details))


@cache
def _synonyms() -> Mapping[str, Sequence[str]]:
    alike: defaultdict[str, list[str]] = defaultdict(list)
    for line in resources.files("workers.tools").joinpath("synonyms.txt").read_text(encoding="utf-8").splitlines():
        group = terms(line.partition("#")[0])
        for term in group:
            alike[term] += group
    return dict(alike)
