"""Formatted text as messages that Telegram takes, and that notify nobody by name."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import regex
from telegramify_markdown import MessageEntity

from gateway.domain.text import storable
from gateway.platforms.telegram.markdown import convert
from gateway.platforms.telegram.wire import MESSAGE_UNITS
from gateway.platforms.units import Units, width

MAX_ENTITIES = 100
"""Telegram ignores any more, and with them a link's target."""

# Telegram makes these live by itself, wherever they are not code or a link's label.
_LIVE = re.compile(r"(?<![A-Za-z0-9_])@[A-Za-z0-9_]{2,}|(?<![A-Za-z0-9])(?:tg|ton|tonsite)://[^\s@]*", re.IGNORECASE)
_INERT = ("code", "pre", "text_link")
_BREAKS = ("\n\n", "\n", ". ", "。", " ")
# One character as a reader sees it. An "@" stays with what precedes it, or half an e-mail address would be a mention.
_GLYPH = regex.compile(r"\X@{0,16}")


@dataclass(frozen=True, slots=True)
class Page:
    """One message."""

    text: str
    entities: Sequence[MessageEntity] = ()


def pages(markdown: str, footer: str = "") -> list[Page]:
    """`footer` is plain text, set in italics on a line of its own."""
    text, entities = convert(storable(markdown))
    if footer:
        text = f"{text.rstrip()}\n\n" if text.strip() else ""
        entities = [*_clipped(entities, 0, width(text) - 2), MessageEntity("italic", width(text), width(footer))]
        text += storable(footer)
    return list(_split(text, entities + list(_guards(text, entities))))


def plain(page: Page) -> list[Page]:
    """The same with no entities: links are spelt out, and an invisible joiner breaks up what would be live."""
    units, text, done = Units(page.text), "", 0
    for link in (entity for entity in page.entities if entity.url):
        end = link.offset + link.length
        if units.between(link.offset, end) != link.url:
            text, done = f"{text}{units.between(done, end)} ({link.url})", end
    text += units.between(done, len(units))
    return list(_split(_LIVE.sub(lambda live: f"{live[0][0]}\u2060{live[0][1:]}", text), []))


def _guards(text: str, entities: Sequence[MessageEntity]) -> Iterator[MessageEntity]:
    """Code entities over mentions and app links. The text stays as it is, and can be copied."""
    inert = sorted((entity.offset, entity.offset + entity.length) for entity in entities if entity.type in _INERT)
    index = offset = 0
    for live in _LIVE.finditer(text):
        index, offset = live.start(), offset + width(text[index : live.start()])
        following = bisect_left(inert, (offset + 1, 0))
        if following == 0 or inert[following - 1][1] <= offset:
            end = min([offset + width(live[0]), *(start for start, _ in inert[following : following + 1])])
            yield MessageEntity("code", offset, end - offset)


def _split(text: str, entities: Sequence[MessageEntity]) -> Iterator[Page]:
    units, start = Units(text), 0
    ahead = sorted(entities, key=lambda entity: (entity.offset, -entity.length))
    while start < len(units):
        ahead = [entity for entity in ahead if entity.offset + entity.length > start]
        limit = start + MESSAGE_UNITS
        if len(ahead) > MAX_ENTITIES and ahead[MAX_ENTITIES].offset > start:
            limit = min(limit, ahead[MAX_ENTITIES].offset)
        taken = units.between(start, limit)
        if limit < len(units):
            taken = _up_to_a_break(units, start, limit, ahead)
        if body := taken.lstrip("\n").rstrip():
            first = start + len(taken) - len(taken.lstrip("\n"))
            yield Page(body, _clipped(ahead[:MAX_ENTITIES], first, first + width(body)))
        start += width(taken)


def _up_to_a_break(units: Units, start: int, limit: int, entities: Sequence[MessageEntity]) -> str:
    for block in entities:
        # A code block or table that fits in a message is moved whole to the next.
        if block.type == "pre" and start < block.offset < limit < block.offset + block.length:
            if block.length <= MESSAGE_UNITS:
                return units.between(start, block.offset)
            break
    room = units.between(start, limit)
    for mark in _BREAKS:
        if (at := room.rfind(mark, len(room) // 2)) >= 0:
            return room[: at + len(mark)]
    glyphs = _GLYPH.finditer(units.between(start, limit + 2))
    return room[: max(glyph.start() for glyph in glyphs if glyph.start() <= len(room))] or room


def _clipped(entities: Sequence[MessageEntity], start: int, end: int) -> list[MessageEntity]:
    spans = ((entity, max(entity.offset, start), min(entity.offset + entity.length, end)) for entity in entities)
    return [entity.copy_with(offset=low - start, length=high - low) for entity, low, high in spans if low < high]
