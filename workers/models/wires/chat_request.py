"""A request in the Chat Completions format, in the dialect of each provider."""

from dataclasses import dataclass

from pydantic import BaseModel, JsonValue

from gateway.domain.prompt import AssistantMessage, UserMessage
from workers.models.protocol import Request
from workers.models.wires import history
from workers.models.wires.breakpoints import breakpoints, cache_control
from workers.models.wires.connection import Json
from workers.models.wires.endpoint import Endpoint
from workers.models.wires.history import BoundThinking, CallIds

FOREIGN_SIGNATURE = {"google": {"thought_signature": "skip_thought_signature_validator"}}


class Reasoning(BaseModel):
    """All that one server or another wants back with a reply."""

    reasoning_content: str = ""
    reasoning_details: list[dict[str, JsonValue]] = []
    extra_content: dict[int, JsonValue] = {}
    """Gemini's signatures, by the position of their call."""


@dataclass(frozen=True, slots=True)
class Quirks:
    """What a server has turned out not to take."""

    no_max_tokens: bool = False
    no_stream_options: bool = False
    no_repeated_roles: bool = False
    no_bound_thinking: bool = False


def is_claude(endpoint: Endpoint) -> bool:
    return endpoint.provider == "openrouter" and "anthropic/" in endpoint.model


def chat_body(endpoint: Endpoint, request: Request, quirks: Quirks) -> Json:
    body: Json = {"model": endpoint.model, "stream": True}
    body["max_completion_tokens" if quirks.no_max_tokens else "max_tokens"] = request.max_tokens
    if not quirks.no_stream_options:
        body["stream_options"] = {"include_usage": True}
    if endpoint.effort and endpoint.provider == "openrouter":
        body["reasoning"] = {"effort": endpoint.effort}
    elif endpoint.effort == "none" and endpoint.provider == "deepseek":
        body["thinking"] = {"type": "disabled"}
    elif endpoint.effort:
        body["reasoning_effort"] = endpoint.effort
    if request.cache_key and endpoint.address().startswith("https://api.openai.com/"):
        body["prompt_cache_key"] = history.digest(request.cache_key)
    if request.prompt.tools:
        body["tools"] = [
            {
                "type": "function",
                "function": {"name": t.name, "description": t.description, "parameters": history.schema(t.parameters)},
            }
            for t in request.prompt.tools
        ]
    messages = _messages(endpoint, request, quirks)
    body["messages"] = _alternating(messages) if quirks.no_repeated_roles else messages
    return body


def _messages(endpoint: Endpoint, request: Request, quirks: Quirks) -> list[Json]:
    prompt, origin, claude = request.prompt, endpoint.origin, is_claude(endpoint)
    ids = CallIds(history.SHORT_ID if endpoint.provider == "openai-compatible" else history.PLAIN_ID)
    marks = breakpoints(request, looks_back=True) if claude else {}
    bound = (
        BoundThinking.of(prompt.messages, origin, strip=quirks.no_bound_thinking) if claude else BoundThinking(0, None)
    )
    # DeepSeek wants the thinking of every earlier reply, but only in a request that has tools.
    keeps_all = endpoint.provider == "deepseek" and bool(prompt.tools)
    gemini = endpoint.provider == "gemini"
    last_said = next((i for i in reversed(range(len(prompt.messages))) if type(prompt.messages[i]) is UserMessage), 0)

    sent: list[Json] = []
    if prompt.system:
        mark = request.cache_lifetime == "1h" if request.cache_key else None
        sent.append({"role": "system", "content": [_part(prompt.system, mark)] if claude else prompt.system})
    for index, message in enumerate(prompt.messages):
        if isinstance(message, AssistantMessage):
            if not message.calls and not message.text.strip():
                continue
            running = message.standing != "finished" or index > last_said
            reply: Json = {"role": "assistant", "content": message.text or None}
            if message.calls or keeps_all or running:
                wanted = keeps_all or (running and index >= bound.start)
                blocks = history.thinking(message, origin) if wanted else None
                _add_calls_and_reasoning(reply, message, blocks, ids, signed=gemini and running)
                if keeps_all:
                    reply.setdefault("reasoning_content", " ")
            sent.append(reply)
            continue
        content: object = [_part(message.text, marks.get(index))] if claude else message.text or history.BLANK
        if not isinstance(message, UserMessage):
            sent.append({"role": "tool", "tool_call_id": ids.of_result(message), "content": content})
        elif message.images and (pictures := _pictures(message, request)):
            sent.append({"role": "user", "content": [*pictures, _part(message.text, marks.get(index))]})
        else:
            sent.append({"role": "user", "content": content})
        if index == bound.resume_after:
            sent.append({"role": "user", "content": [_part(history.RESUME, None)]})
    return sent


def _add_calls_and_reasoning(
    reply: Json, message: AssistantMessage, blocks: str | None, ids: CallIds, *, signed: bool
) -> None:
    calls: list[Json] = [
        {
            "id": ids.of_call(call),
            "type": "function",
            "function": {"name": history.tool_name(call.name), "arguments": call.arguments},
        }
        for call in message.calls
    ]
    if calls:
        reply["tool_calls"] = calls
        if signed:
            calls[0]["extra_content"] = FOREIGN_SIGNATURE
    if blocks:
        reasoning = Reasoning.model_validate_json(blocks)
        reply.update(reasoning.model_dump(exclude_defaults=True, exclude={"extra_content"}))
        for position, call in enumerate(calls):
            if position in reasoning.extra_content:
                call["extra_content"] = reasoning.extra_content[position]


def _part(text: str, long: bool | None) -> Json:
    part: Json = {"type": "text", "text": history.filled(text)}
    if long is not None:
        part["cache_control"] = cache_control(long)
    return part


def _pictures(message: UserMessage, request: Request) -> list[Json]:
    return [
        {"type": "image_url", "image_url": {"url": f"data:{media_type};base64,{data}"}}
        for media_type, data in history.images(message, request)
    ]


def _alternating(messages: list[Json]) -> list[Json]:
    """Join each run of plain messages of one role, for the chat templates that demand turn and turn about."""
    joined: list[Json] = []
    runs: list[list[Json]] = []
    for message in messages:
        plain = len(message) == 2
        if plain and joined and joined[-1]["role"] == message["role"] and len(joined[-1]) == 2:
            runs[-1].append(message)
        else:
            joined.append(message)
            runs.append([message])
    for first, run in zip(joined, runs, strict=True):
        contents = [message["content"] for message in run]
        if len(run) > 1 and any(isinstance(content, list) for content in contents):
            first["content"] = [p for c in contents for p in (c if isinstance(c, list) else [_part(str(c), None)])]
        elif len(run) > 1:
            first["content"] = "\n\n".join(map(str, contents))
    return joined
