"""The OpenAI Responses wire."""

import re
from collections.abc import Callable
from typing import Literal

from pydantic import AliasPath, BaseModel, Field, JsonValue
from pydantic_core import from_json, to_json

from gateway.domain.prompt import AssistantMessage, Native, ToolCall, UserMessage
from workers.models.protocol import Completion, Description, Request, Usage
from workers.models.wires import history
from workers.models.wires.breakpoints import breakpoints
from workers.models.wires.connection import Connection, Json, Reported, encode
from workers.models.wires.endpoint import Endpoint
from workers.models.wires.history import CallIds

FIRST_WITH_PHASES = (5, 4)
FIRST_WITH_BREAKPOINTS = (5, 6)
LEAST_OUTPUT = 16


class _Model(BaseModel):
    id: str


class Responses:
    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint = endpoint
        self._origin = endpoint.origin
        self._connection = Connection(endpoint)
        found = re.search(r"gpt-(\d)(?:\.(\d+))?(?!\d)", endpoint.model)
        self._version = (int(found[1]), int(found[2] or 0)) if found else (0, 0)

    async def complete(self, request: Request, on_text: Callable[[str], None]) -> Completion:
        history.refuse_compaction(request)
        return await self._connection.stream("/responses", self._body(request), _Reader(self._origin, on_text))

    async def describe(self) -> Description:
        """OpenAI states no limits, so this only tries the key."""
        await self._connection.ask(f"{self._connection.address}/models/{self._endpoint.model}", _Model)
        return Description()

    async def close(self) -> None:
        await self._connection.close()

    def _body(self, request: Request) -> bytes:
        body: Json = {
            "model": self._endpoint.model,
            "stream": True,
            "store": False,
            "max_output_tokens": max(request.max_tokens, LEAST_OUTPUT),
            "input": self._input(request),
        }
        if self._endpoint.effort:
            body["reasoning"] = {"effort": self._endpoint.effort}
        if request.cache_key:
            body["prompt_cache_key"] = history.digest(request.cache_key)
        if self._version >= FIRST_WITH_BREAKPOINTS:
            body["prompt_cache_options"] = {"mode": "explicit"}  # With no breakpoint, nothing is written or paid for.
        if request.prompt.tools:
            # Unless told otherwise, OpenAI makes a schema strict, and with it every optional argument required.
            body["tools"] = [
                {
                    "type": "function",
                    "name": tool.name,
                    "description": tool.description,
                    "parameters": history.schema(tool.parameters),
                    "strict": False,
                }
                for tool in request.prompt.tools
            ]
        return encode(body)

    def _input(self, request: Request) -> list[Json]:
        marked = self._version >= FIRST_WITH_BREAKPOINTS and bool(request.cache_key)
        marks = breakpoints(request, looks_back=False) if marked else {}
        ids = CallIds()
        items: list[Json] = []
        if request.prompt.system:
            system = _part(request.prompt.system, request.cache_lifetime == "1h" if marked else None)
            items.append({"role": "developer", "content": [system]})
        for index, message in enumerate(request.prompt.messages):
            if isinstance(message, AssistantMessage):
                items += self._reply(message, ids)
                continue
            parts = [_part(message.text, marks.get(index))]
            if not isinstance(message, UserMessage):
                items.append({"type": "function_call_output", "call_id": ids.of_result(message), "output": parts})
                continue
            if message.images:
                parts[:0] = (
                    {"type": "input_image", "image_url": f"data:{media_type};base64,{data}", "detail": "auto"}
                    for media_type, data in history.images(message, request)
                )
            items.append({"role": "user", "content": parts})
        return items

    def _reply(self, message: AssistantMessage, ids: CallIds) -> list[Json]:
        call_ids = [ids.of_call(call) for call in message.calls]
        blocks = history.thinking(message, self._origin) if message.standing != "finished" else None
        if blocks and call_ids == [call.id for call in message.calls]:
            verbatim: list[Json] = from_json(blocks)
            return verbatim
        # These carry no item id: one with an id is refused without the reasoning that led to it.
        items: list[Json] = []
        if message.text.strip():
            items.append({"role": "assistant", "content": message.text})
            if self._version >= FIRST_WITH_PHASES:
                items[0]["phase"] = "commentary" if message.calls else "final_answer"
        for call, call_id in zip(message.calls, call_ids, strict=True):
            name = history.tool_name(call.name)
            items.append({"type": "function_call", "call_id": call_id, "name": name, "arguments": call.arguments})
        return items


