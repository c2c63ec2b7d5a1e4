"""The word lists of `lexicon.toml`, ready for matching."""

import re
import tomllib
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\U00020000-\U0003134f"
"""Scripts whose words are not parted by spaces, and Korean, whose particles join its words."""
IS_UNSPACED = re.compile(f"[{UNSPACED}]")

_ACCENTS = re.compile("[\u0300-\u036f\u0591-\u05c7\u0640\u064b-\u065f\u00ad\u200c\u200d]")


def fold(text: str) -> str:
    """The text with no case, accents or variant widths."""
    if text.isascii():
        return text.lower()
    bare = _ACCENTS.sub("", unicodedata.normalize("NFKD", text).casefold())
    return unicodedata.normalize("NFC", bare).replace("’", "'").replace("ı", "i").replace("ł", "l").replace("đ", "d")


class Phrases:
    """Finds any of some phrases in folded text."""

    def __init__(self, lists: Iterable[str]) -> None:
        phrases = sorted({fold(item).replace("_", " ") for items in lists for item in items.split()}, key=_longest)
        anywhere = [phrase for phrase in phrases if IS_UNSPACED.match(phrase)]
        opening = [phrase[1:] for phrase in phrases if phrase[0] == "^"]
        whole = [phrase for phrase in phrases if phrase[0] != "^" and phrase not in anywhere]
        self._spaced = re.compile(rf"(?:(?:^\W*|[.!?:,;—-]\s+){_any(opening)}|(?<!\w)(?=\w){_any(whole)})(?!\w)")
        self._unspaced = re.compile(_any(anywhere))

    def occur_in(self, text: str) -> bool:
        return bool(self._spaced.search(text) or (not text.isascii() and self._unspaced.search(text)))

    def removed_from(self, text: str) -> str:
        return self._unspaced.sub(" ", self._spaced.sub(" ", text))


def _longest(phrase: str) -> tuple[int, str]:
    return -len(phrase), phrase


def _any(phrases: list[str]) -> str:
    alternatives = "|".join(re.escape(phrase).replace("'", "'?") for phrase in phrases)
    return f"(?:{alternatives or '(?!)'})"


@dataclass(frozen=True)
class Lexicon:
    languages: dict[str, dict[str, str]]
    kinds: dict[str, str]
    forms: dict[str, str]


@cache
def lexicon() -> Lexicon:
    return Lexicon(**tomllib.loads((files(__package__) / "lexicon.toml").read_text(encoding="utf-8")))


@cache
def phrases(kind: str, language: str | None = None) -> Phrases:
    """One of a language's lists, or that list of all languages together."""
    return Phrases(lists.get(kind, "") for name, lists in lexicon().languages.items() if language in (name, None))


@cache
def stop_words(language: str) -> frozenset[str]:
    return frozenset(fold(lexicon().languages[language]["stop"]).split())


@cache
def irregular_forms() -> dict[str, str]:
    families = (family.split(":") for family in lexicon().forms["irregular"].split())
    return {form: base for base, forms in families for form in forms.split(",")}


def languages_of(folded: str) -> list[str]:
    """The languages whose stop words a text uses most. There are several if it is too short to tell."""
    words = set(re.findall(r"[\w\u0900-\u097f]+", folded))
    counts = {name: len(words & stop_words(name)) for name in lexicon().languages}
    if IS_UNSPACED.search(folded):
        counts |= {name: sum(stop in folded for stop in stop_words(name)) for name in ("chinese", "japanese", "korean")}
    most = max(counts.values())
    if counts["english"] == most and folded.isascii():
        return ["english"]
    return [name for name, count in counts.items() if count == most > 0]
