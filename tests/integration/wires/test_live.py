"""Against a real provider, for a few cents: PITH_LIVE_TEST="PROVIDER MODEL [BASE_URL]", and PITH_LIVE_KEY."""

import os
from dataclasses import replace

import pytest

from gateway.domain.prompt import AssistantMessage, Prompt, ToolMessage, ToolSpec, UserMessage
from tests.integration.wires.talk import opened
from workers.models.protocol import Request
from workers.models.wires import PRESETS, Endpoint

LOOK = ToolSpec("look", "Get an order's tracking code.", '{"type":"object","properties":{"order":{"type":"integer"}}}')


@pytest.fixture
async def wire():
    if not os.environ.get("PITH_LIVE_TEST"):
        pytest.skip("PITH_LIVE_TEST names no provider")
    provider, model, *address = os.environ["PITH_LIVE_TEST"].split()
    key = os.environ.get("PITH_LIVE_KEY")  # The usual variables are kept from all tests.
    if not key and not PRESETS[provider].keyless:
        pytest.skip("PITH_LIVE_KEY is not set")
    async with opened(Endpoint(provider, model, next(iter(address), None), key)) as wire:
        await wire.describe()
        yield wire


async def test_a_reply_streams_and_a_repeat_is_read_from_the_cache(wire):
    lines = min((await wire.describe()).window or 100_000, 20_000) // 30
    system = "".join(f"Shelf {number} holds spare parts.\n" for number in range(lines))
    request = Request(Prompt(system, (UserMessage("Say hello, in one word."),)), 1000, "live-test")
    pieces = []
    first = await wire.complete(request, pieces.append)
    second = await wire.complete(request, len)

    assert first.text == "".join(pieces) != ""
    assert second.usage.cache_read > second.usage.input / 2


async def test_a_tool_turn_goes_on_with_its_thinking_and_after_a_cut(wire):
    async def ask(*messages):
        prompt = Prompt("Use your tool to answer.", messages, (LOOK,))
        return await wire.complete(Request(prompt, 2000, "live-test"), len)

    question = UserMessage("What is the tracking code of order 7?")
    reply = await ask(question)
    assert [call.name for call in reply.calls] == ["look"]
    said = AssistantMessage(reply.text, reply.calls, reply.native, "live")
    result = ToolMessage(reply.calls[0].id, "look", "ZX4821")

    assert "ZX4821" in (await ask(question, said, result)).text
    rewritten = UserMessage("Earlier messages were summarised. " + question.text)
    assert "ZX4821" in (await ask(rewritten, replace(said, standing="cut"), result)).text
