"""The Anthropic Messages wire."""

import re
from collections.abc import Callable

from pydantic import BaseModel
from pydantic_core import from_json

from gateway.domain.prompt import AssistantMessage, ToolCall, ToolMessage, UserMessage
from workers.models.protocol import Completion, Description, ModelError, Request
from workers.models.wires import history
from workers.models.wires.breakpoints import breakpoints, cache_control
from workers.models.wires.connection import Connection, Json, encode
from workers.models.wires.endpoint import Endpoint
from workers.models.wires.errors import Refused
from workers.models.wires.history import BoundThinking, CallIds
from workers.models.wires.messages_reply import MessagesReader

COMPACTION_BETA = {"anthropic-beta": "compact-2026-09-04"}
THINKS_ON_A_BUDGET = re.compile(r"claude-(3|\w+-4(-[015])?(-\d{8})?$)")
"""Models before 4.6, which take a number of tokens in place of an effort."""
BUDGETS = {"low": 1024, "medium": 2048}
LARGEST_BUDGET = 4096


class _Model(BaseModel):
    max_input_tokens: int | None = None
    max_tokens: int | None = None


class Messages:
    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint = endpoint
        self._origin = endpoint.origin
        self._connection = Connection(endpoint)

    async def complete(self, request: Request, on_text: Callable[[str], None]) -> Completion:
        try:
            completion = await self._send(request, on_text, strip=False)
        except Refused as refusal:
            if not history.unbound(refusal.said):
                raise
            # Something changed under the running turn, such as an erased image. It can go on without its thinking.
            completion = await self._send(request, on_text, strip=True)
        if request.compact and not completion.text:
            error = ModelError(f"The model {self._endpoint.model} returned no summary of the conversation.")
            error.usage = completion.usage
            raise error
        return completion

    async def describe(self) -> Description:
        model = await self._connection.ask(f"{self._connection.address}/models/{self._endpoint.model}", _Model)
        return Description(model.max_input_tokens or None, model.max_tokens or None) if model else Description()

    async def close(self) -> None:
        await self._connection.close()

    async def _send(self, request: Request, on_text: Callable[[str], None], *, strip: bool) -> Completion:
        checkpoint = request.prompt.checkpoint
        summary = checkpoint.blocks if checkpoint and checkpoint.origin == self._origin else None
        body, reader = self._body(request, summary, strip=strip), MessagesReader(self._origin, on_text)
        headers = COMPACTION_BETA if summary or request.compact else {}
        return await self._connection.stream("/messages", body, reader, headers)

    def _body(self, request: Request, summary: str | None, *, strip: bool) -> bytes:
        prompt = request.prompt
        messages = self._messages(request, BoundThinking.of(prompt.messages, self._origin, strip=strip))
        body: Json = {"model": self._endpoint.model, "stream": True, "max_tokens": request.max_tokens}
        body |= self._thinking(request.max_tokens)
        if prompt.tools:
            body["tools"] = [
                {"name": tool.name, "description": tool.description, "input_schema": history.schema(tool.parameters)}
                for tool in prompt.tools
            ]
        if prompt.system.strip():
            system = _text(prompt.system)
            if request.cache_key:
                system["cache_control"] = cache_control(request.cache_lifetime == "1h")
            body["system"] = [system]
        if request.compact:
            body["compaction"] = {"type": "summarize"}
        if summary:
            messages.insert(0, {"role": "assistant", "content": from_json(summary)})
        body["messages"] = messages
        return encode(body)

    def _thinking(self, max_tokens: int) -> Json:
        effort = self._endpoint.effort
        if effort is None:
            return {}
        least = effort in ("none", "minimal")
        if THINKS_ON_A_BUDGET.search(self._endpoint.model):
            budget = BUDGETS.get(effort, LARGEST_BUDGET)
            return {} if least or budget >= max_tokens else {"thinking": {"type": "enabled", "budget_tokens": budget}}
        if least:  # The newest models refuse to turn thinking off.
            return {"output_config": {"effort": "low"}}
        return {"thinking": {"type": "adaptive"}, "output_config": {"effort": effort}}

    def _messages(self, request: Request, bound: BoundThinking) -> list[Json]:
        marks = breakpoints(request, looks_back=True)
        ids = CallIds()
        sent: list[Json] = []
        heard: list[Json] | None = None  # All that comes between two replies is one user message.
        for index, message in enumerate(request.prompt.messages):
            if isinstance(message, AssistantMessage):
                blocks = history.thinking(message, self._origin) if index >= bound.start else None
                if content := _reply(message, blocks, ids):
                    sent.append({"role": "assistant", "content": content})
                    heard = None
                continue
            if heard is None:
                heard = []
                sent.append({"role": "user", "content": heard})
            if isinstance(message, UserMessage):
                if message.images:
                    heard += (
                        {"type": "image", "source": {"type": "base64", "media_type": media_type, "data": data}}
                        for media_type, data in history.images(message, request)
                    )
                heard.append(_text(message.text))
            else:
                heard.append(_result(message, ids))
            if index in marks:
                heard[-1]["cache_control"] = cache_control(marks[index])
            if index == bound.resume_after:
                heard.append(_text(history.RESUME))
        return sent


def _text(text: str) -> Json:
    return {"type": "text", "text": history.filled(text)}


def _result(message: ToolMessage, ids: CallIds) -> Json:
    block: Json = {
        "type": "tool_result",
        "tool_use_id": ids.of_result(message),
        "content": history.filled(message.text),
    }
    if message.failed:
        block["is_error"] = True
    return block


def _reply(message: AssistantMessage, blocks: str | None, ids: CallIds) -> list[Json]:
    text = message.text
    content: list[Json] = [{"type": "text", "text": text}] if text and not text.isspace() else []
    for call in message.calls:
        name = history.tool_name(call.name)
        content.append({"type": "tool_use", "id": ids.of_call(call), "name": name, "input": _input(call)})
    return from_json(blocks) if blocks else content


def _input(call: ToolCall) -> object:
    try:
        arguments = from_json(call.arguments, allow_inf_nan=False)
    except ValueError:
        return {}
    return arguments if isinstance(arguments, dict) else {}
