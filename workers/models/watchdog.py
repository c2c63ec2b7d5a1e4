"""Whether a prompt should have been read from the cache and, if it was not, which part of it changed.

Each call leaves a trace in Postgres, so the next can compare itself with it in any process.
"""

import struct
from dataclasses import dataclass
from datetime import datetime
from typing import ClassVar, Self
from zlib import crc32

from pydantic import ConfigDict, TypeAdapter, ValidationError

from gateway.domain.prompt import AssistantMessage, Prompt, PromptMessage, UserMessage
from gateway.domain.session import Session
from workers.models.protocol import CacheLifetime, Usage

_SMALLEST_CACHED = 4096
"""The highest minimum that any provider has. A shorter prefix may go uncached without a word."""

_MARK = 2
"""Bytes of checksum for each message. One change in 65,536 goes unseen, which a diagnosis can afford."""


@dataclass(frozen=True, slots=True)
class Outline:
    """A prompt as checksums."""

    __pydantic_config__: ClassVar[ConfigDict] = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")

    model: str
    cut_id: int
    turn: int
    tools: int
    system: int
    messages: bytes
    settled: int
    settled_share: float
    """Roughly how much of the prompt will outlast its turn."""

    @classmethod
    def of(cls, prompt: Prompt, model: str, session: Session) -> Self:
        tools = _encoded("\0".join(tool.name + tool.description + tool.parameters for tool in prompt.tools))
        system = _encoded(prompt.system)
        messages = [_encoded(_content(message)) for message in prompt.messages]
        whole = len(tools) + len(system) + sum(map(len, messages))
        return cls(
            model=model,
            cut_id=session.cut_id,
            turn=session.turn.seq if session.turn else 0,
            tools=crc32(tools),
            system=crc32(system),
            messages=struct.pack(f">{len(messages)}H", *(crc32(message) & 0xFFFF for message in messages)),
            settled=prompt.settled,
            settled_share=1 - sum(map(len, messages[prompt.settled :])) / max(whole, 1),
        )


def _encoded(text: str) -> bytes:
    return text.encode(errors="surrogatepass")


def _content(message: PromptMessage) -> str:
    if isinstance(message, UserMessage):
        return f"{message.text}{message.images}" if message.images else message.text
    if isinstance(message, AssistantMessage):
        if not message.calls and not message.native:
            return message.text
        calls = "".join(call.id + call.name + call.arguments for call in message.calls)
        return message.text + calls + (message.standing + message.native.blocks if message.native else "")
    return message.call_id + message.text


@dataclass(frozen=True, slots=True)
class Trace:
    """What the last answered call under a cache key left behind."""

    outline: Outline
    at: datetime
    lifetime: CacheLifetime
    lasts: float
    """Seconds for which its prompt was to stay cached."""
    size: int
    uncompacted: int
    """What `size` would have been with no compaction."""
    caches: bool
    """This model has been seen to cache for this key."""
    lead: float
    """See `lifetime`."""

    def pause(self, now: datetime) -> float:
        return (now - self.at).total_seconds()

    def warm(self, model: str, now: datetime) -> bool:
        return self.caches and self.outline.model == model and self.pause(now) < self.lasts

    def dump(self) -> bytes:
        return _TRACE.dump_json(self)


_TRACE = TypeAdapter(Trace)


def load(stored: bytes | None) -> Trace | None:
    try:
        return _TRACE.validate_json(stored) if stored else None
    except ValidationError:  # Another version of Pith wrote it.
        return None


@dataclass(frozen=True, slots=True)
class Comparison:
    reusable: int = 0
    """Tokens that the last prompt and this one were meant to have in common."""
    changed: str = ""
    """The first part that changed though it should not have."""


def compare(last: Trace | None, prompt: Prompt, outline: Outline) -> Comparison:
    if last is None or (last.outline.model, last.outline.cut_id) != (outline.model, outline.cut_id):
        return Comparison()
    before = last.outline
    if before.tools != outline.tools:
        return Comparison(last.size, "tools")
    if before.system != outline.system:
        return Comparison(last.size, "system")
    if outline.messages.startswith(before.messages):
        return Comparison(last.size)
    pairs = enumerate(zip(before.messages, outline.messages, strict=False))
    index = next((at for at, (old, new) in pairs if old != new), len(outline.messages)) // _MARK
    if index >= before.settled and before.turn != outline.turn:
        return Comparison(int(last.size * before.settled_share))
    kind = "removed"
    if index < len(prompt.messages):
        kind = type(prompt.messages[index]).__name__.removesuffix("Message").lower()
    return Comparison(last.size, f"message {index + 1} of {len(before.messages) // _MARK} ({kind})")


def miss(comparison: Comparison, usage: Usage) -> str:
    """Why a warm cache served less than it should have. Empty if all is well."""
    if comparison.changed:
        return f"{comparison.changed} changed"
    if comparison.reusable >= _SMALLEST_CACHED and usage.cache_read < comparison.reusable / 2:
        return "nothing changed, and the provider missed"
    return ""
