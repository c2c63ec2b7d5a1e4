"""What each provider's cache gives back, and what it is paid."""

import pytest

from tests.integration.wires.talk import SERVERS, looking, on, talking
from tests.simulators.model import Price, Say

with_breakpoints = on("claude", "older-claude", "openrouter-claude", "openai")
LARGE = "a line of the order's history\n" * 40


@on(*(name for name in SERVERS if name != "ollama"))
async def test_each_request_reads_what_the_one_before_it_sent(server):
    async with talking(server) as talk:
        await talk.step(looking(1), LARGE)
        for answer in (looking(2), looking(3), Say("Shipped.")):
            before = talk.last.prompt_tokens
            usage = (await talk.step(answer, LARGE)).usage
            assert usage.cache_read == talk.last.cached_tokens >= before - 128


@with_breakpoints
@pytest.mark.parametrize("thinking", ["Think", None])
async def test_after_ninety_slow_steps_shrink_all_before_them_is_still_read(server, thinking):
    async with talking(server) as talk:
        talk.hear("An earlier question. " * 500)
        await talk.step(Say("An earlier answer."))
        talk.end_turn()
        talk.hear("Check every order.")
        for order in range(90):
            await talk.step(looking(order, thinking), LARGE)
            talk.sim.advance(60)
        await talk.step(Say("All shipped."))
        talk.end_turn()
        talk.hear("Thanks.")
        usage = (await talk.ask()).usage

    assert usage.cache_read >= talk.sim.requests[1].prompt_tokens


@with_breakpoints
async def test_a_flood_of_group_messages_does_not_hide_the_cached_prefix(server):
    async with talking(server) as talk:
        await talk.step(Say("Shipped."))
        talk.end_turn()
        for number in range(100):
            talk.hear(f"Chatter {number}.")
        usage = (await talk.ask()).usage

    assert usage.cache_read == talk.sim.requests[0].prompt_tokens


@with_breakpoints
async def test_a_cut_still_reads_the_system_prompt(server):
    async with talking(server) as talk:
        await talk.step(Say("Shipped."))
        talk.messages = []
        talk.hear("A summary of everything.")
        usage = (await talk.ask()).usage

    assert usage.input - usage.cache_read == talk.last.messages[0].tokens


@with_breakpoints
@pytest.mark.parametrize(("lifetime", "survives"), [("5m", False), ("1h", True)])
async def test_only_the_longer_lifetime_outlasts_a_pause_and_it_is_reported_as_such(server, lifetime, survives):
    async with talking(server) as talk:
        first = (await talk.step(Say("Shipped."), cache_lifetime=lifetime)).usage
        talk.end_turn()
        talk.sim.advance(45 * 60)
        talk.hear("Back again.")
        second = (await talk.ask(cache_lifetime=lifetime)).usage

    assert first.cache_write == first.input
    assert first.cache_write_long == second.cache_read == (first.input if survives else 0)


@on("claude", "openai")
async def test_what_goes_when_the_turn_ends_is_never_written_at_the_higher_price(server):
    async with talking(server) as talk:
        await talk.step(looking(), LARGE, cache_lifetime="1h")
        usage = (await talk.ask(Say("Shipped."), cache_lifetime="1h")).usage

    assert usage.cache_write > usage.cache_write_long == 0


@with_breakpoints
async def test_a_prompt_that_will_not_come_again_pays_for_no_write(server):
    async with talking(server, prices={SERVERS[server][2]: Price(1_000_000, 0)}) as talk:
        usage = (await talk.ask(cache_key="", cache_lifetime="1h")).usage

    assert usage.cache_write == 0
    assert talk.last.cost == usage.input


@on("openai", "older-openai")
async def test_openai_gets_one_key_for_a_session_which_does_not_name_it(server):
    async with talking(server) as talk:
        for key in ("telegram:12345" * 9, "telegram:12345" * 9, "telegram:678"):
            await talk.ask(cache_key=key)

    first, again, other = (request.cache_key for request in talk.sim.requests)
    assert first == again != other
    assert "telegram" not in first
