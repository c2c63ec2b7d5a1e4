"""A transcript as Markdown or JSON lines, with credentials taken out."""

import json
import re
from collections.abc import Iterator, Sequence

from gateway.domain.entry import Entry
from workers.context.forms import SKILL_PRUNED
from workers.context.redact import redact

NEW_IN_JSONL = '{"event": "new"}\n'
NEW_IN_MARKDOWN = "## A new conversation\n\n"
"""These stand where /new was sent, in an export that reaches back before it."""

# JSON may carry these bare, but a terminal obeys them, or a reader takes them for the end of a line.
_UNRULY = re.compile("[\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def _text(entry: Entry) -> str:
    return SKILL_PRUNED if entry.skill else redact(entry.text)


def as_record(entry: Entry) -> dict[str, object]:
    calls = [{"id": call.id, "name": call.name, "arguments": redact(call.arguments)} for call in entry.calls]
    always = {"seq": entry.seq, "at": entry.at.isoformat(), "role": entry.role, "text": _text(entry)}
    where_set = {
        "turn": entry.turn,
        "author": entry.author,
        "author_id": entry.author_id,
        "calls": calls,
        "call_id": entry.call_id,
        "failed": entry.failed,
    }
    return always | {name: value for name, value in where_set.items() if value}


def as_jsonl(entries: Sequence[Entry]) -> Iterator[str]:
    for entry in entries:
        line = json.dumps(as_record(entry), ensure_ascii=False)
        yield _UNRULY.sub(lambda found: f"\\u{ord(found[0]):04x}", line) + "\n"


def speaker_of(entry: Entry) -> str:
    return {"user": entry.author, "assistant": "Pith", "tool": f"Result of {entry.author}"}[entry.role]


def words_of(entry: Entry) -> str:
    calls = [f"{call.name}({redact(call.arguments)})" for call in entry.calls]
    return "\n".join(filter(None, [_text(entry), *calls]))


def as_markdown(entries: Sequence[Entry]) -> Iterator[str]:
    for entry in entries:
        yield f"### #{entry.seq} `{speaker_of(entry).replace('`', '')}`, {entry.at:%Y-%m-%d %H:%M} UTC\n\n"
        # Indented as code, so that no message can pass for a heading or load an image.
        yield "".join(f"    {line}\n" for line in words_of(entry).splitlines()) + "\n"
