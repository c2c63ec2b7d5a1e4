"""The words of a query, each with its weight and the passages that hold it."""

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from math import log

import numpy as np
from numpy.typing import NDArray

from gateway.domain.passage import BORROWED
from gateway.store.index import Integers, Postings
from workers.recall.query import Query, Word
from workers.recall.terms import USUAL_STRENGTH, stem

Scores = NDArray[np.float64]

_SHARES = np.array([0.7 if strength == BORROWED else strength / USUAL_STRENGTH for strength in range(16)])
_UNKNOWN_WORD = 0.5
"""The past may have put it otherwise, so a word that was never said counts only so much against a hit."""
_SMALLEST_SHELF = 200
"""A young shelf is weighed as if it had so many passages, for on it every word looks common."""


def distinct(numbers: Iterable[Integers]) -> Integers:
    """All of them in order, each once. `np.unique` hashes, which takes several times as long."""
    ordered = np.sort(np.concatenate([np.empty(0, np.int64), *numbers], axis=None))
    return ordered[np.diff(ordered, prepend=ordered[:1] - 1) > 0]


def laid_over(places: Integers, numbers: Integers, values: Scores) -> Scores:
    """The value of each of `places`, which are in order. It is 0 for those that are not among `numbers`."""
    laid, at = np.zeros(len(places)), places.searchsorted(numbers)
    if len(places):
        there = places.take(at, mode="clip") == numbers
        laid[at[there]] = values[there]
    return laid


@dataclass(frozen=True, slots=True)
class Match:
    """A word of the query, and where it was found."""

    word: Word
    weight: float
    count: int
    numbers: Integers
    """Of its passages, in order."""
    shares: Scores
    """In each: about 1 for the word itself, less for another form of it."""

    def share(self, number: int) -> float:
        numbers = self.numbers.data
        at = bisect_left(numbers, number)
        return float(self.shares[at]) if at < len(numbers) and numbers[at] == number else 0

    def over(self, places: Integers) -> Scores:
        """Its share in each of these passages, which are in order."""
        return laid_over(places, self.numbers, self.shares)


def match(word: Word, found: Sequence[Postings], size: int) -> Match:
    numbers = distinct(postings.numbers for postings in found)
    shares, count = np.zeros(len(numbers)), 0.0
    for postings in sorted(found, key=lambda postings: word.likeness(postings.term)):
        likeness = word.likeness(postings.term)
        shares[numbers.searchsorted(postings.numbers)] = _SHARES[postings.strengths] * likeness
        count += (postings.count - int(np.count_nonzero(postings.strengths == BORROWED)) * 0.9) * likeness**2
    rarity = log(1 + max(size, _SMALLEST_SHELF, count) / (count + 1))
    return Match(word, rarity * word.weight, round(count + 0.49), numbers, shares)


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
        known = [m for m in self.subject if m.numbers.size or not m.count]
        held = sum(m.weight * min(1.3 * max(map(m.share, near)), 1) for m in known)
        return held / (sum(m.weight * (1 if m.count else _UNKNOWN_WORD) for m in known) or 1)

    def is_of_kind(self, number: int) -> bool:
        return any(m.share(number) for m in self.kinds)
