"""Chat Completions, as OpenAI and six servers that imitate it speak it."""

import json
import math

from tests.simulators.model import claude
from tests.simulators.model.cache import HOUR, MINUTE, Automatic
from tests.simulators.model.request import ModelRequest, Refuse, allow_only, image_of, open_turn, require

CACHES = {
    "generic": Automatic(1024, 128, 5 * MINUTE),
    "openai": Automatic(1024, 128, 5 * MINUTE),
    "openrouter": Automatic(1024, 128, 10 * MINUTE),
    "gemini": Automatic(4096, 1, 5 * MINUTE),
    "deepseek": Automatic(64, 64, 3 * HOUR),
    "vllm": Automatic(16, 16, math.inf),
    "llama.cpp": Automatic(1, 1, math.inf, one_slot=True),
    "ollama": None,  # It has one, and reports nothing of it.
}
PARAMETERS = {
    *("model", "messages", "stream", "stream_options", "tools", "tool_choice", "parallel_tool_calls"),
    *("max_tokens", "max_completion_tokens", "reasoning_effort", "response_format", "user"),
}
SAMPLING = {"temperature", "top_p", "stop", "n", "seed", "frequency_penalty", "presence_penalty"}
OWN_PARAMETERS = {
    "openai": {"prompt_cache_key"},
    "generic": SAMPLING | {"prompt_cache_key"},
    "openrouter": SAMPLING | {"reasoning"},
    "deepseek": SAMPLING | {"thinking"},
}
REPLY_FIELDS = {"role", "content", "tool_calls", "name", "refusal"}
SKIP_SIGNATURE = "skip_thought_signature_validator"


