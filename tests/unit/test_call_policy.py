"""The order of calls, the pauses between attempts, and the cache's lifetime."""

import asyncio

from hypothesis import given
from hypothesis import strategies as st

from workers.models import lifetime
from workers.models.gate import Gate
from workers.models.retry import RetryPolicy


async def visit(gate, order, name, *, summary=False, background=False):
    async with gate.enter(summary=summary, background=background):
        order.append(name)


async def test_a_reply_overtakes_the_summaries_that_were_waiting():
    gate, order = Gate(calls=1, summaries=16), []
    async with asyncio.TaskGroup() as tasks, gate.enter(summary=False, background=False):
        tasks.create_task(visit(gate, order, "background", background=True))
        tasks.create_task(visit(gate, order, "summary", summary=True))
        tasks.create_task(visit(gate, order, "first reply"))
        tasks.create_task(visit(gate, order, "second reply"))
        await asyncio.sleep(0)
    assert order == ["first reply", "second reply", "summary", "background"]


async def test_summaries_at_their_limit_hold_up_no_reply():
    gate, order = Gate(calls=2, summaries=16), []
    async with asyncio.TaskGroup() as tasks, gate.enter(summary=True, background=True):
        tasks.create_task(visit(gate, order, "summary", summary=True))
        await asyncio.sleep(0)
        await visit(gate, order, "reply")
    assert order == ["reply", "summary"]


async def test_no_place_is_lost_to_a_call_cancelled_while_it_waits_or_as_it_is_let_in():
    gate, order = Gate(calls=1, summaries=1), []
    async with gate.enter(summary=False, background=False):
        early, late, last = (asyncio.create_task(visit(gate, order, name)) for name in ("early", "late", "last"))
        await asyncio.sleep(0)
        early.cancel()
    late.cancel()
    await asyncio.wait_for(last, 30)
    assert order == ["last"]


@given(st.integers(1, 10), st.floats(0, 200), st.none() | st.floats(0, 500))
def test_a_pause_obeys_the_provider_and_stays_within_the_bounds(failures, elapsed, retry_after):
    policy = RetryPolicy()
    if (pause := policy.pause(failures, elapsed, retry_after)) is not None:
        assert pause >= (retry_after or 0)
        assert failures < policy.attempts
        assert elapsed + pause <= policy.seconds


def test_calls_that_failed_together_return_apart():
    pauses = {RetryPolicy().pause(1, 0, 20) for _ in range(20)}
    assert len(pauses) == 20
    assert all(20 <= pause < 21 for pause in pauses)


def chosen_after(pauses, lead=0):
    for pause in pauses:
        lead = lifetime.lead_after(lifetime.CLAUDE, lead, pause, reusable=20_000, size=20_300)
    return lifetime.cheaper(lead), lead


def test_the_hour_is_chosen_only_for_pauses_that_it_would_bridge():
    assert chosen_after([30] * 50)[0] == "5m"
    assert chosen_after([30, 30, 30, 900] * 10)[0] == "1h"
    assert chosen_after([30, 30, 30, 8 * 3600] * 10)[0] == "5m"


def test_the_choice_follows_a_chat_that_changes_its_habits():
    _, lead = chosen_after([30, 900] * 500)
    assert chosen_after([30, 30, 8 * 3600] * 50, lead)[0] == "5m"
