"""Thinking goes back to the model that made it, as far as that model requires, and nowhere else."""

import json
from dataclasses import replace
from itertools import permutations

import pytest

from gateway.domain.prompt import Image
from tests.integration.wires.talk import every_server, looking, on, talking
from tests.simulators.model import Say
from workers.models.protocol import ModelError
from workers.models.wires.history import RESUME

both_claudes = on("claude", "openrouter-claude")


def thoughts(request):
    return [message.thinking for message in request.messages if message.role == "assistant"]


def notes(request):
    return [index for index, message in enumerate(request.messages) if message.text == RESUME]


@on("claude", "older-claude", "openrouter-claude", "openai", "vllm")
async def test_thinking_is_replayed_within_its_turn_and_dropped_after(server):
    async with talking(server) as talk:
        await talk.step(looking(1, "Think"), "long " * 500)
        await talk.step(looking(2, "Think"))
        await talk.step(Say("Shipped.", thinking="Done."))
        assert thoughts(talk.last) == ["Think 1", "Think 2"]

        talk.end_turn()
        talk.hear("And order 8?")
        await talk.ask()

    assert thoughts(talk.last) == [None] * 3
    assert not notes(talk.last)
    assert "Think" not in "".join(talk.streamed)


async def test_deepseek_gets_the_thinking_of_finished_turns_too():
    async with talking("deepseek") as talk:
        await talk.step(looking(1, "Think"))
        await talk.step(Say("Shipped.", thinking="Done."))
        talk.end_turn()
        talk.hear("And order 8?")
        await talk.ask()

    assert thoughts(talk.last) == ["Think 1", "Done."]


async def test_gemini_gets_its_own_signature_back_on_the_first_call_only():
    async with talking("gemini") as talk:
        await talk.step(Say(calls=[("look", {"order": 1}), ("look", {"order": 2})]))
        await talk.ask(Say("Shipped."))

    first, second = talk.last.body["messages"][2]["tool_calls"]
    assert first["extra_content"]["google"]["thought_signature"].startswith("gemini.")
    assert "extra_content" not in second


@pytest.mark.parametrize(
    ("first", "second"), list(permutations(["claude", "openrouter-claude", "openai", "gemini", "deepseek"], 2))
)
async def test_a_turn_moves_to_another_provider_and_back_without_its_thinking(first, second):
    async with talking(first) as here, talking(second) as there:
        await here.step(looking(1, "Secret"))
        there.messages = here.messages
        await there.step(looking(2, "Hidden"))
        await here.step(looking(3))
        await here.step(Say("Shipped."))

    for seen, foreign in ((there, ["Secret"]), (here, ["Hidden"])):
        assert not any(word in json.dumps(request.body) for request in seen.sim.requests for word in foreign)
    assert "gAAAA" not in json.dumps((here if first != "openai" else there).last.body)
    assert sum(message.role == "tool" for message in here.last.messages) == 3


@both_claudes
async def test_after_a_cut_in_mid_turn_claude_goes_on_from_a_note_that_stays_put(server):
    async with talking(server) as talk:
        await talk.step(looking(1))
        await talk.step(looking(2))
        talk.messages[0] = replace(talk.messages[0], text="A summary, and then: where is order 7?")
        talk.restate("cut")
        await talk.step(looking(3, "After"))
        talk.hear("Order 4 as well, please.")
        await talk.step(looking(4, "After"))
        await talk.step(Say("Shipped."))

    after = talk.sim.requests[2:]
    assert [notes(request) for request in after] == [[5]] * 3
    assert thoughts(talk.last) == [None, None, "After 3", "After 4"]
    assert talk.last.cached_tokens == after[-2].prompt_tokens


@every_server
async def test_a_repaired_call_whose_blocks_were_dropped_does_not_end_the_turn(server):
    async with talking(server) as talk:
        await talk.step(looking(1))
        await talk.step(looking(2))
        call = replace(talk.messages[-2].calls[0], id="repaired", arguments="{}")
        talk.messages[-2:] = [
            replace(talk.messages[-2], calls=(call,), native=None),
            replace(talk.messages[-1], call_id="repaired"),
        ]
        await talk.step(looking(3))
        assert (await talk.step(Say("Shipped."))).text == "Shipped."


async def test_a_step_in_which_claude_did_not_think_keeps_the_thinking_before_it():
    async with talking("older-claude") as talk:
        await talk.step(looking(1, "Think"))
        await talk.step(looking(2, None))
        await talk.ask(Say("Shipped."))

    assert thoughts(talk.last) == ["Think 1", None]


@both_claudes
async def test_a_turn_survives_an_image_being_erased_under_claudes_thinking(server):
    async with talking(server, refusals=1) as talk:
        talk.hear("Whose parcel is this?", (Image(1, "image/png"),))
        await talk.step(looking(), images={1: b"\x89PNG"})
        assert (await talk.step(Say("Yours."))).text == "Yours."

    assert "bound to a different conversation" in talk.sim.refused[0].reason


async def test_claude_compacts_on_the_server_and_only_claude_is_sent_the_block():
    async with talking("claude") as talk, talking("openai") as other:
        await talk.step(Say("Shipped."))
        talk.end_turn()
        summary = await talk.ask(Say("Order 7 has shipped."), compact=True)
        assert (summary.text, talk.last.compact) == ("Order 7 has shipped.", True)
        assert (summary.usage.input, summary.usage.cache_write) == (talk.last.prompt_tokens, 0)

        talk.messages, talk.checkpoint, other.checkpoint = [], summary.native, summary.native
        await talk.step(looking())
        await talk.step(Say("Yes."))
        await other.ask()

    assert (talk.last.messages[0].role, talk.last.messages[0].text) == ("compaction", summary.text)
    assert [message.role for message in other.last.messages] == ["user"]


async def test_a_compaction_that_returns_nothing_is_an_error_with_its_usage():
    async with talking("claude") as talk:
        with pytest.raises(ModelError, match="no summary") as raised:
            await talk.ask(Say(), compact=True)

    assert raised.value.usage.input == talk.last.prompt_tokens


@on("compatible", "openrouter-claude", "openai")
async def test_other_wires_refuse_to_compact_before_anything_is_sent(server):
    async with talking(server) as talk:
        with pytest.raises(ModelError, match="Only Claude"):
            await talk.ask(compact=True)

    assert not talk.sim.requests


async def test_a_think_block_in_the_text_never_reaches_the_chat():
    async with talking("llama.cpp") as talk:
        reply = await talk.ask(Say("<think>\nThey want 7.\n</think>\n\nShipped.", chunk=3))

    assert reply.text == "".join(talk.streamed) == "Shipped."


async def test_once_a_template_is_seen_to_open_the_think_block_its_thinking_is_not_even_streamed():
    async with talking("vllm") as talk:
        first = await talk.ask(Say("They want 7.\n</think>\n\nShipped."))
        talk.streamed.clear()
        second = await talk.ask()
        assert first.text == second.text == "".join(talk.streamed) == "Shipped."
        assert (await talk.ask(Say("No thinking this time."))).text == "No thinking this time."