class Chat:
    name = "chat"
    keep_alive = b": PROCESSING\n\n"

    def __init__(self, sim):
        self.sim = sim
        self.flavour = sim.flavour
        self._reasoning = {"openrouter": "reasoning_details"}.get(self.flavour, "reasoning_content")
        self._reply_fields = REPLY_FIELDS | (set() if self.flavour in ("openai", "gemini") else {self._reasoning})
        self._thought = {}  # call id -> the thinking that came with it

    def parse(self, body, headers):
        if self.flavour == "openai" and "max_tokens" in body:
            raise Refuse(
                "Unsupported parameter: 'max_tokens' is not supported with this model. "
                "Use 'max_completion_tokens' instead.",
                code="unsupported_parameter",
            )
        allow_only(body, PARAMETERS | OWN_PARAMETERS.get(self.flavour, SAMPLING), "the request")
        require(body.get("tools") != [], "'tools' is an empty array.")
        tools = [{"description": "", **tool["function"]} for tool in body.get("tools") or ()]
        limit = body.get("max_completion_tokens", body.get("max_tokens"))
        request = ModelRequest(self.name, body["model"], "", tools, [], limit, bool(body.get("stream")))
        make, messages, signatures, unsigned = self.sim.tokenizer.message, request.messages, {}, set()
        lifetimes = []
        for sent in body["messages"]:
            role, text, images, marks = sent["role"], sent.get("content"), (), ()
            if type(text) is list:
                text, images, marks = self._parts(text, role)
            if role == "assistant":
                messages.append(self._reply(sent, text, len(messages), signatures, unsigned))
            elif role in ("system", "developer") and not messages:
                request.system += text
            elif role in ("user", "tool", "system") and type(text) is str:
                messages.append(make(role, text, (), sent["tool_call_id"] if role == "tool" else None, images))
            else:
                raise Refuse(f"Invalid message with the role {role!r}.")
            for mark in marks:
                lifetimes.append(mark)
                request.breakpoints[len(messages)] = mark
        claude.check_breakpoints(lifetimes)
        self._check_thinking(request, body, signatures, unsigned)
        return request

    def _parts(self, parts, role):
        texts, images, marks = [], [], []
        for part in parts:
            if "cache_control" in part:
                require(self.flavour == "openrouter", "Unknown parameter: 'cache_control'.")
                marks.append(claude.lifetime(part["cache_control"]))
            if part["type"] == "text":
                texts.append(part["text"])
                continue
            require(self.flavour != "deepseek", "Failed to deserialize: unknown variant `image_url`, expected `text`")
            require(role == "user", "Only a user's message may hold an image.")
            images.append(image_of(part["image_url"]["url"]))
        return "".join(texts), tuple(images), marks

    def _reply(self, sent, text, index, signatures, unsigned):
        if len(sent) == 2 and text:
            return self.sim.tokenizer.message("assistant", text)
        allow_only(sent, self._reply_fields, "an assistant message")
        require(sent.get("tool_calls") != [], "'tool_calls' is an empty array.")
        calls = sent.get("tool_calls") or ()
        require(calls or text, "An assistant message must have content or tool_calls.")
        thinking = sent.get("reasoning_content")
        for detail in sent.get("reasoning_details", ()):
            require(detail.get("signature"), "Invalid `signature` in `thinking` block.")
            thinking, signatures[index] = detail["text"], detail["signature"]
        for call in calls:
            allow_only(call, {"id", "type", "function", self.flavour == "gemini" and "extra_content"}, "a tool call")
            require(self.flavour != "openai" or len(call["id"]) <= 40, "Invalid tool call id: string too long.")
            if self.flavour in ("vllm", "llama.cpp", "ollama", "gemini"):  # They parse them for the chat template.
                require(type(json.loads(call["function"]["arguments"])) is dict, "Invalid tool call arguments.")
        if calls and self.flavour == "gemini":
            signature = calls[0].get("extra_content", {}).get("google", {}).get("thought_signature")
            require(signature in (None, SKIP_SIGNATURE, _signature(calls[0]["function"])), "Corrupted signature.")
            if signature is None:
                unsigned.add(index)
        made = tuple((call["id"], call["function"]["name"], call["function"]["arguments"]) for call in calls)
        return self.sim.tokenizer.message("assistant", text or "", made, thinking=thinking)

    def _check_thinking(self, request, body, signatures, unsigned):
        if self._is_claude(request):
            require(all(m.text.strip() or m.calls or m.images for m in request.messages), "Text must be non-empty.")
            thinks = "reasoning" in body or claude.ALWAYS_THINKS.search(request.model)
            claude.check_thinking(request, signatures, thinks=thinks, thought_before=self._thought)
        elif self.flavour == "gemini":
            missing = unsigned.intersection(open_turn(request.messages))
            require(not missing, "Function call is missing a thought_signature in functionCall parts.")
        elif self.flavour == "deepseek" and request.tools and body.get("thinking") != {"type": "disabled"}:
            for reply in (message for message in request.messages if message.role == "assistant"):
                given = self._thought.get(reply.calls[0].id) if reply.calls else None
                intact = reply.thinking and given in (None, reply.thinking)
                require(intact, "The `reasoning_content` in the thinking mode must be passed back to the API.")

    def _is_claude(self, request):
        return self.flavour == "openrouter" and request.model.startswith("anthropic/")

    def fit(self, request, window):
        size, output = request.prompt_tokens, request.max_tokens or 0
        if self.flavour == "ollama":
            while request.prompt_tokens > window and len(request.messages) > 1:
                request.prompt_tokens -= request.messages.pop(0).tokens
                request.dropped += 1
            request.prompt_tokens = min(request.prompt_tokens, window)
        elif self.flavour == "llama.cpp" and size >= window:
            message = f"request ({size} tokens) exceeds the available context size ({window} tokens), try increasing it"
            error = {"code": 400, "message": message, "type": "exceed_context_size_error"}
            raise Refuse(message, body={"error": {**error, "n_prompt_tokens": size, "n_ctx": window}})
        elif self.flavour == "gemini" and size > window:
            raise Refuse(f"The input token count ({size}) exceeds the maximum number of tokens allowed ({window}).")
        elif self.flavour not in ("llama.cpp", "gemini") and size + output > window:
            asked = {
                "vllm": f"{output} output tokens and your prompt contains at least {window - output + 1} input tokens",
                "openrouter": f"about {size + output} tokens ({size} of text input, {output} in the output)",
            }.get(self.flavour, f"{size + output} tokens ({size} in the messages, {output} in the completion)")
            code = "context_length_exceeded" if self.flavour in ("generic", "openai") else None
            raise Refuse(
                f"This model's maximum context length is {window} tokens. However, you requested {asked}.", code=code
            )

    def too_much_output(self, asked, most):
        return f"max_tokens is too large: {asked}. This model supports at most {most} completion tokens."

    def use_cache(self, request, sizes, body):
        if self._is_claude(request):
            self.sim.cache.claude(request, sizes, claude.smallest_cached(request.model))
        elif rule := self.sim.automatic_cache or CACHES[self.flavour]:
            self.sim.cache.automatic(request, sizes, rule)

    def thinks(self, request, body):
        return self._is_claude(request) and claude.ALWAYS_THINKS.search(request.model)

    def call_id(self, request, number):
        return f"toolu_{number:06}" if self._is_claude(request) else f"call_{number:06}"

    def error(self, fail):
        if self.flavour == "gemini":
            return [{"error": {"code": fail.status, "message": fail.message, "status": fail.code or "UNKNOWN"}}]
        if self.flavour == "ollama" and fail.status == 404:
            return {"error": fail.message}
        kind = fail.type or ("server_error" if fail.status >= 500 else "invalid_request_error")
        code = fail.status if self.flavour in ("openrouter", "llama.cpp", "vllm") else fail.code
        return {"error": {"message": fail.message, "type": kind, "code": code}}

    def error_event(self, fail):
        return None, fail.body or self.error(fail)

    def events(self, request, say, body):
        """The events of the content, and those that end the reply."""
        deltas = [{"role": "assistant", "content": ""}, *self._thinking(request, say)]
        deltas += ({"content": piece} for piece in say.pieces(say.text))
        for index, call in enumerate(self._calls(say)):
            place = {} if "index" in say.omit else {"index": 0 if self.flavour in ("gemini", "ollama") else index}
            if self.flavour in ("gemini", "ollama"):
                deltas.append({"tool_calls": [{**place, **call}]})
                continue
            deltas.append({"tool_calls": [{**place, **call, "function": {**call["function"], "arguments": ""}}]})
            for piece in say.pieces(call["function"]["arguments"]):
                deltas.append({"tool_calls": [{**place, "function": {"arguments": piece}}]})
        head = self._head(request, "chat.completion.chunk")
        content = [{**head, "choices": [{"index": 0, "delta": delta, "finish_reason": None}]} for delta in deltas]
        ending = [{**head, "choices": [{"index": 0, "delta": {}, "finish_reason": self._reason(say)}]}]
        asked = (body.get("stream_options") or {}).get("include_usage") or self.flavour == "openrouter"
        if asked and "usage" not in say.omit:
            ending.append({**head, "choices": [], "usage": self._usage(request, say)})
        return [(None, event) for event in content], [(None, event) for event in (*ending, "[DONE]")]

    def whole(self, request, say):
        message = {"role": "assistant", "content": say.text or None}
        if say.calls:
            message["tool_calls"] = self._calls(say)
        choice = {"index": 0, "message": message, "finish_reason": self._reason(say)}
        return {**self._head(request, "chat.completion"), "choices": [choice], "usage": self._usage(request, say)}

    def _head(self, request, kind):
        fingerprint = "fp_ollama" if self.flavour == "ollama" else "fp_simulated"
        head = {"id": "chatcmpl-1", "object": kind, "created": int(request.at), "model": request.model}
        return {**head, "system_fingerprint": fingerprint}

    def _thinking(self, request, say):
        if say.thinking is None or self.flavour in ("openai", "gemini"):
            return []
        self._thought.update((call.id, say.thinking) for call in say.calls)
        pieces = say.pieces(say.thinking)
        if self.flavour != "openrouter":
            return [{"reasoning" if self.flavour == "ollama" else "reasoning_content": piece} for piece in pieces]
        detail = {"type": "reasoning.text", "format": "anthropic-claude-v1", "index": 0}
        signed = {**detail, "text": "", "signature": claude.sign(request, say.thinking)}
        return [
            *({"reasoning": piece, "reasoning_details": [{**detail, "text": piece}]} for piece in pieces),
            {"reasoning_details": [signed]},
        ]

    def _calls(self, say):
        calls = [
            {"type": "function", "function": {"name": call.name, "arguments": call.arguments}}
            | ({} if "id" in say.omit else {"id": call.id})
            for call in say.calls
        ]
        if calls and self.flavour == "gemini":
            calls[0]["extra_content"] = {"google": {"thought_signature": _signature(calls[0]["function"])}}
        return calls

    def _reason(self, say):
        if say.truncated or say.refusal:
            return "length" if say.truncated else "content_filter"
        return "tool_calls" if say.calls and self.flavour != "gemini" else "stop"

    def _usage(self, request, say):
        size, output, cached = request.prompt_tokens, request.output_tokens, request.cached_tokens
        usage = {"prompt_tokens": size, "completion_tokens": output, "total_tokens": size + output}
        if self.flavour == "gemini":
            usage["completion_tokens"] = max(output - self.sim.tokenizer.count(say.thinking or ""), 0)
        if self.flavour == "deepseek":
            usage |= {"prompt_cache_hit_tokens": cached, "prompt_cache_miss_tokens": size - cached}
        elif self.flavour != "ollama":
            usage["prompt_tokens_details"] = {"cached_tokens": cached}
        if self.flavour == "openrouter":
            usage["prompt_tokens_details"]["cache_write_tokens"] = request.written_tokens
            usage["cost"] = float(request.cost or 0)
        return usage


def _signature(function):
    return f"gemini.{hash((function['name'], function['arguments'])):x}"
