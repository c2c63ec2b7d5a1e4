"""Scoring passages for a query: BM25, in which a passage also scores for the words around it."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence, Set
from dataclasses import dataclass
from functools import cached_property
from heapq import nlargest
from itertools import islice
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
"""What a word adds when it stands both in a passage and near it."""
_TOPIC, _TOPIC_REACH, _TOPIC_WORDS = 0.3, range(-6, 15), 150
"""A rare word sets a topic: what it is worth, to which passages around it, and in how many it may be at most."""
_KIND_BONUS = 0.3
_SPEAKER_BONUS = 0.25
_UNKNOWN_WORD = 0.5
"""The past may have put it otherwise, so a word that was never said counts only so much against a hit."""
_SMALLEST_SHELF = 200
"""A young shelf is weighed as if it had so many passages, for on it every word looks common."""


@dataclass(frozen=True)
class Match:
    """A word of the query, and where it was found."""

    word: Word
    weight: float
    count: int
    shares: dict[int, float]
    """By passage number: about 1 for the word itself, less for another form of it."""

    @cached_property
    def topic(self) -> set[int]:
        near = self.shares if len(self.shares) <= _TOPIC_WORDS else ()
        return {number + step for number in near for step in _TOPIC_REACH}


def match(word: Word, found: Sequence[Postings], size: int) -> Match:
    shares: dict[int, float] = {}
    count = 0.0
    for postings in sorted(found, key=lambda postings: word.likeness(postings.term)):
        likeness = word.likeness(postings.term)
        scaled = [share * likeness for share in _SHARES]
        shares.update({number: scaled[strength] for number, strength in postings.strengths.items()})
        count += (postings.count - list(postings.strengths.values()).count(BORROWED) * 0.9) * likeness**2
    rarity = log(1 + max(size, _SMALLEST_SHELF, count) / (count + 1))
    return Match(word, rarity * word.weight, round(count + 0.49), shares)


@dataclass(frozen=True, slots=True)
class Matches:
    subject: list[Match]
    kinds: list[Match]
    speakers: dict[str, Match]
    """Those who are named in the query and have spoken."""
    size: int
    """How many passages were searched."""

    @classmethod
    def of(cls, query: Query, found: Sequence[Sequence[Postings]], size: int) -> "Matches":
        every = [match(word, postings, size) for word, postings in zip(query.words, found, strict=True)]
        subject = {m.word.term: m for m in every if m.word.sort in ("word", "identifier")}
        # Someone may go by "help". The word is a name if it is written as one, or if they speak more than it is said.
        speakers = {
            name: m
            for m in every
            if m.word.sort == "speaker" and m.count and (name := stem(m.word.term[1:])) in subject
            if name in query.names or m.count > subject[name].count
        }
        # People say each other's names, not their own, so in a text a talker's name points away from their words.
        rest = [m for term, m in subject.items() if term not in speakers or speakers[term].count < 20]
        return cls(rest or list(subject.values()), [m for m in every if m.word.sort == "kind"], speakers, size)

    def coverage(self, number: int, reach: int = 1) -> float:
        """The part of the query's weight that a passage and its neighbours hold."""
        near = range(number - reach, number + reach + 1)
        known = [m for m in self.subject if m.shares or not m.count]
        held = sum(m.weight * min(1.3 * max(m.shares.get(place, 0) for place in near), 1) for m in known)
        return held / (sum(m.weight * (1 if m.count else _UNKNOWN_WORD) for m in known) or 1)

    def is_of_kind(self, number: int) -> bool:
        return any(number in m.shares for m in self.kinds)


def shortlist(matches: Matches, admits: Callable[[int], bool], most: int) -> dict[int, float]:
    """The best passages, best first, as far as can be told without reading them."""
    candidates = {near for seed in _seeds(matches, admits, most) for near in range(seed - 2, seed + 3) if admits(near)}
    scores = dict.fromkeys(sorted(candidates, reverse=True), 0.0)
    for m in matches.subject:
        for number, share in _spread(m, candidates).items():
            scores[number] += m.weight * share
    top = max(scores.values(), default=0)
    for number in _holding(matches.kinds, candidates):
        scores[number] *= 1 + _KIND_BONUS
    for number in _holding(matches.speakers.values(), candidates):
        scores[number] += _SPEAKER_BONUS * top
    return {number: scores[number] for number in nlargest(most, scores, key=scores.__getitem__)}


def _seeds(matches: Matches, admits: Callable[[int], bool], most: int) -> list[int]:
    """A quick first cut. Among equals the newest win."""
    scores: defaultdict[int, float] = defaultdict(float)
    for m in matches.subject:
        for number, share in m.shares.items():
            scores[number] += m.weight * share
    for m in matches.subject:
        for number in m.topic.intersection(scores).difference(m.shares):
            scores[number] += m.weight * _TOPIC
    for bonus, marks in ((_KIND_BONUS, matches.kinds), (_SPEAKER_BONUS, matches.speakers.values())):
        for number in _holding(marks, scores.keys()):
            scores[number] *= 1 + bonus
    best_first = sorted(sorted(scores, reverse=True), key=scores.__getitem__, reverse=True)
    return list(islice(filter(admits, best_first), most))


def _holding(marks: Iterable[Match], numbers: Set[int]) -> set[int]:
    return {number for m in marks for number in m.shares.keys() & numbers}


def _spread(m: Match, candidates: set[int]) -> dict[int, float]:
    shares = m.shares
    spread = dict.fromkeys(candidates & m.topic, _TOPIC)
    spread |= {number: shares[number] for number in candidates & shares.keys()}
    for step, part in _NEARBY:
        for source in {number - step for number in candidates} & shares.keys():
            had, lent = spread.get(source + step, 0.0), shares[source] * part
            spread[source + step] = had + _ECHO * lent if had > lent else lent + _ECHO * had
    return spread


def rank(scores: dict[int, float], passages: dict[int, Passage]) -> list[tuple[float, Passage]]:
    """The shortlist in its final order, now that it has been read. No long entry may fill it alone.

    Of what a speaker said twice in the same words, one is enough.
    """
    taken: Counter[int] = Counter()
    ranked = []
    for passage in (passages[number] for number in scores if number in passages):
        ranked.append((scores[passage.number] * _substance(passage) * 0.85 ** taken[passage.origin], passage))
        taken[passage.origin] += 1
    distinct: dict[tuple[str, str], tuple[float, Passage]] = {}
    for score, passage in sorted(ranked, key=lambda pair: (pair[0], pair[1].number), reverse=True):
        distinct.setdefault((passage.author, passage.text), (score, passage))
    return list(distinct.values())


def _substance(passage: Passage) -> float:
    """A short question, such as this one when it was last asked, holds no answer, and nor does "Noted"."""
    if passage.text.endswith(("?", "？")):
        return 0.7 if passage.tokens < 20 else 0.9
    return 0.8 if passage.tokens < 5 else 1.0
