"""Anthropic's Messages format."""

import json
import re

from pydantic_core import to_json

from tests.simulators.model import claude
from tests.simulators.model.request import NAME, ModelRequest, Refuse, allow_only, image_of, require

PARAMETERS = {
    *("model", "messages", "system", "max_tokens", "stream", "tools", "tool_choice"),
    *("thinking", "output_config", "cache_control", "metadata", "stop_sequences"),
}
COMPACTION_BETA = "compact-2026-09-04"
NO_ADAPTIVE_THINKING = re.compile(r"-4-5\b")
ERROR_TYPES = {
    401: "authentication_error",
    403: "permission_error",
    404: "not_found_error",
    413: "request_too_large",
    429: "rate_limit_error",
    500: "api_error",
    529: "overloaded_error",
}


class Messages:
    name = "messages"
    keep_alive = b'event: ping\ndata: {"type": "ping"}\n\n'

    def __init__(self, sim):
        self.sim = sim
        self._thought = set()  # the ids of the calls that came with thinking

    def parse(self, body, headers):
        require("anthropic-version" in headers, "anthropic-version: header is required")
        beta = COMPACTION_BETA in headers.get("anthropic-beta", "")
        allow_only(body, PARAMETERS | ({"compaction"} if beta else set()), "the request")
        tools = [
            {"name": tool["name"], "description": tool.get("description", ""), "parameters": tool["input_schema"]}
            for tool in body.get("tools", ())
        ]
        require(all(tool["parameters"].get("type") == "object" for tool in tools), "input_schema.type: Field required")
        request = ModelRequest(self.name, body["model"], "", tools, [], body["max_tokens"], body.get("stream"))
        request.compact, request.settings = "compaction" in body, f"{body.get('thinking')} {body.get('output_config')}"
        self._check_settings(request, body)
        messages, signatures, lifetimes = request.messages, {}, []

        def mark(block):
            request.breakpoints[len(messages)] = claude.lifetime(block["cache_control"])
            lifetimes.append(request.breakpoints[len(messages)])

        for block in _blocks(body.get("system", [])):
            request.system += _text(block)
            if "cache_control" in block:
                mark(block)
        for sent in body["messages"]:
            blocks = _blocks(sent["content"])
            require(blocks, "messages: all messages must have non-empty content")
            if sent["role"] == "user":
                self._hear(blocks, messages, mark)
                continue
            require(sent["role"] == "assistant", "messages: Unexpected role.")
            messages.append(self._reply(blocks, len(messages), signatures, beta))
            for block in blocks:
                if "cache_control" in block:
                    mark(block)
        if "cache_control" in body:
            mark(body)
        claude.check_breakpoints(lifetimes)
        require(messages and messages[0].role in ("user", "compaction"), "The first message must be a user's.")
        require(request.compact or messages[-1].role != "assistant", "This model does not support prefill.")
        ids = [call.id for message in messages for call in message.calls]
        require(len(set(ids)) == len(ids), "`tool_use` ids must be unique")
        claude.check_thinking(request, signatures, thinks=self.thinks(request, body), thought_before=self._thought)
        return request

    def _check_settings(self, request, body):
        thinking, older = body.get("thinking", {}), NO_ADAPTIVE_THINKING.search(request.model)
        kinds = {"enabled", "disabled"} if older else {"adaptive", "disabled"}
        if claude.ALWAYS_THINKS.search(request.model):
            kinds.remove("disabled")
        require(not thinking or thinking["type"] in kinds, "This thinking.type is not supported for this model.")
        if thinking.get("type") == "enabled":
            require(1024 <= thinking["budget_tokens"] < request.max_tokens, "thinking.budget_tokens is out of range.")
        effort = body.get("output_config", {}).get("effort", "low")
        require(effort in ("low", "medium", "high", "xhigh", "max"), "output_config.effort: Invalid value.")
        require(body.get("tool_choice", {}).get("type") not in ("any", "tool"), "Forced tool use is not supported.")

    def _hear(self, blocks, messages, mark):
        """An image counts as part of the text that follows it."""
        make, images = self.sim.tokenizer.message, ()
        for block in blocks:
            if block["type"] == "image":
                images += (image_of("data:{media_type};{type},{data}".format(**block["source"])),)
            elif block["type"] == "tool_result":
                content = block.get("content", "")
                text = content if type(content) is str else "".join(map(_text, content))
                require(text or not block.get("is_error"), "content cannot be empty if `is_error` is true")
                messages.append(make("tool", text, (), block["tool_use_id"]))
            else:
                messages.append(make("user", _text(block), (), None, images))
                images = ()
            if "cache_control" in block:
                mark(block)
        if images:
            messages.append(make("user", "", (), None, images))

    def _reply(self, blocks, index, signatures, beta):
        text, calls, thinking = "", (), None
        for block in blocks:
            if block["type"] == "compaction":
                require(beta and index == 0, "A compaction block needs its beta, and must come first.")
                require(block.get("signature") == _seal(block["content"]), "Invalid signature in `compaction` block.")
                return self.sim.tokenizer.message("compaction", block["content"])
            if block["type"] == "thinking":
                allow_only(block, ("type", "thinking", "signature"), "a thinking block")
                require(not text and not calls, "A reply's thinking must come first.")
                thinking, signatures[index] = block["thinking"], block["signature"]
            elif block["type"] == "tool_use":
                require(NAME.fullmatch(block["id"]), "tool_use.id: String should match pattern '^[a-zA-Z0-9_-]+$'")
                require(type(block["input"]) is dict, "tool_use.input: Input should be a valid dictionary")
                calls += ((block["id"], block["name"], to_json(block["input"]).decode()),)
            else:
                text += _text(block)
        return self.sim.tokenizer.message("assistant", text, calls, thinking=thinking)

    def fit(self, request, window):
        size = request.prompt_tokens
        require(size <= window, f"prompt is too long: {size} tokens > {window} maximum")

    def too_much_output(self, asked, most):
        return f"max_tokens: {asked} > {most}, which is the maximum allowed number of output tokens for this model"

    def use_cache(self, request, sizes, body):
        self.sim.cache.claude(request, sizes, claude.smallest_cached(request.model))

    def thinks(self, request, body):
        asked = body.get("thinking", {}).get("type") in ("enabled", "adaptive")
        return asked or claude.ALWAYS_THINKS.search(request.model)

    def call_id(self, request, number):
        return f"toolu_{number:06}"

    def error(self, fail):
        kind = fail.type or ERROR_TYPES.get(fail.status, "api_error" if fail.status >= 500 else "invalid_request_error")
        details = {"details": {"error_code": fail.code}} if fail.code else {}
        return {"type": "error", "error": {"type": kind, "message": fail.message, **details}, "request_id": "req_1"}

    def error_event(self, fail):
        return "error", fail.body or self.error(fail)

    def events(self, request, say, body):
        message = self.whole(request, say)
        usage, arguments = message["usage"], iter(call.arguments for call in say.calls)
        opening = {**message, "content": [], "stop_reason": None, "usage": {**usage, "output_tokens": 0}}
        opening["usage"].pop("iterations", None)
        events = [{"type": "message_start", "message": opening}, {"type": "ping"}]
        for index, block in enumerate(message["content"]):
            kind = block["type"]
            if kind == "text":
                empty, deltas = {"text": ""}, [{"type": "text_delta", "text": p} for p in say.pieces(say.text)]
            elif kind == "thinking":
                empty = {"thinking": "", "signature": ""}
                deltas = [{"type": "thinking_delta", "thinking": piece} for piece in say.pieces(say.thinking)]
                deltas.append({"type": "signature_delta", "signature": block["signature"]})
            elif kind == "tool_use":
                pieces = say.pieces(text) if (text := next(arguments)) != "{}" else [""]
                empty, deltas = {"input": {}}, [{"type": "input_json_delta", "partial_json": p} for p in pieces]
            else:
                empty, deltas = {"content": None}, [{"type": "compaction_delta", "content": block["content"]}]
            events.append({"type": "content_block_start", "index": index, "content_block": {**block, **empty}})
            events += ({"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas)
            events.append({"type": "content_block_stop", "index": index})
        final = {name: usage[name] for name in ("output_tokens", "iterations") if name in usage}
        events.append({"type": "message_delta", "delta": {"stop_reason": message["stop_reason"]}, "usage": final})
        named = [(event["type"], event) for event in (*events, {"type": "message_stop"})]
        return named[:-2], named[-2:]

    def whole(self, request, say):
        written, long = request.written_tokens, request.written_long_tokens
        usage = {
            "input_tokens": request.prompt_tokens - request.cached_tokens - written,
            "cache_read_input_tokens": request.cached_tokens,
            "cache_creation_input_tokens": written,
            "cache_creation": {"ephemeral_5m_input_tokens": written - long, "ephemeral_1h_input_tokens": long},
            "output_tokens": request.output_tokens,
        }
        reason = (
            "max_tokens" if say.truncated else "refusal" if say.refusal else "tool_use" if say.calls else "end_turn"
        )
        content = []
        if request.compact:
            reason, usage = "compaction", {"input_tokens": 0, "output_tokens": 0, "iterations": [usage]}
            usage["iterations"][0]["type"] = "compaction"
            content += [{"type": "compaction", "content": say.text, "signature": _seal(say.text)}] * bool(say.text)
        else:
            if say.thinking is not None:
                self._thought.update(call.id for call in say.calls)
                signature = claude.sign(request, say.thinking)
                content.append({"type": "thinking", "thinking": say.thinking, "signature": signature})
            content += [{"type": "text", "text": say.text}] * bool(say.text)
            content += ({"type": "tool_use", "id": c.id, "name": c.name, "input": _input(c)} for c in say.calls)
        head = {"id": "msg_1", "type": "message", "role": "assistant", "model": request.model}
        return {**head, "content": content, "stop_reason": reason, "usage": usage}


def _blocks(content):
    return [{"type": "text", "text": content}] if type(content) is str else content


def _text(block):
    if block["type"] != "text":
        raise Refuse(f"Unexpected block of type {block['type']!r}.")
    if not block["text"] or block["text"].isspace():
        raise Refuse("messages: text content blocks must contain non-whitespace text")
    return block["text"]


def _input(call):
    try:
        return json.loads(call.arguments)
    except ValueError:
        return {}


def _seal(summary):
    return f"sig.{hash(summary):x}"
