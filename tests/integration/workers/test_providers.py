"""Whole turns on each wire format: thinking, cuts in mid-turn, the cache, and moving between providers."""

import pytest

from tests.simulators.model import Say
from tests.simulators.world import READ, SUMMARY, filler

PROVIDERS = {
    "anthropic": ("claude-sonnet-5-6", "ANTHROPIC_API_KEY", "generic"),
    "openai": ("gpt-6-luna", "OPENAI_API_KEY", "generic"),
    "gemini": ("gemini-3.5-flash-lite", "GEMINI_API_KEY", "gemini"),
    "deepseek": ("deepseek-flash", "DEEPSEEK_API_KEY", "deepseek"),
    "openrouter": ("anthropic/claude-sonnet-5.6", "OPENROUTER_API_KEY", "openrouter"),
}


def use(world, provider):
    name, variable, flavour = PROVIDERS[provider]
    world.sim.become(flavour)
    world.environment[variable] = "a-key"
    world.configure(model={"provider": provider, "name": name, "context_length": 32_000})
    world.configure(auxiliary={"compression": {"context_length": 32_000}})


def working(steps):
    """A model that thinks before each of so many tool steps, and before its answer."""
    done = 0

    def answer(request):
        nonlocal done
        done += 1
        calls = [(READ, {"what": f"{done}.{n}"}) for n in range(2)] if done % (steps + 1) else []
        return Say("" if calls else "finished", calls=calls, thinking=f"private thought {done}")

    return answer


@pytest.mark.parametrize("provider", PROVIDERS)
async def test_a_thinking_model_goes_through_cuts_in_mid_turn_and_its_thoughts_stay_out_of_the_chat(world, provider):
    use(world, provider)
    world.lab(*(filler(1200, f"result-{n}-") for n in range(60)))
    world.answer = working(14)
    async with world.running():
        assert await world.ask("first task") == "finished"
        assert await world.ask("second task") == "finished"
        assert len(await world.compactions()) >= 2
    assert not world.sim.refused
    assert not any("private thought" in text for text in [*world.private.drafts, *(r.text for r in world.summarised)])
    assert not [entry for entry in world.logs if entry["event"] == "cache_miss"]


async def test_a_session_moves_between_providers_with_its_history_and_without_their_thinking(world):
    world.lab("small result")
    for number, provider in enumerate([*PROVIDERS, "anthropic"]):
        use(world, provider)
        world.answer, first = working(1), len(world.asked)
        async with world.running():
            assert await world.ask(f"question {number}") == "finished"
        assert not any("thought" in (message.thinking or "") for message in world.asked[first].messages)
    assert all(f"question {number}" in world.asked[-1].text for number in range(6))
    assert not world.sim.refused


async def test_claudes_own_compaction_is_sent_back_as_its_block_and_spelt_out_for_another_provider(world):
    use(world, "anthropic")
    world.configure(compression={"engine": "claude"})
    world.answer = lambda request: Say(SUMMARY if request.compact else filler(500, "answer"))
    async with world.running():
        await world.ask("hello")
        await world.ask("my lamp order is ORD-48213")
        for _ in range(32):
            await world.ask(filler(500))
        await world.ask("what was my lamp order?")
    last = world.asked[-1]
    assert sum(request.compact for request in world.asked) >= 2
    assert (last.messages[0].role, last.text.count(SUMMARY)) == ("compaction", 1)
    assert "ORD-48213" in last.text

    use(world, "openai")
    async with world.running():
        await world.ask("and now?")
    assert SUMMARY in world.asked[-1].text
    assert not world.summarised
    assert not world.sim.refused