def _part(text: str, long: bool | None) -> Json:
    part: Json = {"type": "input_text", "text": text}
    if long is not None:
        part["prompt_cache_breakpoint"] = {"mode": "explicit", "ttl": "12h" if long else "30m"}
    return part


class _Usage(BaseModel):
    input_tokens: int
    output_tokens: int
    read: int | None = Field(default=None, validation_alias=AliasPath("input_tokens_details", "cached_tokens"))
    written: int | None = Field(default=None, validation_alias=AliasPath("input_tokens_details", "cache_write_tokens"))
    written_long: int | None = Field(
        default=None, validation_alias=AliasPath("input_tokens_details", "cache_write_tokens_details", "ttl_12h_tokens")
    )


class _Response(BaseModel):
    usage: _Usage | None = None
    error: JsonValue = None
    reason: str | None = Field(default=None, validation_alias=AliasPath("incomplete_details", "reason"))


class _Event(BaseModel):
    type: str = ""
    delta: JsonValue = None
    output_index: int = 0
    item: dict[str, JsonValue] | None = None
    response: _Response | None = None
    error: JsonValue = None


class _Reader:
    def __init__(self, origin: str, on_text: Callable[[str], None]) -> None:
        self._origin = origin
        self._on_text = on_text
        self._text: list[str] = []
        self._speaking = 0
        self._items: dict[int, dict[str, JsonValue]] = {}
        self._stop: Literal["done", "length", "refusal"] = "done"
        self.whole = False
        self.usage: Usage | None = None

    def read(self, event: str) -> None:
        parsed = _Event.model_validate_json(event)
        match parsed.type:
            case "response.output_text.delta":
                self._say(str(parsed.delta), parsed.output_index)
            case "response.refusal.delta":
                self._stop = "refusal"
                self._say(str(parsed.delta), parsed.output_index)
            # A call cut off at the output limit may never be done.
            case "response.output_item.added" | "response.output_item.done" if parsed.item:
                self._items[parsed.output_index] = parsed.item
            case "response.completed" | "response.incomplete" | "response.failed" if parsed.response:
                self._end(parsed.type, parsed.response)
            case _ if parsed.type == "error" or parsed.error:
                raise Reported(event)

    def completion(self) -> Completion:
        items = list(self._items.values())
        calls = tuple(
            ToolCall(str(item.get("call_id") or ""), str(item.get("name") or ""), str(item.get("arguments") or ""))
            for item in items
            if item.get("type") == "function_call"
        )
        # Reasoning can be sent back only with its content, and with the item that followed it.
        while items and items[-1].get("type") == "reasoning":
            items.pop()
        reasoning = [item.get("encrypted_content") for item in items if item.get("type") == "reasoning"]
        native = Native(self._origin, to_json(items).decode()) if reasoning and all(reasoning) else None
        return Completion("".join(self._text), calls, native, self._stop, self.usage)

    def _say(self, piece: str, item: int) -> None:
        if self._text and item != self._speaking:
            piece = "\n\n" + piece
        self._speaking = item
        self._text.append(piece)
        self._on_text(piece)

    def _end(self, kind: str, response: _Response) -> None:
        if used := response.usage:
            self.usage = Usage(
                used.input_tokens, used.read or 0, used.written or 0, used.written_long or 0, used.output_tokens
            )
        if kind == "response.failed":
            raise Reported(to_json({"error": response.error}).decode())
        if kind == "response.incomplete":
            self._stop = "refusal" if response.reason == "content_filter" else "length"
        self.whole = True
