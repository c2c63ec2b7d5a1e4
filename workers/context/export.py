"""A transcript as Markdown or JSON lines, with credentials taken out."""

import json
from collections.abc import Iterator, Sequence

from gateway.domain.entry import Entry
from workers.context.forms import SKILL_PRUNED
from workers.context.redact import redact


def _text(entry: Entry) -> str:
    return SKILL_PRUNED if entry.skill else redact(entry.text)


def as_jsonl(entries: Sequence[Entry]) -> Iterator[str]:
    for entry in entries:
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
        yield (
            json.dumps(always | {name: value for name, value in where_set.items() if value}, ensure_ascii=False) + "\n"
        )


def as_markdown(entries: Sequence[Entry]) -> Iterator[str]:
    for entry in entries:
        who = {"user": entry.author, "assistant": "Pith", "tool": f"Result of {entry.author}"}[entry.role]
        yield f"### #{entry.seq} `{who.replace('`', '')}`, {entry.at:%Y-%m-%d %H:%M} UTC\n\n"
        calls = [f"{call.name}({redact(call.arguments)})" for call in entry.calls]
        # Indented as code, so that no message can pass for a heading or load an image.
        lines = "\n".join(filter(None, [_text(entry), *calls])).splitlines()
        yield "".join(f"    {line}\n" for line in lines) + "\n"
