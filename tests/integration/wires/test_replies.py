"""Text, calls, images and usage, on every server."""

import asyncio
import json
from decimal import Decimal

import pytest

from gateway.domain.prompt import AssistantMessage, Image, ToolCall, ToolMessage
from tests.integration.wires.talk import SERVERS, SYSTEM, every_format, every_server, on, talking
from tests.simulators.model import Fail, Price, Say
from workers.models.protocol import Description


@every_server
async def test_a_reply_streams_in_pieces_and_its_usage_is_the_servers_own(server):
    text = "It left on Monday 📦, 周二到。\u2028Anything else?"
    async with talking(server) as talk:
        reply = await talk.ask(Say(text, thinking="A private thought.", chunk=5))

    assert reply.text == "".join(talk.streamed) == text
    assert len(talk.streamed) > 5
    assert (reply.stop, reply.calls) == ("done", ())
    assert (reply.usage.input, reply.usage.output) == (talk.last.prompt_tokens, talk.last.output_tokens)
    assert (talk.last.system, talk.last.tool_names, talk.last.max_tokens) == (SYSTEM, ["look"], 2000)


@every_server
async def test_parallel_calls_come_whole_and_go_back_with_their_results(server):
    async with talking(server) as talk:
        calls = [("look", {"order": 7, "note": "a long enough note"}), ("look", {"order": 8}), ("look", {})]
        reply = await talk.step(Say("Looking.", calls, thinking="Three at once."))
        await talk.step(Say("All shipped."))

    assert [(call.name, json.loads(call.arguments)) for call in reply.calls] == calls
    assert [message.call_id for message in talk.last.messages[2:]] == [call.id for call in reply.calls]


@on("compatible", "gemini")
@pytest.mark.parametrize("omit", [["index"], ["id"], ["index", "id"]])
async def test_calls_are_told_apart_without_indexes_or_ids(server, omit):
    async with talking(server) as talk:
        reply = await talk.ask(Say(calls=[("look", {"order": {"n": 7}}), ("look", {"order": 8})], chunk=3, omit=omit))

    assert [call.arguments for call in reply.calls] == ['{"order":{"n":7}}', '{"order":8}']


async def test_missing_usage_is_unknown_and_not_zero():
    async with talking("compatible") as talk:
        assert (await talk.ask(Say("Hello.", omit=["usage"]))).usage is None


async def test_a_server_that_does_not_stream_is_understood():
    whole = {"choices": [{"message": {"content": "Hello."}, "finish_reason": "stop"}]}
    async with talking("compatible") as talk:
        assert (await talk.ask(Fail(200, body=whole))).text == "Hello."


@every_format
async def test_a_call_cut_off_at_the_output_limit_is_reported_as_written(server):
    async with talking(server) as talk:
        reply = await talk.ask(Say(calls=[("look", {"note": "x" * 6000})], truncated=True))

    assert reply.stop == "length"
    assert reply.calls[0].arguments == '{"note":"' + "x" * 2996


@every_format
async def test_an_empty_reply_and_a_refusal_are_told_apart(server):
    async with talking(server) as talk:
        empty, refused = await talk.ask(Say()), await talk.ask(Say("No.", refusal=True))

    assert (empty.text, empty.stop, refused.stop) == ("", "done", "refusal")


@on("compatible", "openrouter-claude", "openai", "claude")
async def test_an_image_is_sent_and_a_missing_one_is_left_out(server):
    async with talking(server) as talk:
        talk.hear("What is this?", (Image(1, "image/png"), Image(2, "image/jpeg")))
        await talk.ask(images={1: b"\x89PNG"})

    assert [(m.text, m.images) for m in talk.last.messages] == [("What is this?", ("image/png",))]


@every_server
async def test_a_history_of_odd_ids_blank_texts_and_broken_characters_is_accepted(server):
    ids = ["functions.look:0", "x" * 300, "", "call_0", "call_0"]
    async with talking(server) as talk:
        talk.hear(" ")
        talk.messages.append(AssistantMessage(" "))
        talk.hear("Half an emoji: \ud83d")
        for standing in ("finished", "live"):
            calls = tuple(ToolCall(given, "shop.look up", "{}") for given in ids)
            talk.messages += [AssistantMessage("", calls, standing=standing)]
            talk.messages += [ToolMessage(given, "shop.look up", "", failed=True) for given in ids]
            talk.hear("Go on.")
        talk.messages.pop()
        await talk.ask()
        await talk.ask()

    first, second = talk.sim.requests
    assert first.body == second.body
    assert sum(message.role == "tool" for message in first.messages) == 10


@on("compatible", "llama.cpp", "vllm", "ollama", "openrouter", "claude")
async def test_the_served_window_is_asked_of_the_server(server):
    async with talking(server, window=12_345) as talk:
        assert (await talk.wire.describe()).window == 12_345


async def test_an_older_llama_cpp_gives_its_window_in_props_under_any_name():
    async with talking("llama.cpp", window=4096, states_window=False, models=["model.gguf"]) as talk:
        assert await talk.wire.describe() == Description(4096)


@on("gemini", "deepseek", "openai")
async def test_a_window_that_is_not_stated_is_not_guessed(server):
    async with talking(server) as talk:
        assert await talk.wire.describe() == Description()


async def test_openrouter_says_what_a_call_cost():
    async with talking("openrouter", prices={SERVERS["openrouter"][2]: Price("0.6", "2.5")}) as talk:
        reply = await talk.ask()

    assert reply.usage.cost == talk.last.cost > Decimal(0)


async def test_a_server_that_refuses_max_tokens_is_asked_the_other_way_from_then_on():
    async with talking("compatible", flavour="openai", refusals=1) as talk:
        await talk.ask()
        await talk.ask()

    assert [request.body["max_completion_tokens"] for request in talk.sim.requests] == [2000, 2000]


async def test_a_template_that_wants_roles_to_alternate_gets_them_joined():
    async with talking("llama.cpp") as talk:
        talk.hear("One.")
        talk.hear("Two.")
        await talk.ask(Fail(500, "Conversation roles must alternate user/assistant/user/assistant/..."), Say("Yes."))

    assert [message.text for message in talk.last.messages] == ["One.\n\nTwo."]


@pytest.mark.parametrize(
    ("server", "effort", "expected"),
    [
        ("compatible", "low", {"reasoning_effort": "low"}),
        ("openrouter", "high", {"reasoning": {"effort": "high"}}),
        ("deepseek", "none", {"thinking": {"type": "disabled"}}),
        ("openai", "high", {"reasoning": {"effort": "high"}, "store": False}),
        ("claude", "high", {"thinking": {"type": "adaptive"}, "output_config": {"effort": "high"}}),
        ("claude", "none", {"output_config": {"effort": "low"}}),
        ("older-claude", "low", {"thinking": {"type": "enabled", "budget_tokens": 1024}}),
    ],
)
async def test_effort_is_put_in_each_providers_own_words(server, effort, expected):
    async with talking(server, effort=effort) as talk:
        await talk.ask()

    assert expected.items() <= talk.last.body.items()


@on("compatible", "claude")
async def test_hundreds_of_calls_are_in_flight_at_once(server):
    everyone = asyncio.Barrier(200)

    async def once_all_have_asked(request):
        await everyone.wait()
        return "Here."

    async with talking(server) as talk:
        talk.sim.respond = once_all_have_asked
        replies = await asyncio.gather(*(talk.ask() for _ in range(200)))

    assert {reply.text for reply in replies} == {"Here."}
