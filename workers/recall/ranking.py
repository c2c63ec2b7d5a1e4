"""Scoring passages for a query: BM25, in which a passage also scores for the words around it."""

from collections import Counter
from collections.abc import Callable, Iterable
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from gateway.domain.passage import Passage
from gateway.store.index import Integers
from workers.recall.matches import Match, Matches, Scores, distinct, laid_over

MOST_POSTINGS = 20_000
"""What one search reads. The commonest words, which tell least, are the ones left out."""

_NEARBY = ((1, 0.6), (-1, 0.4), (2, 0.4), (-2, 0.3))
"""What a word is worth to the passage so many places after it. An answer leaves out the words of its question."""
_ECHO = 0.15
"""What a word adds when it stands both in a passage and near it."""
_TOPIC, _TOPIC_REACH, _TOPIC_WORDS = 0.3, np.arange(-6, 15), 150
"""A rare word sets a topic: what it is worth, to which passages around it, and in how many it may be at most."""
_KIND_BONUS = 0.3
_SPEAKER_BONUS = 0.25


def shortlist(matches: Matches, admits: Callable[[int], bool], most: int) -> dict[int, float]:
    """The best passages, best first, as far as can be told without reading them."""
    seeds = np.array(_seeds(matches, admits, most), np.int64)
    around = distinct([np.add.outer(seeds, np.arange(-2, 3))])
    candidates = np.fromiter(filter(admits, around.tolist()), np.int64)
    scores = _spread(matches, candidates)
    top = scores.max(initial=0)
    scores[_hold(matches.kinds, candidates)] *= 1 + _KIND_BONUS
    scores[_hold(matches.speakers.values(), candidates)] += _SPEAKER_BONUS * top
    best = _best_first(scores)[:most]
    return dict(zip(candidates[best].tolist(), scores[best].tolist(), strict=True))


def _seeds(matches: Matches, admits: Callable[[int], bool], most: int) -> list[int]:
    """A quick first cut."""
    places = distinct(m.numbers for m in matches.subject)
    scores = np.zeros(len(places))
    for m in matches.subject:
        scores += m.weight * _with_topic(m, places, m.over(places))
    scores[_hold(matches.kinds, places)] *= 1 + _KIND_BONUS
    scores[_hold(matches.speakers.values(), places)] *= 1 + _SPEAKER_BONUS
    return list(islice(filter(admits, places[_best_first(scores)].data), most))


def _spread(matches: Matches, candidates: Integers) -> Scores:
    """Each candidate's score for the words in it and around it."""
    if not matches.subject:
        return np.zeros(len(candidates))
    places = distinct([np.add.outer(candidates, np.arange(-2, 3))])
    at = places.searchsorted(candidates)
    shares = np.array([m.over(places) for m in matches.subject])
    had = np.array([_with_topic(m, candidates, own) for m, own in zip(matches.subject, shares[:, at], strict=True)])
    for step, part in _NEARBY:
        lent = shares[:, at - step] * part
        had = np.maximum(had, lent) + _ECHO * np.minimum(had, lent)
    scores: Scores = (had * [[m.weight] for m in matches.subject]).sum(axis=0)
    return scores


def _with_topic(m: Match, places: Integers, shares: Scores) -> Scores:
    if not 0 < len(m.numbers) <= _TOPIC_WORDS:
        return shares
    near = np.add.outer(m.numbers, _TOPIC_REACH).ravel()
    return np.where(shares > 0, shares, laid_over(places, near, np.full(len(near), _TOPIC)))


def _hold(marks: Iterable[Match], places: Integers) -> NDArray[np.bool_]:
    return sum((m.over(places) for m in marks), np.zeros(len(places))) > 0


def _best_first(scores: Scores) -> NDArray[np.intp]:
    """Among equals the newest win."""
    return np.argsort(scores, kind="stable")[::-1]


def rank(scores: dict[int, float], passages: dict[int, Passage]) -> list[tuple[float, Passage]]:
    """The shortlist in its final order, now that it has been read. No long entry may fill it alone.

    Of what a speaker said twice in the same words, one is enough.
    """
    taken: Counter[int] = Counter()
    ranked = []
    for passage in (passages[number] for number in scores if number in passages):
        ranked.append((scores[passage.number] * _substance(passage) * 0.85 ** taken[passage.origin], passage))
        taken[passage.origin] += 1
    once: dict[tuple[str, str], tuple[float, Passage]] = {}
    for score, passage in sorted(ranked, key=lambda pair: (pair[0], pair[1].number), reverse=True):
        once.setdefault((passage.author, passage.text), (score, passage))
    return list(once.values())


def _substance(passage: Passage) -> float:
    """A short question, such as this one when it was last asked, holds no answer, and nor does "Noted"."""
    if passage.text.endswith(("?", "？")):
        return 0.7 if passage.tokens < 20 else 0.9
    return 0.8 if passage.tokens < 5 else 1.0
