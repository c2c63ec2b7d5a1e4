"""Scoring passages for a query: BM25, in which a passage also scores for the words around it."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from heapq import nlargest
from math import log

from gateway.domain.passage import BORROWED, Passage, Postings
from workers.recall.query import Query, Word
from workers.recall.terms import USUAL_STRENGTH, stem

MOST_POSTINGS = 20_000
"""What one search reads. The commonest words, which tell least, are the ones left out."""

_SHARES = [0.7 if strength == BORROWED else strength / USUAL_STRENGTH for strength in range(16)]
_NEARBY = ((1, 0.6), (-1, 0.4), (2, 0.4), (-2, 0.3))
"""What a word is worth to the passage so many places after it. An answer leaves out the words of its question."""
_ECHO = 0.15
_KIND_WEIGHT = 0.5
_SPEAKER_BONUS = 0.25
_SMALLEST_SHELF = 200
"""A young shelf is weighed as if it had so many passages, for on it every word looks common."""


@dataclass(frozen=True, slots=True)
class Match:
    """A word of the query, and where it was found."""

    word: Word
    weight: float
    count: int
    shares: dict[int, float]
    """By passage number: about 1 for the word itself, less for another form of it."""


def match(word: Word, found: Sequence[Postings], size: int) -> Match:
    shares: dict[int, float] = {}
    count = 0.0
    for postings in sorted(found, key=lambda postings: word.likeness(postings.term)):
        likeness = word.likeness(postings.term)
        scaled = [share * likeness for share in _SHARES]
        shares.update({number: scaled[strength] for number, strength in postings.strengths.items()})
        count += (postings.count - list(postings.strengths.values()).count(BORROWED) * 0.9) * likeness**2
    rarity = log(1 + max(size, _SMALLEST_SHELF, count) / (count + 1))
    return Match(word, rarity * word.weight * (_KIND_WEIGHT if word.sort == "kind" else 1), round(count + 0.49), shares)


@dataclass(frozen=True, slots=True)
class Matches:
    subject: list[Match]
    kinds: list[Match]
    speakers: list[Match]
    """Those who are named in the query and have spoken."""

    @classmethod
    def of(cls, query: Query, found: Sequence[Sequence[Postings]], size: int) -> "Matches":
        every = [match(word, postings, size) for word, postings in zip(query.words, found, strict=True)]
        speakers = [m for m in every if m.word.sort == "speaker" and m.count]
        # People say each other's names, not their own, so the name in a text points away from its bearer's words.
        named = {stem(m.word.term[1:]) for m in speakers if m.count >= 20}
        subject = [m for m in every if m.word.sort in ("word", "identifier")]
        subject = [m for m in subject if m.word.term not in named] or subject
        return cls(subject, [m for m in every if m.word.sort == "kind"], speakers)

    def coverage(self, number: int) -> float:
        """The part of the query's weight that a passage and its neighbours hold."""
        held = sum(m.weight * min(max(m.shares.get(number + step, 0) for step in (-1, 0, 1)), 1) for m in self.subject)
        return held / (sum(m.weight for m in self.subject) or 1)


def shortlist(matches: Matches, admits: Callable[[int], bool], most: int) -> dict[int, float]:
    """The best passages, best first, as far as can be told without reading them."""
    own: defaultdict[int, float] = defaultdict(float)
    for m in matches.subject:
        for number, share in m.shares.items():
            own[number] += m.weight * share
    for m in matches.speakers:
        for number in own.keys() & m.shares.keys():
            own[number] *= 1 + _SPEAKER_BONUS
    seeds = nlargest(most, filter(admits, sorted(own, reverse=True)), key=own.__getitem__)
    candidates = {near for seed in seeds for near in range(seed - 2, seed + 3) if admits(near)}
    scores = dict.fromkeys(sorted(candidates, reverse=True), 0.0)
    for m in matches.subject:
        for number, share in _spread(m.shares, candidates).items():
            scores[number] += m.weight * share
    top = max(scores.values(), default=0)
    for number in scores:
        scores[number] *= 1 + 0.1 * max((m.weight for m in matches.kinds if number in m.shares), default=0)
        if any(number in m.shares for m in matches.speakers):
            scores[number] += _SPEAKER_BONUS * top
    return {number: scores[number] for number in nlargest(most, scores, key=scores.__getitem__)}


def _spread(shares: dict[int, float], candidates: set[int]) -> dict[int, float]:
    spread = {number: shares[number] for number in candidates & shares.keys()}
    for step, part in _NEARBY:
        for number in candidates:
            if near := shares.get(number - step):
                had = spread.get(number, 0.0)
                spread[number] = max(had, near * part) + _ECHO * min(had, near * part)
    return spread


def rank(scores: dict[int, float], passages: dict[int, Passage]) -> list[tuple[float, Passage]]:
    """The shortlist in its final order, now that it has been read."""
    scored = [(scores[number] * _substance(passage), passage) for number, passage in passages.items()]
    return sorted(scored, key=lambda pair: (pair[0], pair[1].number), reverse=True)


def _substance(passage: Passage) -> float:
    return 0.85 if passage.text.endswith(("?", "？")) else 1.0
