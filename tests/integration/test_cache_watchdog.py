"""The watchdog's account of the cache, and the choice of its lifetime."""

from dataclasses import replace

import pytest
from structlog.testing import capture_logs

from gateway.domain.prompt import UserMessage
from tests.simulators.model import ModelSimulator, Say, in_order
from tests.talk import LOOK, models_at, talking, words

CLAUDE = {"provider": "anthropic", "name": "claude-sonnet-5-5"}


@pytest.fixture
async def sim():
    async with ModelSimulator() as sim:
        yield sim


@pytest.fixture
def logs():
    with capture_logs() as logs:
        yield logs


def misses(logs):
    return [line["reason"] for line in logs if line["event"] == "cache_miss"]


@pytest.mark.parametrize("model", [CLAUDE, {"provider": "openai", "name": "gpt-6.2-sol"}, {}])
async def test_shrunken_turns_cuts_and_lapses_are_planned_and_every_call_logs_its_cached_tokens(sim, db, logs, model):
    async with talking(sim, db, model) as talk:
        for turn in range(8):
            sim.respond = in_order(*[Say(calls=[("look", {})], thinking="Hm.")] * 2, Say("Found."))
            await talk.say(words(2000), result=15_000)
            if turn == 3:
                talk.cut(keep=2)
            if turn == 5:
                sim.advance(24 * 3600)
    assert misses(logs) == []
    logged = [line["cached_tokens"] for line in logs if line["event"] == "model_call"]
    assert logged == [request.cached_tokens for request in sim.requests]
    assert any(logged)


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (lambda talk, sim: setattr(talk, "tools", (replace(LOOK, description="New."),)), "tools changed"),
        (lambda talk, sim: setattr(talk, "system", f"It is 12:01.{talk.system}"), "system changed"),
        (lambda talk, sim: talk.messages.__setitem__(2, UserMessage("Edited.")), "message 3 of 5 (user) changed"),
        (lambda talk, sim: sim.cache.__init__(), "nothing changed, and the provider missed"),
    ],
)
async def test_another_worker_names_the_part_that_broke_the_cache(sim, db, logs, change, reason):
    async with talking(sim, db, CLAUDE) as talk, models_at(sim, db, CLAUDE) as other_worker:
        for _ in range(3):
            await talk.say(words(2000))
        change(talk, sim)
        talk.models = other_worker
        await talk.say()
    assert misses(logs) == [reason]


async def test_a_provider_that_never_reports_a_cache_is_not_said_to_miss(sim, db, logs):
    async with talking(sim, db) as talk:
        for _ in range(3):
            sim.cache.__init__()
            await talk.say(words(5000))
    assert misses(logs) == []


async def test_a_chat_that_pauses_for_twenty_minutes_moves_to_the_hour(sim, db):
    async with talking(sim, db, CLAUDE) as talk:
        model = await talk.model()
        assert not model.cache_warm(talk.session)
        await talk.say()
        assert model.cache_warm(talk.session)
        sim.advance(1200)
        assert not model.cache_warm(talk.session)
        for _ in range(3):
            await talk.say()
            sim.advance(1200)
        assert model.cache_warm(talk.session)
        talk.cut(keep=1)
        assert not model.cache_warm(talk.session)
    assert [max(request.breakpoints.values()) for request in sim.requests] == [300, 300, 3600, 3600]
    assert sim.requests[-1].cached_tokens
