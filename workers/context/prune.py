"""Making bulk small with no model: pages, excerpts and shortened arguments. Each says how to get the rest."""

import json
from dataclasses import replace

from pydantic import JsonValue

from gateway.domain.prompt import ToolCall
from workers.context.anchors import identifiers
from workers.context.redact import redact
from workers.context.tokens import clip, fitting

_PAGE_FOOTER = 40  # tokens
_SCANNED, _MARGIN = 50_000, 10_000
"""Characters at each end of a huge text that its excerpt is made from, and how many more are redacted with them."""
_LONG_ARGUMENTS = 1500  # characters


def page(text: str, seq: int, tokens: int, offset: int = 0) -> str:
    """As much of `text` from `offset` as fits."""
    if fitting(text, tokens, offset) == len(text):
        return text[offset:]
    end = fitting(text, tokens - _PAGE_FOOTER, offset)
    return f"{text[offset:end]}\n[Cut at character {end} of {len(text)}. For more, expand {seq} with offset {end}.]"


def excerpt(text: str, seq: int, tokens: int) -> str:
    """The start, the end and the identifiers between them, in about this many tokens."""
    # Redacted before it is cut, because half of a credential no longer looks like one.
    safe = redact(text) if len(text) <= 2 * _SCANNED else f"{_start_of(text)}\n{_end_of(text)}"
    start = clip(safe, tokens * 2 // 5)
    end = safe[max(len(start), len(safe) - tokens // 3) :]
    found = identifiers(safe[max(0, len(start) - 100) :], tokens * 2 // 5)
    mentions = f"\nIt mentions: {found}" if found else ""
    return f"{start}\n…{end}\n[Excerpt of {len(text)} characters; expand {seq} for all.]{mentions}"


def _start_of(text: str) -> str:
    return redact(text[: _SCANNED + _MARGIN])[:-_MARGIN]


def _end_of(text: str) -> str:
    return redact(text[-_SCANNED - _MARGIN :])[_MARGIN:]


def brief_calls(calls: tuple[ToolCall, ...], seq: int) -> tuple[ToolCall, ...]:
    """The calls with long arguments shortened and still valid JSON, or nothing if none is long."""
    if all(len(call.arguments) <= _LONG_ARGUMENTS for call in calls):
        return ()
    return tuple(_brief_call(call, seq) if len(call.arguments) > _LONG_ARGUMENTS else call for call in calls)


def _brief_call(call: ToolCall, seq: int) -> ToolCall:
    arguments: dict[str, JsonValue] = json.loads(call.arguments)
    kept = {name[:100]: _brief_value(value, seq) for name, value in list(arguments.items())[:10]}
    return replace(call, arguments=json.dumps(kept, ensure_ascii=False))


def _brief_value(value: JsonValue, seq: int) -> JsonValue:
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return value if len(text) <= 200 else f"{redact(text)[:120]}… [shortened; expand {seq}]"
