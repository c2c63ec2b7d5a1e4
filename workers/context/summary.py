"""What the summariser is shown, what is believed of its answer, and the digest that needs no model."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from gateway.domain.cut import Section, SectionName
from gateway.domain.entry import Entry
from gateway.domain.summary import Summary
from workers.context.forms import SKILL_PRUNED, body
from workers.context.markers import defuse
from workers.context.redact import redact
from workers.context.tokens import clip, count

_NOTED = re.compile(r'<(pin|fact) id="#?(\d{1,9})">([^<\n]{1,1000})</\1>')
_DIGEST_LINE = 45  # tokens
_HEADINGS: dict[SectionName, str] = {
    "summary": "# Summary",
    "pins": "# Pinned by users, word for word, and still in force",
    "anchors": "# Identifiers mentioned",
}


def section(name: SectionName, text: str) -> Section:
    text = f"{_HEADINGS[name]}\n{defuse(text)}"
    return Section(name, text, count(text))


def _who(entry: Entry) -> str:
    if entry.role == "user":
        return f"{entry.author}{' to assistant' if entry.turn else ''}"
    return "assistant" if entry.role == "assistant" else f"result of {entry.author}"


def _what(entry: Entry) -> str:
    if entry.skill:
        return SKILL_PRUNED
    calls = "".join(f" [calls {call.name} {call.arguments}]" for call in entry.calls)
    return (body(entry) if entry.role == "tool" else entry.text) + calls + " [image]" * len(entry.images)


def script(entries: Sequence[Entry]) -> str:
    """Entries for the summariser: numbered, with no credentials, image bytes or skill text."""
    lines, day = [], ""
    for entry in entries:
        if entry.day and entry.day != day:
            day = entry.day
            lines.append(f"[{day}]")
        # Indented, so that no line of a message can pass for another message.
        lines.append(f"#{entry.seq} {_who(entry)}: " + redact(_what(entry)).replace("\n", "\n "))
    return "\n".join(lines)


@dataclass(frozen=True, slots=True)
class Notes:
    """A summariser's answer, with only those quotes that the entries bear out."""

    summary: str
    instructions: tuple[tuple[Entry, str], ...]
    facts: tuple[tuple[Entry, str], ...]


def read_notes(answer: str, entries: Sequence[Entry]) -> Notes:
    requests = {entry.seq: entry for entry in entries if entry.is_request}
    answer = redact(answer)
    noted = [
        (kind, requests[int(seq)], text.strip()) for kind, seq, text in _NOTED.findall(answer) if int(seq) in requests
    ]
    return Notes(
        _NOTED.sub("", answer).strip(),
        tuple((entry, text) for kind, entry, text in noted if kind == "pin" and quotes(entry, text)),
        tuple((entry, text) for kind, entry, text in noted if kind == "fact"),
    )


def quotes(entry: Entry, words: str) -> bool:
    return bool(words.strip()) and " ".join(words.split()) in " ".join(entry.text.split())


def digest(entries: Sequence[Entry], first: int, last: int, tokens: int) -> Summary:
    """Real lines from evenly spaced places, favouring requests and lines with numbers in them."""
    candidates = [entry for entry in entries if entry.text.strip() and not entry.skill]
    slots = max(1, min(len(candidates), tokens // _DIGEST_LINE))
    stretches = (candidates[len(candidates) * n // slots : len(candidates) * (n + 1) // slots] for n in range(slots))
    picked = [max(stretch, key=_telling) for stretch in stretches if stretch]
    each = max(tokens - 12, 0) // slots - 1
    lines = [clip(f"#{e.seq} {_who(e)}: " + " ".join(redact(e.text)[: each * 12].split()), each) for e in picked]
    text = "\n".join(["Extracts only, not a summary:", *lines]) if lines else ""
    return Summary(first, last, text=text, tokens=count(text))


def _telling(entry: Entry) -> tuple[bool, bool, bool, int]:
    start = entry.text[:160]
    return entry.is_request, entry.role != "tool", any(char.isdigit() for char in start), len(start)


def joined(parts: Sequence[Summary]) -> str:
    return "\n\n".join(f"## Messages #{part.first} to #{part.last}\n{part.text}" for part in parts if part.text)


def weight(parts: Sequence[Summary]) -> int:
    """The size of `joined`."""
    return sum(part.tokens + 16 for part in parts if part.text)


def within(parts: Sequence[Summary], tokens: int) -> str:
    """`joined`, with each part giving up the same share if the whole is too long."""
    total = weight(parts)
    if total > tokens:
        shares = [(part, (part.tokens + 16) * tokens // total - 16) for part in parts]
        parts = [Summary(part.first, part.last, text=clip(part.text, max(share, 8))) for part, share in shares]
    return clip(joined(parts), tokens)
