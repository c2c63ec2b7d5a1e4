"""Pack rendered blocks into messages that Discord takes."""

import re
from collections.abc import Iterable

import regex

from gateway.platforms.discord.markdown import Block
from gateway.platforms.units import width

LIMIT = 2000

_WORTH_FILLING = 400
_BREAKS = tuple(map(re.compile, (r"\n", r"(?<=[.!?;:]) |(?<=[。！？；])", r" ")))
_SPAN = re.compile(r"\\.|``.+?``|`[^`]+`|\[[^\[\]]+\]\([^)\s]+\)|\*\*.+?\*\*|\*[^*\s][^*]*\*|~~.+?~~")
_CHARACTER = regex.compile(r"\\?\X")


def split(blocks: Iterable[Block], limit: int = LIMIT) -> list[str]:
    """A block is cut only if no message could hold it whole. Code is then closed, and reopened in the next."""
    messages, current = [], ""
    for block in blocks:
        is_code = block.language is not None
        opening, closing = (f"```{block.language}\n", "\n```") if is_code else ("", "")
        capacity = limit - len(opening + closing)
        rest = block.text
        while rest:
            joint = ("\n" if block.tight else "\n\n") if current else ""
            room = capacity - width(current + joint)
            size = width(rest[: limit + 1])
            if current and size > room and (size <= capacity or room < _WORTH_FILLING):
                messages.append(current)
                current = ""
                continue
            piece, rest = (rest, "") if size <= room else _cut(rest, room, is_code)
            current += joint + opening + piece + closing
            if rest:
                messages.append(current)
                current = ""
    return [message.strip() for message in (*messages, current) if message.strip()]


def _cut(text: str, room: int, is_code: bool) -> tuple[str, str]:
    """At a line, a sentence or a word, outside any link or emphasis; failing those, between two characters."""
    fits = text[:room].encode("utf-16-le")[: 2 * room].decode("utf-16-le", "ignore")
    spans = [] if is_code else [range(span.start() + 1, span.end()) for span in _SPAN.finditer(text[: 2 * room])]
    for avoided in (spans, []):
        for pattern in _BREAKS[:1] if is_code else _BREAKS:
            for found in reversed(list(pattern.finditer(fits, room // 4))):
                if not any(found.start() in span for span in avoided):
                    return text[: found.start()], text[found.end() :]
    ends = (found.end() for found in _CHARACTER.finditer(text[: len(fits) + 16]))
    end = max((end for end in ends if end <= len(fits)), default=len(fits))
    return text[:end], text[end:]
