"""Telling which earlier passage a correction takes back.

"Sorry, I meant ORD-2" shares no word with any question about it. It is found through what it corrects.
A link only makes the two be shown together, so a wrong one costs a few tokens and the model judges for itself.
"""

import re
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from gateway.domain.passage import BORROWED, Passage, Postings
from workers.context import anchors
from workers.context.anchors import Anchor
from workers.recall.lexicon import fold, languages_of, phrases, stop_words
from workers.recall.terms import first_terms, kind_term, speaker_term, terms, whole, words

_RETRACTS = re.compile(r"^\*\w|^\S+\*$|[,;(—-] ?(?:not|no|nicht|pas|nao|non|не) [^\s]*\d")
_NAME = re.compile(r"(?<=[^\s.!?] )[A-Z]\w+|(?<=[^\x00-\u2fff])[A-Za-z]{3,}")
_JUST_BEFORE = 30
"""In passages: how far back the speaker's last messages may be for "scrap that" to mean them."""
_RARE = 8
"""A word in no more passages than this names a subject."""
_SHORT = 60
"""In tokens: a longer message is a correction only if it says so."""
_FEW_WORDS = 4
_LONGEST_CHAIN = 6


@dataclass(frozen=True, slots=True)
class Correction:
    """A passage that takes something back, with the terms by which that may be found."""

    number: int
    speaker: str
    values: frozenset[str]
    shapes: frozenset[str]
    subject: frozenset[str]

    @property
    def terms(self) -> frozenset[str]:
        return self.values | self.shapes | self.subject | {self.speaker}


def as_correction(passage: Passage, found: Sequence[Anchor]) -> Correction | None:
    """A message that says it is one, or that gives a value with a word of doubt or with next to nothing else."""
    if passage.part:
        return None
    folded = fold(passage.text)
    values = frozenset(whole(anchor) for anchor in found if anchor.worth > 1)
    plain = phrases("corrects").occur_in(folded) or _RETRACTS.search(folded)
    if not plain and not (values and passage.tokens <= _SHORT):
        return None
    rest = passage.text
    for anchor in found:
        rest = rest.replace(anchor.value, " ")
    rest = fold(rest)
    for cues in ("corrects", "doubts", "decides"):
        rest = phrases(cues).removed_from(rest)
    stop = frozenset().union(*map(stop_words, languages_of(folded)))
    subject = frozenset(first_terms(" ".join(word for word in words(rest) if word not in stop)))
    if not plain and subject and not phrases("doubts").occur_in(folded):
        return None
    shapes = [shape for anchor in found for shape in (anchor.shape, anchor.kind)]
    if not found and (0 < len(subject) <= _FEW_WORDS or phrases("decides").occur_in(folded)):
        shapes = ["decision"]
    return Correction(passage.number, speaker_term(passage.author), values, frozenset(map(kind_term, shapes)), subject)


def links(corrections: Iterable[Correction], places: Mapping[str, Sequence[int]]) -> dict[int, list[int]]:
    """For each passage, those that correct it. `places` has the numbers of each term's passages, in order."""
    corrected_by = defaultdict(list)
    for correction in corrections:
        for number in _targets(correction, places):
            corrected_by[number].append(correction.number)
    return corrected_by


def _targets(correction: Correction, places: Mapping[str, Sequence[int]]) -> set[int]:
    def before(term: str, most: int) -> Sequence[int]:
        numbers = places.get(term, ())
        end = bisect_left(numbers, correction.number)
        return numbers[max(end - most, 0) : end]

    # "ORD-2, not ORD-1" says what it replaces.
    quoted = [numbers for value in correction.values if 0 < len(numbers := before(value, _RARE + 1)) <= _RARE]
    if quoted and len(correction.values) > 1:
        return {number for numbers in quoted for number in numbers}

    own = before(correction.speaker, 500)
    targets = {number for number in own[-2:] if correction.number - number <= _JUST_BEFORE}
    for shape in correction.shapes:
        alike = before(shape, 200)
        targets.update(sorted(set(alike).intersection(own))[-2:] or alike[-1:])
    shared: Counter[int] = Counter()
    for term in sorted(correction.subject):
        if len(numbers := before(term, _RARE + 1)) <= _RARE:
            shared.update(dict.fromkeys(numbers, _RARE // max(len(numbers), 1)))
    return targets.union(sorted(shared, key=lambda number: (shared[number], number in own, number))[-2:])


def named_in(passages: Iterable[Passage]) -> dict[str, int]:
    """The names and values in users' short messages, each with its passage. Who drops one tends to name it."""
    return {
        term: passage.number
        for passage in passages
        if passage.role == "user" and passage.tokens <= _SHORT
        for term in [
            *terms(" ".join(_NAME.findall(passage.text))),
            *(whole(anchor) for anchor in anchors.find(passage.text) if anchor.worth > 2),
        ]
    }


def last_mentions(named: Mapping[str, int], found: Iterable[Postings]) -> set[int]:
    """Where those of the names that are rare were last said again."""
    rare = (postings for postings in found if postings.count <= _RARE)
    last = ((p.term, max((n for n, strength in p.strengths.items() if strength != BORROWED), default=0)) for p in rare)
    return {number for term, number in last if number > named[term]}


def following(passage: Passage, known: Mapping[int, Passage]) -> list[Passage]:
    """The corrections of a passage, then theirs, as far as they are worth showing."""
    chain = [passage]
    for earlier in chain:
        # Of many, the first is the likeliest to be meant, and the last the likeliest to stand.
        numbers = dict.fromkeys([*earlier.corrected_by[:1], *earlier.corrected_by[-2:], *earlier.corrected_by[1:3]])
        chain += [known[number] for number in numbers if number in known and known[number] not in chain]
    nearest, rest = chain[1 : _LONGEST_CHAIN - 1], chain[_LONGEST_CHAIN - 1 :]
    return nearest + sorted(rest, key=lambda later: later.number)[-2:]
