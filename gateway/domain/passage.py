"""What the search index holds and how it is asked."""

from dataclasses import dataclass
from datetime import datetime
from typing import Self


@dataclass(frozen=True, slots=True)
class Passage:
    """A stretch of redacted text, short enough to be shown whole."""

    number: int
    """Its place on its shelf. Neighbours in the text have neighbouring numbers."""
    origin: int
    """The seq of its entry, or the id of its document."""
    part: int
    """Its place in its entry, from 0, or its page."""
    text: str
    tokens: int
    role: str = ""
    author: str = ""
    """Its speaker, or the heading that it stands under."""
    at: datetime | None = None
    worth: int = 0
    """How much its anchors deserve to stand in the prompt. 0 is not at all."""


@dataclass(frozen=True, slots=True)
class Filing:
    """A passage with the terms that find it."""

    passage: Passage
    terms: dict[str, int]
    """Each with its strength in this passage, from 2 to 15."""
    borrowed: frozenset[str] = frozenset()
    """Terms from its surroundings, such as the question that a tool result answers."""
    lenders: tuple[int, ...] = ()
    """The entries that those came from."""


BORROWED = 1
"""The strength of a borrowed term."""


@dataclass(frozen=True, slots=True)
class TermRange:
    """The terms from `first` to `last` that have at most `longest` characters."""

    first: str
    last: str
    longest: int

    @classmethod
    def only(cls, term: str) -> Self:
        return cls(term, term, len(term))
