"""From a request to the words that are looked up."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from typing import Literal

from gateway.domain.passage import TermRange
from workers.context import anchors
from workers.context.redact import REDACTED, redact
from workers.recall.lexicon import IS_UNSPACED, fold, languages_of, lexicon, phrases, stop_words
from workers.recall.terms import LONGEST_TERM, kind_term, pieces, speaker_term, stem, terms, whole, words

_READ_ENDS = 600
"""Of a long request only so many characters at each end are read: the question is there, not in the paste."""
_MOST_WORDS = 32
_ROOT = 5
_ENDING = re.compile(r"(?<=...)(?:[aeiouyаеиоуыяі]+[nmrs]?|s)$")
_LAST_CHARACTER = "\U0010ffff"
_CAPITALISED = re.compile(r"(?<=[^\s.!?:] )[^\W\d_a-z]\w+")
_SENTENCE = re.compile(r"(?:[^.!?。！？؟\n]|[.?](?=[A-Za-z0-9]))+[.!?。！？؟]*")
_QUESTION_MARK = re.compile(r"[?？؟¿](?![A-Za-z0-9])|¿")
_ADDRESSEE = re.compile(r"^\W*(?:\w+ )?\w+[,:]|, \w+(?=\W*$|,)|@\w+")


@dataclass(frozen=True, slots=True)
class Word:
    term: str
    sort: Literal["word", "identifier", "kind", "speaker"] = "word"
    weight: float = 1.0
    root: str = ""
    """What its other forms start with. Empty if only the term itself will do."""

    @property
    def range(self) -> TermRange:
        if not self.root:
            return TermRange.only(self.term)
        longest = LONGEST_TERM if len(self.root) >= _ROOT else max(len(self.root) + 3, len(self.term))
        return TermRange(self.root, self.root + _LAST_CHARACTER, longest)

    def likeness(self, term: str) -> float:
        """How far a term in its range stands for it."""
        if term == self.term:
            return 1.0
        shared = next(length for length in range(len(term), -1, -1) if self.term.startswith(term[:length]))
        return 0.9 * shared / max(len(term), len(self.term))


@dataclass(frozen=True, slots=True)
class Query:
    words: tuple[Word, ...]
    languages: tuple[str, ...]
    questions: str
    """Its sentences that ask something, folded."""
    asked_about: frozenset[str]
    """Their terms, less the name of whoever is spoken to."""
    names: frozenset[str]
    """Those of them that are capitalised inside a sentence."""

    def uses(self, kind: str) -> bool:
        """Whether its questions have a phrase from one of the lexicon's lists."""
        return _uses(self.questions, kind, self.languages)


def _uses(folded: str, kind: str, languages: Iterable[str]) -> bool:
    return any(phrases(kind, language).occur_in(folded) for language in languages)


def parse(request: str) -> Query:
    if len(request) > 2 * _READ_ENDS:
        request = f"{request[:_READ_ENDS]}\n{request[-_READ_ENDS:]}"
    text = redact(request).replace(REDACTED, " ")
    folded = fold(text)
    languages = languages_of(folded)
    stop = stop_words("english").union(*map(stop_words, languages))
    found = [Word(whole(anchor), "identifier") for anchor in anchors.find(text) if anchor.worth > 3]
    speakers = []
    for word in words(text):
        if IS_UNSPACED.match(word):
            found += _unspaced(word, languages)
        elif word not in stop:
            found.append(Word(stem(word), root=_root(stem(word), english=languages == ["english"])))
            speakers.append(Word(speaker_term(word), "speaker"))
    subject = list({word.term: word for word in reversed(found) if word.term}.values())[::-1]
    if len(subject) > _MOST_WORDS:
        subject = subject[: _MOST_WORDS // 2] + subject[-_MOST_WORDS // 2 :]
    kinds = [Word(kind_term(kind), "kind") for kind in _kinds(text, folded)]
    every = (*subject, *kinds, *dict.fromkeys(speakers[:_MOST_WORDS]))
    questions = [s for s in _SENTENCE.findall(text) if _QUESTION_MARK.search(s) or _uses(fold(s), "asks", languages)]
    asked = ". ".join(_ADDRESSEE.sub("", question) for question in questions)
    # German capitalises every noun.
    names = frozenset() if "german" in languages else names_in(asked)
    return Query(every, tuple(languages), fold(" ".join(questions)), frozenset(terms(asked)), names)


def names_in(text: str) -> frozenset[str]:
    """The terms of the words that are capitalised inside a sentence."""
    return frozenset(terms(" ".join(name for name in _CAPITALISED.findall(text) if name.istitle())))


def _root(term: str, english: bool) -> str:
    """Only English is stemmed among the languages in Latin letters. A common start serves the rest nearly as well."""
    if not term.isalpha() and term.isascii():
        return ""
    if english:
        return term[:_ROOT] if len(term) >= _ROOT else ""
    return _ENDING.sub("", term)[:_ROOT] if len(term) >= 3 else ""


def _unspaced(run: str, languages: list[str]) -> list[Word]:
    stretches = run
    for language in languages:
        stretches = phrases("stop", language).removed_from(stretches)
    # A stop word may also be part of a name, as 都 is of 成都, so the pairs around it still count for something.
    weights = {pair: 0.3 for pair in pieces(run) if len(pair) == 2 and any(letter in stretches for letter in pair)}
    for stretch in stretches.split():
        weights |= {piece: 0.7 if len(piece) == min(len(stretch), 2) else 0.25 for piece in pieces(stretch)}
    return [Word(piece, weight=weight) for piece, weight in weights.items()]


@cache
def _kind_words() -> dict[str, frozenset[str]]:
    return {kind: frozenset(map(stem, fold(listed).split())) for kind, listed in lexicon().kinds.items()}


def _kinds(text: str, folded: str) -> list[str]:
    """The kinds of thing that a request asks for: one who asks for a link may never have been told the word."""
    said = set(map(stem, words(text)))
    if IS_UNSPACED.search(folded):
        said.update(word for listed in _kind_words().values() for word in listed if word >= "\u0e00" and word in folded)
    return [kind for kind, listed in _kind_words().items() if said & listed]
