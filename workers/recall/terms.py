"""From text to the terms that it is filed under."""

import re
from collections import Counter
from collections.abc import Iterable
from functools import cache, lru_cache

import Stemmer  # type: ignore[import-not-found]  # A compiled module that ships no stubs.

from workers.context.anchors import Anchor
from workers.recall.lexicon import IS_UNSPACED, UNSPACED, fold, irregular_forms, stop_words

LONGEST_TERM = 64

# Python's \w leaves out combining marks, and with them the vowels of Indian scripts.
_WORD = re.compile(rf"[{UNSPACED}]+|(?:[^\W_{UNSPACED}]|[\u0900-\u0963\u0966-\u0dff])+")
_ASCII_WORD = re.compile(r"[a-z0-9]+")
_CAMEL_HUMP = re.compile(r"(?<=[a-z]{2})(?=[A-Z][a-z])")
_IDEOGRAPH = re.compile("[\u3400-\u9fff\uac00-\ud7af\U00020000-\U0003134f]")
_NOT_ALPHANUMERIC = re.compile(r"[\W_]+")

# The first letter of each script, from the last. Latin could be any of many languages: see `query` for those.
_SCRIPTS = (
    ("\u0c00", "english"),
    ("\u0b80", "tamil"),
    ("\u0900", "hindi"),
    ("\u0600", "arabic"),
    ("\u0530", "armenian"),
    ("\u0400", "russian"),
    ("\u0370", "greek"),
    ("", "english"),
)

# BM25's constants. Messages are short, and a longer one is more often the one with the facts, so length counts little.
_SATURATION, _LENGTH_EFFECT, _USUAL_LENGTH = 1.0, 0.25, 20
USUAL_STRENGTH = 8
"""Of a term that occurs once in a passage of the usual length."""


@cache
def _stemmer(language: str) -> Stemmer.Stemmer:
    return Stemmer.Stemmer(language, 0)


@lru_cache(maxsize=8192)
def stem(word: str) -> str:
    language = next(language for first, language in _SCRIPTS if word >= first)
    if language == "russian":  # Folding has turned each й into и.
        word = re.sub("(?<=[аеиоуыя])и$", "й", word)
    return fold(_stemmer(language).stemWord(irregular_forms().get(word, word)[:LONGEST_TERM])) or word


def words(text: str) -> list[str]:
    """Folded words, and whole runs of the scripts that have no spaces."""
    folded = fold(_CAMEL_HUMP.sub(" ", text))
    return (_ASCII_WORD if folded.isascii() else _WORD).findall(folded)


def pieces(run: str) -> list[str]:
    """Each pair of characters, and each one that can be a word alone: a word of any length is found by these."""
    return [run[i : i + 2] for i in range(len(run) - 1)] + _IDEOGRAPH.findall(run)


def terms(text: str) -> list[str]:
    stop = stop_words("english")
    found: list[str] = []
    for word in words(text):
        if not word.isascii() and IS_UNSPACED.match(word):
            found += pieces(word)
        elif word not in stop:
            found.append(stem(word))
    return found


def first_terms(text: str) -> list[str]:
    """Enough of a question or heading to tell what it is about."""
    return list(dict.fromkeys(terms(text)))[:20]


def whole(anchor: Anchor) -> str:
    """The one term of an identifier, however it is punctuated."""
    return _NOT_ALPHANUMERIC.sub("", fold(anchor.value))[-LONGEST_TERM:]


def kind_term(kind: str) -> str:
    return f"={kind}"


def speaker_term(name: str) -> str:
    """Goes by the first word of a name, as people do."""
    return f"@{''.join(words(name)[:1])[:LONGEST_TERM]}"


def strengths(found: list[str], marks: Iterable[str] = ()) -> dict[str, int]:
    """How strongly each term speaks for a passage. Marks describe the passage, and add nothing to its length."""
    damping = _SATURATION * (1 - _LENGTH_EFFECT + _LENGTH_EFFECT * min(len(found) / _USUAL_LENGTH, 4))
    scale = USUAL_STRENGTH * (_SATURATION + 1)
    counted = {term: min(round(scale * n / (n + damping)), 15) for term, n in Counter(found).items()}
    return dict.fromkeys(filter(None, marks), USUAL_STRENGTH) | counted
