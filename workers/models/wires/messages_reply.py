"""An Anthropic Messages reply, put together from its events."""

from collections import defaultdict
from collections.abc import Callable
from typing import Literal

from pydantic import AliasPath, BaseModel, Field, JsonValue
from pydantic_core import from_json, to_json

from gateway.domain.prompt import Native, ToolCall
from workers.models.protocol import Completion, Overflow, Transient, Usage
from workers.models.wires.connection import Reported
from workers.models.wires.history import NO_THINKING


class _Usage(BaseModel):
    type: str = ""
    input_tokens: int | None = None
    cache_read_input_tokens: int | None = None
    cache_creation_input_tokens: int | None = None
    written_long: int | None = Field(
        default=None, validation_alias=AliasPath("cache_creation", "ephemeral_1h_input_tokens")
    )
    output_tokens: int | None = None
    iterations: "list[_Usage] | None" = None


class _Delta(BaseModel):
    type: str = ""
    text: str = ""
    thinking: str = ""
    partial_json: str = ""
    signature: str | None = None
    content: str | None = None
    encrypted_content: str | None = None
    stop_reason: str | None = None


class _Event(BaseModel):
    type: str
    index: int = 0
    delta: _Delta | None = None
    content_block: dict[str, JsonValue] | None = None
    usage: _Usage | None = None
    first_usage: _Usage | None = Field(default=None, validation_alias=AliasPath("message", "usage"))


class MessagesReader:
    def __init__(self, origin: str, on_text: Callable[[str], None]) -> None:
        self._origin = origin
        self._on_text = on_text
        self._text: list[str] = []
        self._blocks: dict[int, dict[str, JsonValue]] = {}
        self._pieces: defaultdict[int, list[str]] = defaultdict(list)
        self._counted: _Usage | None = None
        self._reason = ""
        self.whole = False

    @property
    def usage(self) -> Usage | None:
        if self._counted is None:
            return None
        # A compaction's tokens are billed, but are left out of the totals.
        parts = [self._counted, *(part for part in self._counted.iterations or () if part.type == "compaction")]
        read = sum(part.cache_read_input_tokens or 0 for part in parts)
        written = sum(part.cache_creation_input_tokens or 0 for part in parts)
        return Usage(
            input=sum(part.input_tokens or 0 for part in parts) + read + written,
            cache_read=read,
            cache_write=written,
            cache_write_long=sum(part.written_long or 0 for part in parts),
            output=sum(part.output_tokens or 0 for part in parts),
        )

    def read(self, event: str) -> None:
        parsed = _Event.model_validate_json(event)
        match parsed.type:
            case "content_block_delta" if parsed.delta and parsed.index in self._blocks:
                self._add(parsed.index, parsed.delta)
            case "content_block_start" if parsed.content_block:
                self._blocks[parsed.index] = parsed.content_block
            case "message_start":
                self._counted = parsed.first_usage
            case "message_delta":
                if parsed.usage:  # Running totals, of which only the output must be there.
                    stated = {name: value for name, value in parsed.usage if value is not None}
                    self._counted = (self._counted or _Usage()).model_copy(update=stated)
                if parsed.delta and parsed.delta.stop_reason:
                    self._reason, self.whole = parsed.delta.stop_reason, True
            case "error":
                raise Reported(event)

    def completion(self) -> Completion:
        if self._reason in ("pause_turn", "schema_enforcement_failed"):
            raise Transient("The model stopped before its reply was usable.")
        stop: Literal["done", "length", "refusal"] = "refusal" if self._reason == "refusal" else "done"
        if self._reason in ("max_tokens", "model_context_window_exceeded"):
            stop = "length"
        text, calls, kept, replayed = "".join(self._text), [], [], False
        for index, block in self._blocks.items():
            written = "".join(self._pieces[index])
            match block.get("type"):
                case "text" if not written.strip():
                    continue  # Claude writes blank blocks, but does not take them back.
                case "text":
                    block["text"] = written
                case "thinking":
                    block["thinking"], replayed = written, True
                case "redacted_thinking":
                    replayed = True
                case "compaction":
                    text, replayed = str(block.get("content") or ""), True
                case "tool_use":
                    arguments = written or ("" if stop == "length" else "{}")
                    calls.append(ToolCall(str(block.get("id") or ""), str(block.get("name") or ""), arguments))
                    block["input"] = _parsed(arguments)
            kept.append(block)
        if self._reason == "model_context_window_exceeded" and not text and not calls:
            raise Overflow
        unsigned = any(block.get("type") == "thinking" and not block.get("signature") for block in kept)
        native = None if unsigned else Native(self._origin, to_json(kept).decode() if replayed else NO_THINKING)
        return Completion(text, tuple(calls), native, stop, self.usage)

    def _add(self, index: int, delta: _Delta) -> None:
        if text := delta.text:
            if self._text and index not in self._pieces:
                text = "\n\n" + text
            self._text.append(text)
            self._on_text(text)
        if piece := delta.text or delta.thinking or delta.partial_json:
            self._pieces[index].append(piece)
        elif delta.type in ("signature_delta", "compaction_delta"):
            self._blocks[index] |= delta.model_dump(exclude_unset=True, exclude={"type"})


def _parsed(arguments: str) -> JsonValue:
    try:
        value: JsonValue = from_json(arguments)
    except ValueError:
        return {}
    return value
