"""Telling which later messages may have corrected a statement.

"Sorry, ORD-2" shares no word with any question about it, so it is found through what it corrects. People take things
back in more words than any list has, so the evidence is structural: a message comes next, repeats the statement's rare
words, holds a value like its own, or is an edit of it. A wrong guess costs a few tokens, and the model is the judge.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice

from gateway.domain.passage import BORROWED, Passage, TermRange
from gateway.store import index as index_store
from gateway.store import recall as recall_store
from gateway.store.database import Connection
from gateway.store.index import Postings
from gateway.store.recall import Extent, Sequels
from workers.context import anchors
from workers.recall.lexicon import fold, phrases
from workers.recall.query import Word, names_in, parse

_REMARK = 60
"""In tokens: a longer message has a subject of its own."""
_TERSE = 20
_FIGURE = re.compile(r"[a-z]*+\d[a-z\d]*+(?:[-./:,][a-z\d]++)*+", re.ASCII)
_DIGIT, _LETTERS = re.compile(r"\d"), re.compile(r"[a-z]+")
_TAKES_BACK = "~!"
_MOST_FORMS = 5

# What each kind of evidence is worth, in the first message that has it and in those after.
_NEXT = (0.55, 0.45, 0.4, 0.25)
_SPEAKERS_NEXT = (0.6, 0.45, 0.4, 0.3, 0.2)
_ALIKE = (0.35, 0.25, 0.15, 0.1)
_NEWEST_ALIKE = 0.1
_EDIT = 2.0
_UNIQUE_WORD = 0.8
_EVEN_ODDS = 0.4
"""The evidence that makes a likelihood of one half."""
_ENOUGH = 0.15
"""The least likelihood that is worth tokens."""

_FOLLOWED = (4, 3, 2)
"""How many statements are followed up, then how many of their corrections, and so on."""
_MOST_POSTINGS = 3000
_COMMON = 200
"""A word in more later passages than this ties nothing to anything."""
_CANDIDATES = 80


@dataclass(frozen=True, slots=True)
class Suspect:
    """A passage that may correct an earlier one."""

    passage: Passage
    likelihood: float


def marks(passage: Passage) -> list[str]:
    """The terms that a user's short message is filed under, so that an earlier statement like it finds it."""
    if passage.role != "user" or passage.tokens > _REMARK:
        return []
    return [*forms(passage.text), *([_TAKES_BACK] if phrases("corrects").occur_in(fold(passage.text)) else [])]


def forms(text: str) -> list[str]:
    """What a value that replaces one of this text's would share with it: its kind, or its pattern of digits."""
    shapes = [shape for anchor in anchors.most_useful(text) for shape in (anchor.shape, anchor.kind)]
    patterns = [_DIGIT.sub("9", _LETTERS.sub("a", figure[:40])) for figure in _FIGURE.findall(fold(text))]
    return [f"~{form}" for listed in (shapes, patterns) for form in islice(dict.fromkeys(listed), _MOST_FORMS)]


async def suspects(
    connection: Connection, extent: Extent, hits: Sequence[tuple[float, Passage]], admits: Callable[[int], bool]
) -> list[Suspect]:
    """What may correct the best hits, and what may correct that, likeliest first."""
    found: dict[int, Suspect] = {}
    followed: set[int] = set()
    waiting = [Suspect(passage, (score / hits[0][0]) ** 2) for score, passage in hits]
    for most in _FOLLOWED:
        statements = [s for s in waiting if s.passage.number not in followed and s.likelihood >= 2 * _ENOUGH][:most]
        if not statements:
            break
        followed.update(statement.passage.number for statement in statements)
        for suspect in await _follow(connection, extent, statements):
            number = suspect.passage.number
            if admits(number) and suspect.likelihood > (found[number].likelihood if number in found else _ENOUGH):
                found[number] = suspect
        waiting = sorted(found.values(), key=lambda s: (s.likelihood, s.passage.number), reverse=True)
    return waiting if found else []


async def _follow(connection: Connection, extent: Extent, statements: Sequence[Suspect]) -> list[Suspect]:
    passages = [statement.passage for statement in statements]
    clues = {passage.number: _clues(passage) for passage in passages}
    ranges = list({word.range: None for words in clues.values() for word in words})
    later = range(min(clues), extent.size)
    postings = await index_store.look_up(connection, [extent.shelf], ranges, later, _MOST_POSTINGS)
    places = dict(zip(ranges, postings, strict=True))
    echoes = {number: _echoes(number, words, places) for number, words in clues.items()}
    likely = {number: _strongest(echo) for number, echo in echoes.items()}
    sequels = await recall_store.sequels(connection, extent.shelf, passages, likely, len(_NEXT), len(_SPEAKERS_NEXT))
    return [
        suspect
        for statement in statements
        for suspect in _weighed(statement, sequels[statement.passage.number], echoes[statement.passage.number])
    ]


def _clues(statement: Passage) -> list[Word]:
    """Its words and the forms of its values. Who drops a choice or a value tends to name it, so those count double."""
    names = names_in(statement.text)
    words = [
        replace(word, weight=2) if word.term in names or _DIGIT.search(word.term) else word
        for word in parse(statement.text).words
        if word.sort in ("word", "identifier")
    ]
    return [*words, *(Word(mark, "kind") for mark in (*forms(statement.text), _TAKES_BACK))]


def _echoes(statement: int, clues: Iterable[Word], places: Mapping[TermRange, Sequence[Postings]]) -> dict[int, float]:
    """How much each later passage has in common with a statement."""
    echoes: defaultdict[int, float] = defaultdict(float)
    for clue in clues:
        later: dict[int, float] = {}
        for postings in places[clue.range]:
            own = postings.numbers[(postings.numbers > statement) & (postings.strengths != BORROWED)]
            later |= dict.fromkeys(own.tolist(), clue.likeness(postings.term))
        if later and clue.sort == "kind":
            for number, worth in zip(sorted(later), _ALIKE, strict=False):
                echoes[number] += worth
            echoes[max(later)] += _NEWEST_ALIKE
        elif 0 < len(later) <= _COMMON:
            worth = _UNIQUE_WORD * clue.weight / len(later) ** 0.5
            for number, likeness in later.items():
                echoes[number] += worth * likeness
    return echoes


def _strongest(echoes: Mapping[int, float]) -> list[int]:
    """Among equals the newest win."""
    return sorted(sorted(echoes, reverse=True), key=echoes.__getitem__, reverse=True)[:_CANDIDATES]


def _weighed(statement: Suspect, sequels: Sequels, echoes: Mapping[int, float]) -> list[Suspect]:
    """The evidence adds up, and counts most in a terse message that brings a new value."""
    nearness = dict(zip(sequels.next, _NEXT, strict=False))
    for passage, worth in zip(sequels.speakers_next, _SPEAKERS_NEXT, strict=False):
        nearness[passage] = max(worth, nearness.get(passage, 0))
    valued = _DIGIT.search(statement.passage.text)
    weighed = []
    for passage in {*nearness, *sequels.likely, *sequels.edits}:
        evidence = nearness.get(passage, 0) + echoes.get(passage.number, 0)
        evidence *= min(_TERSE / max(passage.tokens, 1), 1) ** 0.5
        evidence *= 0.7 if passage.text.endswith(("?", "？")) else 1
        if valued:
            evidence *= 1.4 if _DIGIT.search(passage.text) else 0.7
        evidence += _EDIT * (passage in sequels.edits)
        weighed.append(Suspect(passage, statement.likelihood * evidence / (evidence + _EVEN_ODDS)))
    return weighed
