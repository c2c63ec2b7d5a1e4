"""OpenAI's Responses format."""

import re
from itertools import count

from tests.simulators.model.cache import HOUR, MINUTE, Automatic
from tests.simulators.model.request import ModelRequest, Refuse, allow_only, image_of, require

PARAMETERS = {
    *("model", "input", "instructions", "stream", "store", "include", "max_output_tokens", "reasoning", "text"),
    *("tools", "tool_choice", "parallel_tool_calls", "prompt_cache_key", "prompt_cache_options"),
}
HAS_BREAKPOINTS = re.compile(r"gpt-(5\.[6-9]|[6-9])")
LIFETIMES = {"30m": 30 * MINUTE, "12h": 12 * HOUR}
OLDER_CACHE = Automatic(1024, 128, 5 * MINUTE)


class Responses:
    name = "responses"
    keep_alive = b": keep-alive\n\n"

    def __init__(self, sim):
        self.sim = sim
        self._numbers = count(1)
        self._reasoning = {}  # encrypted content -> (model, thinking, the id of the item that followed)
        self._reasoned = set()  # the ids of the items that came with reasoning

    def parse(self, body, headers):
        allow_only(body, PARAMETERS, "the request")
        model, limit = body["model"], body.get("max_output_tokens")
        require(limit is None or limit >= 16, "Invalid 'max_output_tokens': integer below minimum value 16.")
        require(len(body.get("prompt_cache_key") or "") <= 64, "Invalid 'prompt_cache_key': string too long.")
        tools = [{key: tool[key] for key in ("name", "description", "parameters")} for tool in body.get("tools", ())]
        request = ModelRequest(self.name, model, body.get("instructions", ""), tools, [], limit, body.get("stream"))
        request.cache_key, request.settings = body.get("prompt_cache_key"), str(body.get("reasoning"))
        default = body.get("prompt_cache_options", {}).get("ttl", "30m")
        make, messages, reply = self.sim.tokenizer.message, request.messages, []
        for item in body["input"]:
            role = item.get("role") or {"function_call_output": "tool"}.get(item["type"], "assistant")
            if role == "assistant":
                reply.append(item)
                continue
            if reply:
                messages.append(self._reply(reply, model))
                reply = []
            text, images, marks = _parts(item["output" if role == "tool" else "content"])
            if role in ("developer", "system") and not messages:
                request.system += text
            else:
                messages.append(make(role, text, (), item["call_id"] if role == "tool" else None, images))
            for mark in marks:
                require(mark["mode"] == "explicit", "Invalid 'prompt_cache_breakpoint.mode'.")
                request.breakpoints[len(messages)] = LIFETIMES[mark.get("ttl", default)]
        if reply:
            messages.append(self._reply(reply, model))
        marked = request.breakpoints or "prompt_cache_options" in body
        require(HAS_BREAKPOINTS.search(model) or not marked, "Cache breakpoints are not supported with this model.")
        return request

    def _reply(self, items, model):
        text, calls, thinking = "", [], None
        for position, item in enumerate(items):
            kind = item.get("type", "message")
            if kind == "reasoning":
                maker, thinking, follower = self._reasoning.get(item.get("encrypted_content"), (None, None, None))
                require(maker == model, "The encrypted content could not be verified.")
                followed = [other.get("id") for other in items[position + 1 : position + 2]] == [follower]
                require(followed, "An item of type 'reasoning' was provided without its required following item.")
                continue
            if thinking is None and item.get("id") in self._reasoned:
                raise Refuse(f"An item of type '{kind}' was provided without its required 'reasoning' item.")
            if kind == "function_call":
                require(0 < len(item["call_id"]) <= 64, "Invalid 'call_id': string too long or empty.")
                calls.append((item["call_id"], item["name"], item["arguments"]))
            elif type(item["content"]) is str:
                text += item["content"]
            else:
                require(all(p["type"] == "output_text" for p in item["content"]), "Invalid assistant content.")
                text += "".join(part["text"] for part in item["content"])
        return self.sim.tokenizer.message("assistant", text, tuple(calls), thinking=thinking)

    def fit(self, request, window):
        message = "Your input exceeds the context window of this model. Please adjust your input and try again."
        require(request.prompt_tokens <= window, message, code="context_length_exceeded")

    def too_much_output(self, asked, most):
        return f"Invalid 'max_output_tokens': integer above maximum value. Expected a value <= {most}, but got {asked}."

    def use_cache(self, request, sizes, body):
        if not HAS_BREAKPOINTS.search(request.model):
            self.sim.cache.automatic(request, sizes, self.sim.automatic_cache or OLDER_CACHE)
            return
        options = body.get("prompt_cache_options", {})
        implicit = options.get("mode") != "explicit"
        self.sim.cache.openai(request, sizes, implicit=implicit, lifetime=LIFETIMES[options.get("ttl", "30m")])

    def thinks(self, request, body):
        return False

    def call_id(self, request, number):
        return f"call_{number:06}"

    def error(self, fail):
        kind = fail.type or ("server_error" if fail.status >= 500 else "invalid_request_error")
        return {"error": {"message": fail.message, "type": kind, "param": None, "code": fail.code}}

    def error_event(self, fail):
        error = {"code": fail.code or "server_error", "message": fail.message}
        event = fail.body or {"type": "response.failed", "response": {"status": "failed", "error": error}}
        return event["type"], event

    def events(self, request, say, body):
        response = self.whole(request, say)
        events = [{"type": "response.created", "response": {"id": response["id"], "status": "in_progress"}}]
        for index, item in enumerate(response["output"]):
            field, empty, delta, text = {
                "reasoning": ("encrypted_content", "incomplete", "", ""),
                "message": ("content", [], "refusal" if say.refusal else "output_text", say.text),
                "function_call": ("arguments", "", "function_call_arguments", item.get("arguments")),
            }[item["type"]]
            at = {"output_index": index}
            events.append({"type": "response.output_item.added", **at, "item": {**item, field: empty}})
            events += ({"type": f"response.{delta}.delta", **at, "delta": piece} for piece in say.pieces(text))
            events.append({"type": "response.output_item.done", **at, "item": item})
        events.append({"type": f"response.{response['status']}", "response": response})
        named = [(event["type"], {**event, "sequence_number": number}) for number, event in enumerate(events)]
        return named[:-1], named[-1:]

    def whole(self, request, say):
        number, items = next(self._numbers), []
        if say.text:
            part = {"type": "output_text", "text": say.text, "annotations": []}
            phase = "commentary" if say.calls else "final_answer"
            items.append({"type": "message", "role": "assistant", "phase": phase, "content": [part]})
        for call in say.calls:
            items.append({"type": "function_call", "call_id": call.id, "name": call.name, "arguments": call.arguments})
        items = [{**item, "id": f"item_{number}_{i}", "status": "completed"} for i, item in enumerate(items)]
        if say.thinking is not None:
            sealed = f"gAAAA{number:x}{id(self):x}"
            self._reasoning[sealed] = (request.model, say.thinking, items[0]["id"] if items else None)
            self._reasoned.update(item["id"] for item in items)
            items.insert(0, {"type": "reasoning", "id": f"rs_{number}", "summary": [], "encrypted_content": sealed})
        written, long = request.written_tokens, request.written_long_tokens
        usage = {
            "input_tokens": request.prompt_tokens,
            "input_tokens_details": {
                "cached_tokens": request.cached_tokens,
                "cache_write_tokens": written,
                "cache_write_tokens_details": {"ttl_12h_tokens": long, "ttl_30m_tokens": written - long},
            },
            "output_tokens": request.output_tokens,
            "output_tokens_details": {"reasoning_tokens": self.sim.tokenizer.count(say.thinking or "")},
            "total_tokens": request.prompt_tokens + request.output_tokens,
        }
        return {
            "id": f"resp_{number}",
            "object": "response",
            "model": request.model,
            "status": "incomplete" if say.truncated else "completed",
            "incomplete_details": {"reason": "max_output_tokens"} if say.truncated else None,
            "error": None,
            "output": items,
            "usage": usage,
        }


def _parts(content):
    if type(content) is str:
        return content, (), ()
    text, images, marks = "", (), ()
    for part in content:
        if part["type"] == "input_text":
            text += part["text"]
        else:
            require(part["type"] == "input_image", f"Invalid content type {part['type']!r}.")
            images += (image_of(part["image_url"]),)
        if "prompt_cache_breakpoint" in part:
            marks += (part["prompt_cache_breakpoint"],)
    return text, images, marks
