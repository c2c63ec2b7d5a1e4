"""Hits as the model reads them, within a budget."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import tzinfo
from functools import lru_cache

from gateway.domain.passage import Passage
from workers.context import tokens
from workers.context.redact import redact


@dataclass(frozen=True, slots=True)
class Excerpts:
    text: str = ""
    sources: tuple[int, ...] = ()


def gather(best_first: Iterable[Passage], budget: int, zone: tzinfo) -> Excerpts:
    """Lines for as many passages as fit, oldest first."""
    chosen: dict[int, Passage] = {}
    days: set[str] = set()
    for passage in best_first:
        day = _day(passage, zone)
        price = cost(passage) + (0 if day in days else _count(day))
        if passage.number not in chosen and price <= budget:
            budget -= price
            chosen[passage.number] = passage
            days.add(day)
    passages = [chosen[number] for number in sorted(chosen)]
    return Excerpts(_lines(passages, zone), tuple(dict.fromkeys(passage.origin for passage in passages)))


def _lines(passages: Sequence[Passage], zone: tzinfo) -> str:
    """A day is given once, on its first line: on every line it would take a sixth of the budget."""
    lines: list[str] = []
    days: set[str] = set()
    for previous, passage in zip([None, *passages], passages, strict=False):
        if previous and previous.origin == passage.origin:
            lines[-1] += f" {passage.text}" if previous.part + 1 == passage.part else f" … {passage.text}"
            continue
        day = _day(passage, zone)
        opening = "… " if passage.part else ""
        lines.append(f"#{passage.origin}{'' if day in days else day} {speaker(passage)}: {opening}{passage.text}")
        days.add(day)
    return "\n".join(lines)


def speaker(passage: Passage) -> str:
    return _name(passage.author or passage.role)


@lru_cache(maxsize=1024)
def _name(author: str) -> str:
    return " ".join(redact(author).split())[:40]


def _day(passage: Passage, zone: tzinfo) -> str:
    return f" {passage.at.astimezone(zone):%-d %b %Y}" if passage.at else ""


@lru_cache(maxsize=1024)
def _count(text: str) -> int:
    return tokens.count(text)


def cost(passage: Passage) -> int:
    pointer = 1 + (len(str(passage.origin)) + 2) // 3
    return pointer + _count(f" {speaker(passage)}:") + passage.tokens + (2 if passage.part else 1)
