"""A Chat Completions reply, put together from the chunks of servers that each leave something out."""

from dataclasses import dataclass, field
from decimal import Decimal
from typing import Literal

from pydantic import AliasChoices, BaseModel, Field, JsonValue
from pydantic_core import from_json, to_json

from gateway.domain.prompt import Native, ToolCall
from workers.models.protocol import Completion, Usage
from workers.models.wires.chat_request import Reasoning
from workers.models.wires.connection import Reported
from workers.models.wires.history import NO_THINKING
from workers.models.wires.think_tags import ThinkFilter


class _Function(BaseModel):
    name: str | None = None
    arguments: str | dict[str, JsonValue] | None = None


class _CallPiece(BaseModel):
    index: int | None = None
    id: str | None = None
    function: _Function | None = None
    extra_content: JsonValue = None


class _Part(BaseModel):
    text: str = ""


class _Delta(BaseModel):
    content: str | list[_Part] | None = None
    refusal: str | None = None
    reasoning_content: str | None = None
    reasoning_details: list[dict[str, JsonValue]] | None = None
    tool_calls: list[_CallPiece] | None = None


class _Choice(BaseModel):
    delta: _Delta | None = Field(default=None, validation_alias=AliasChoices("delta", "message"))
    finish_reason: str | None = None
    error: JsonValue = None


class _PromptDetails(BaseModel):
    cached_tokens: int | None = None
    cache_write_tokens: int | None = None


class _Usage(BaseModel):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    total_tokens: int | None = None
    prompt_tokens_details: _PromptDetails | None = None
    prompt_cache_hit_tokens: int | None = None
    cost: JsonValue = None


class _Chunk(BaseModel):
    choices: list[_Choice] | None = None
    usage: _Usage | None = None
    error: JsonValue = None
    system_fingerprint: str | None = None


@dataclass(slots=True)
class _Call:
    index: int | None
    id: str = ""
    name: str = ""
    arguments: list[str] = field(default_factory=list)


class ChatReader:
    def __init__(self, origin: str, text: ThinkFilter, *, claude: bool, long_writes: bool) -> None:
        self._origin = origin
        self._text = text
        self._claude = claude
        self._long_writes = claude and long_writes
        self._calls: list[_Call] = []
        self._thought: list[str] = []
        self._details: list[dict[str, JsonValue]] = []
        self._signatures: dict[int, JsonValue] = {}
        self._stop: Literal["done", "length", "refusal"] = "done"
        self.whole = False
        self.usage: Usage | None = None
        self.from_ollama = False

    def read(self, event: str) -> None:
        if event.startswith("[") and '"error"' in event:
            raise Reported(event)
        chunk = _Chunk.model_validate_json(event)
        if chunk.usage and chunk.usage.prompt_tokens:  # Some servers send zeros for "unknown".
            self._count(chunk.usage)
        if chunk.error:
            raise Reported(event)
        if not chunk.choices:
            return
        choice = chunk.choices[0]
        if choice.error or choice.finish_reason in ("error", "abort", "insufficient_system_resource"):
            raise Reported(to_json({"error": choice.error}).decode())
        if choice.delta:
            self._add(choice.delta)
        if reason := choice.finish_reason:
            self.whole = True
            self.from_ollama = chunk.system_fingerprint == "fp_ollama"
            if reason in ("length", "model_length"):
                self._stop = "length"
            elif reason.startswith("content_filter"):
                self._stop = "refusal"

    def completion(self) -> Completion:
        cut_short = self._stop == "length"
        calls = tuple(
            ToolCall(call.id, call.name, "".join(call.arguments) or ("" if cut_short else "{}")) for call in self._calls
        )
        reasoning = Reasoning(
            reasoning_content="".join(self._thought), reasoning_details=self._details, extra_content=self._signatures
        ).model_dump_json(exclude_defaults=True)
        blocks = reasoning if reasoning != "{}" else NO_THINKING if self._claude else None
        native = Native(self._origin, blocks) if blocks else None
        return Completion(self._text.finish(cut_short=cut_short), calls, native, self._stop, self.usage)

    def _add(self, delta: _Delta) -> None:
        if content := delta.content:
            self._text.add(content if isinstance(content, str) else "".join(part.text for part in content))
        if delta.refusal:
            self._stop = "refusal"
            self._text.add(delta.refusal)
        if delta.reasoning_content:
            self._thought.append(delta.reasoning_content)
        for detail in delta.reasoning_details or ():
            self._add_detail(detail)
        for piece in delta.tool_calls or ():
            self._add_call(piece)

    def _add_detail(self, piece: dict[str, JsonValue]) -> None:
        """OpenRouter streams a block of thinking in pieces, its signature last, and wants it back whole."""
        last = self._details[-1] if self._details else {}
        same_block = all(last.get(key) == piece.get(key) for key in ("type", "index")) and not last.get("signature")
        if not last or not same_block or "data" in piece:
            self._details.append(piece)
            return
        for key, value in piece.items():
            if value:
                last[key] = f"{last.get(key) or ''}{value}" if key in ("text", "summary") else value

    def _add_call(self, piece: _CallPiece) -> None:
        function = piece.function or _Function()
        call = next((call for call in reversed(self._calls) if piece.index in (None, call.index)), None)
        if call is None or _begins_another(call, piece, function):
            self._calls.append(call := _Call(piece.index))
        call.id = call.id or piece.id or ""
        call.name = call.name or function.name or ""
        if arguments := function.arguments:
            call.arguments.append(arguments if isinstance(arguments, str) else to_json(arguments).decode())
        if piece.extra_content:
            self._signatures[next(i for i, other in enumerate(self._calls) if other is call)] = piece.extra_content

    def _count(self, usage: _Usage) -> None:
        prompt, details = usage.prompt_tokens or 0, usage.prompt_tokens_details or _PromptDetails()
        written = details.cache_write_tokens or 0
        self.usage = Usage(
            input=prompt,
            cache_read=details.cached_tokens or usage.prompt_cache_hit_tokens or 0,
            cache_write=written,
            cache_write_long=written if self._long_writes else 0,
            # Gemini counts thinking in the total only.
            output=max(usage.completion_tokens or 0, (usage.total_tokens or 0) - prompt),
            cost=Decimal(str(usage.cost)) if type(usage.cost) in (int, float) else None,
        )


def _begins_another(call: _Call, piece: _CallPiece, function: _Function) -> bool:
    """Gemini and Ollama give every call the same index or none, and others repeat the name in every piece."""
    if not (function.name and call.name):
        return False
    if piece.id and call.id and piece.id != call.id:
        return True
    if function.name != call.name:
        return True
    if not call.arguments or not call.arguments[-1].rstrip().endswith("}"):
        return False
    try:
        from_json("".join(call.arguments))
    except ValueError:
        return False
    return piece.index is None or bool(function.arguments)
