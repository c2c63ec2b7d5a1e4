"""The simulator refuses what the real services refuse, and keeps its caches and bill by their rules."""

import copy
from contextlib import asynccontextmanager
from decimal import Decimal

import aiohttp
import pytest

from tests.simulators.model import ModelSimulator, Price, Say

CLAUDE, MARK = "claude-sonnet-5-6", {"type": "ephemeral"}
LONG = "word " * 1500
USER = {"role": "user", "content": "Hello."}
CALL = {"id": "c1", "type": "function", "function": {"name": "look", "arguments": "{}"}}
CALLING = {"role": "assistant", "content": None, "tool_calls": [CALL]}
RESULT = {"role": "tool", "tool_call_id": "c1", "content": "Shipped."}
TOOLS = [{"type": "function", "function": {"name": "look", "parameters": {"type": "object"}}}]
USE = {"role": "assistant", "content": [{"type": "tool_use", "id": "c1", "name": "look", "input": {}}]}
ITEM = {"type": "function_call", "call_id": "c1", "name": "look", "arguments": "{}"}


def text(words, **mark):
    return {"type": "text", "text": words, **mark}


def user(*blocks):
    return {"role": "user", "content": list(blocks)}


def result(call="c1"):
    return {"type": "tool_result", "tool_use_id": call, "content": "Shipped."}


@asynccontextmanager
async def posting(path, **options):
    async with ModelSimulator(**options) as sim, aiohttp.ClientSession() as http:

        async def post(**body):
            defaults = {"model": CLAUDE, "max_tokens": 100} if path == "messages" else {"model": "gpt-6-sol"}
            headers = {"anthropic-version": "2026-10-21"}
            async with http.post(f"{sim.url}/{path}", json=defaults | body, headers=headers) as response:
                return await response.json()

        yield sim, post


@pytest.mark.parametrize(
    ("path", "flavour", "body", "reason"),
    [
        ("chat/completions", "generic", {"messages": [USER, CALLING]}, "without results"),
        ("chat/completions", "generic", {"messages": [USER, CALLING, USER, RESULT]}, "without results"),
        ("chat/completions", "generic", {"messages": [USER, RESULT]}, "answers no call"),
        ("chat/completions", "generic", {"messages": [USER, {"role": "assistant", "content": ""}]}, "must have"),
        ("chat/completions", "generic", {"messages": [user(text("Hi", cache_control=MARK))]}, "cache_control"),
        ("chat/completions", "openai", {"messages": [USER], "temperature": 0}, "temperature"),
        ("chat/completions", "gemini", {"messages": [USER, CALLING, RESULT]}, "thought_signature"),
        ("chat/completions", "deepseek", {"messages": [USER, CALLING, RESULT], "tools": TOOLS}, "reasoning_content"),
        ("responses", "generic", {"input": [USER, ITEM]}, "without results"),
        ("responses", "generic", {"input": [USER], "top_p": 1}, "top_p"),
        ("responses", "generic", {"input": [USER, {"type": "reasoning", "encrypted_content": "x"}]}, "verified"),
        ("responses", "generic", {"input": [USER], "model": "gpt-5.2", "prompt_cache_options": {}}, "not supported"),
        ("messages", "generic", {"messages": [USER], "temperature": 1}, "temperature"),
        ("messages", "generic", {"messages": [USER], "thinking": {"type": "disabled"}}, "thinking.type"),
        ("messages", "generic", {"messages": [USER], "compaction": {"type": "summarize"}}, "compaction"),
        ("messages", "generic", {"messages": [user(text(" "))]}, "non-whitespace"),
        ("messages", "generic", {"messages": [USER, USE, user(text("First"), result())]}, "without results"),
        ("messages", "generic", {"messages": [USER, USE, user(result())]}, "Expected `thinking`"),
        ("messages", "generic", {"messages": [user(*[text("Hi", cache_control=MARK)] * 5)]}, "maximum of 4"),
        (
            "messages",
            "generic",
            {"messages": [user(text("A", cache_control=MARK), text("B", cache_control=MARK | {"ttl": "1h"}))]},
            "must not come after",
        ),
    ],
)
async def test_it_refuses(path, flavour, body, reason):
    async with posting(path, flavour=flavour) as (sim, post):
        await post(**body)

    assert not sim.requests
    assert reason in sim.refused[0].reason


async def test_claudes_thinking_is_bound_to_its_prefix_and_may_go_only_from_the_front():
    async with posting("messages") as (sim, post):
        messages = [USER]
        for step in range(3):
            sim.respond = lambda request, step=step: Say(calls=[("look", {})], thinking=f"Step {step}.")
            content = (await post(messages=messages))["content"]
            messages += [{"role": "assistant", "content": content}, user(result(content[1]["id"]))]

        async def without(*replies):
            changed = copy.deepcopy(messages)
            for reply in replies:
                del changed[1 + 2 * reply]["content"][0]
            changed.insert(len(changed), USER)
            return await post(messages=changed)

        assert "error" not in await without(0)
        assert "error" not in await without(0, 1, 2)
        for refused in (await without(1), await post(messages=messages, system="Changed.")):
            assert "bound to a different conversation" in refused["error"]["message"]


async def test_openais_reasoning_and_its_call_cannot_be_parted():
    async with posting("responses") as (sim, post):
        sim.respond = lambda request: Say(calls=[("look", {})], thinking="Look.")
        reasoning, call = (await post(input=[USER]))["output"]
        output = {"type": "function_call_output", "call_id": call["call_id"], "output": "Shipped."}

        assert (await post(input=[USER, reasoning, call, output]))["error"] is None
        assert "required 'reasoning' item" in (await post(input=[USER, call, output]))["error"]["message"]
        assert "required following item" in (await post(input=[USER, reasoning, USER]))["error"]["message"]


@pytest.mark.parametrize(
    ("first", "between", "pause", "hit"),
    [(LONG, 18, 290, True), (LONG, 19, 0, False), (LONG, 0, 310, False), ("word " * 400, 0, 0, False)],
    ids=["within reach", "beyond the look-back", "lapsed", "below the minimum"],
)
async def test_claudes_cache(first, between, pause, hit):
    async with posting("messages") as (sim, post):
        await post(messages=[user(text(first))], cache_control=MARK)
        sim.advance(pause)
        await post(messages=[user(text(first), *[text("More.")] * (between + 1))], cache_control=MARK)

    assert sim.requests[1].cached_tokens == (sim.requests[0].prompt_tokens if hit else 0)


async def test_newer_openai_models_match_only_at_a_breakpoint():
    async with posting("responses") as (sim, post):
        for model in ("gpt-6-sol", "gpt-5.2"):
            for question in ("One?", "Two?"):
                await post(model=model, instructions=LONG, input=[{"role": "user", "content": question}])

    assert [request.cached_tokens for request in sim.requests] == [0, 0, 0, 1408]


async def test_the_bill_charges_writes_reads_and_output_at_their_prices():
    async with posting("messages", prices={CLAUDE: Price(3, 15)}, scale=2) as (sim, post):
        for _ in range(2):
            await post(messages=[user(text(LONG))], cache_control=MARK | {"ttl": "1h"})

    size, output = sim.requests[0].prompt_tokens, sim.requests[0].output_tokens
    assert size > 3000
    assert sim.bill == {CLAUDE: (size * Decimal("6.3") + output * 30) / 1_000_000}


async def test_a_script_that_fails_fails_the_test():
    with pytest.raises(ZeroDivisionError):
        async with posting("messages") as (sim, post):
            sim.respond = lambda request: 1 / 0
            await post(messages=[USER])
