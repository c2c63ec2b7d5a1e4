"""`pith eval recall`, against the model simulator and the offline stand-in."""

import asyncio
import json
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from random import Random

import pytest

from gateway.domain.chat import Address
from gateway.domain.problem import Problem
from gateway.store import ledger, schema, sessions
from pith.evaluation import facts, report
from pith.evaluation import plan as plans
from pith.evaluation.seclusion import throwaway
from pith.sessions.lines import Line
from tests.simulators.memory_platform import rows, until
from tests.simulators.model import Fail, Price, Say, in_order
from tests.simulators.world import CHAT_MODEL, SUMMARY, SUMMARY_MODEL, every_session
from workers import briefing

OPTIONS = plans.Options(engines=(), facts=6, compactions=2, seed=1, talk=None)
ACCOUNTS = {"ledger", "purses", "limits"}
"""`limits` is what the provider says of its models' windows."""


async def evaluate(ground, **changes):
    plan = await plans.make(ground, replace(OPTIONS, **changes))
    return plan, await plans.carry_out(ground, plan, lambda step: None)


async def tables_with_rows(ground):
    return {name for name, table in schema.every_table().tables.items() if await rows(ground, table.select())}


async def test_answers_are_scored_for_what_they_hold_and_none_helps_the_next(world, operator):
    async with operator() as ground:
        plan = await plans.make(ground, OPTIONS)
        first, _, corrected, *_ = plan.facts
        answers = {first.question: f"It is **{first.value.lower()}**.", corrected.question: corrected.outdated}
        world.answer = lambda request: Say(
            next((answer for asked, answer in answers.items() if asked in request.text), "No idea, zebra.")
        )
        (trial,) = await plans.carry_out(ground, plan, lambda step: None)
    (scores,) = report.as_json(plan, [trial])["engines"]
    assert (scores["total"]["answered"], scores["total"]["outdated"], scores["compactions"]) == (1, 1, 2)
    assert scores["by_kind"][first.kind]["answered"] == 1
    assert scores["usage"]["input_tokens"] == sum(request.prompt_tokens for request in world.sim.requests)
    for outcome, request in zip(trial.outcomes, world.asked, strict=True):
        assert outcome.in_prompt == (outcome.fact.value in request.text)
        assert [fact for fact in plan.facts if fact.question in request.text] == [outcome.fact]
        assert SUMMARY in request.text and "zebra" not in request.text


async def test_a_fact_that_is_out_of_the_prompt_is_reported_so_and_the_recall_tool_can_still_find_it(
    world, operator, monkeypatch
):
    async def no_riders(*_):
        pass

    def search_then_quote(request):
        last = request.messages[-1]
        return Say(last.text) if last.role == "tool" else Say(calls=[("recall", {"query": last.text})])

    monkeypatch.setattr(briefing, "add_riders", no_riders)
    world.answer = search_then_quote
    async with operator() as ground:
        _, (trial,) = await evaluate(ground)
    person = next(outcome for outcome in trial.outcomes if outcome.fact.kind == "person")
    assert (person.in_prompt, person.right, person.tool_calls) == (False, True, 1)
    for outcome in trial.outcomes:
        assert not any(other.fact.question in outcome.answer for other in trial.outcomes)


async def test_beside_a_running_pith_it_has_no_other_tool_and_leaves_only_the_ledger(world):
    lab = world.lab("never read")
    calls = [("memory", {"action": "add", "text": "x"}), ("mcp__lab__read", {"what": "x"})]
    world.answer = lambda request: Say("Done.") if request.messages[-1].role == "tool" else Say(calls=calls)
    async with world.running():
        before = await tables_with_rows(world.ground)
        await evaluate(world.ground, facts=2, engines=["trim"])
        assert await tables_with_rows(world.ground) == before | ACCOUNTS
        assert {row.purpose for row in await rows(world.ground, ledger.ledger.select())} == {"eval"}
    assert {tuple(request.tool_names) for request in world.asked} == {("expand", "recall")}
    assert all("no tool named" in message.text for message in world.asked[1].messages[-2:])
    assert not lab.calls and not world.summarised


async def test_a_failure_a_cap_or_an_interruption_ends_it_with_no_score_and_nothing_left(world, operator):
    async with operator() as ground:
        world.summarise = lambda request: Fail(400)
        with pytest.raises(Problem, match="summariser failed"):
            await evaluate(ground)
        world.answer = lambda request: Say("late", delay=30)
        running = asyncio.create_task(evaluate(ground, engines=["trim"]))
        await until(lambda: world.asked)
        running.cancel()
        await asyncio.gather(running, return_exceptions=True)
    world.configure(model={"price": {"input": 5, "output": 25}}, spending={"daily_usd": 0.001})
    async with operator() as ground:
        with pytest.raises(Problem, match="daily spending cap"):
            await evaluate(ground, engines=["trim"])
        assert await tables_with_rows(ground) <= ACCOUNTS


async def test_one_failed_summary_is_stood_in_for_as_in_a_chat_and_reported(world, operator):
    world.summarise = in_order(Fail(400), Say(SUMMARY))
    async with operator() as ground:
        _, (trial,) = await evaluate(ground, facts=1)
    assert (trial.compactions, trial.digested) == (2, 1)


async def test_what_a_killed_evaluation_left_is_removed_by_the_next_and_a_running_one_is_not(operator):
    async with operator() as ground, ground.db.connect() as connection:
        for name, held_for in (("eval/killed", -120), ("eval/running", 5), ("evaluation notes", -120)):
            session = await sessions.ensure(connection, Address("terminal", name))
            row, until_then = sessions.sessions, datetime.now(UTC) + timedelta(seconds=held_for)
            await connection.execute(row.update().where(row.c.id == session.id).values(leased_until=until_then))
        async with throwaway(ground.db):
            pass
        left = [session.address.chat for session in await every_session(ground.db)]
    assert left == ["eval/running", "evaluation notes"]


async def test_on_claude_three_engines_are_compared_for_no_more_than_was_announced(world, operator):
    price = {"input": 5, "output": 25}
    world.sim.prices = dict.fromkeys((CHAT_MODEL, SUMMARY_MODEL), Price(**price))
    world.environment["ANTHROPIC_API_KEY"] = "sk-ant-test"
    world.configure(model={"provider": "anthropic", "price": price}, auxiliary={"compression": {"price": price}})
    async with operator() as ground:
        plan, trials = await evaluate(ground, engines=["all"])
    assert [(trial.engine, trial.fell_back) for trial in trials] == [(name, False) for name in plan.engines]
    assert plan.engines == ["summary", "trim", "claude"]
    assert sum(request.compact for request in world.asked) == 2 and not world.sim.refused
    assert trials[1].bill.hit_rate > 0.6
    # The estimate allows for summaries and answers of full length, and the simulator's are a line each.
    assert 0.25 < float(sum(world.sim.bill.values())) / plan.estimate.usd < 1


async def test_elsewhere_the_claude_engine_is_refused_or_left_out_in_so_many_words(operator):
    async with operator() as ground:
        with pytest.raises(Problem, match="provider is anthropic"):
            await plans.make(ground, replace(OPTIONS, engines=["claude"]))
        plan = await plans.make(ground, replace(OPTIONS, engines=["all"]))
    assert plan.engines == ["summary", "trim"] and "left out" in report.announcement(plan)


async def test_facts_are_planted_in_a_given_conversation_and_all_leave_the_view(world, operator):
    talk = [Line("user", f"our own line {n}", author=f"member{n % 3}", addressed=False) for n in range(30)]
    async with operator() as ground:
        plan, _ = await evaluate(ground, talk=talk)
    assert "our own line 17" in "".join(request.text for request in world.summarised)
    standing = "".join(message.text for message in world.asked[0].messages[4:-1])
    assert standing and not any(fact.telling[0].text in standing for fact in plan.facts)


async def test_the_command_works_offline_on_a_4k_window(world):
    world.settings = {"model": {"provider": "offline", "context_length": 4096}}
    code, output = await world.run("eval", "recall", "--json")
    announced, _, printed = output.partition("\n\n")
    (scores,) = json.loads(printed)["engines"]
    assert code == 0 and "This will take roughly" in announced
    assert scores["total"]["answered"] > 0 and max(fact["prompt_tokens"] for fact in scores["facts"]) < 4096


def test_the_most_facts_all_differ_and_a_seed_repeats_them():
    planted = facts.facts(192, Random(3), 5)
    assert planted == facts.facts(192, Random(3), 5) != facts.facts(192, Random(4), 5)
    assert len({fact.question for fact in planted}) == len({fact.value for fact in planted}) == 192


@pytest.mark.parametrize(
    ("text", "value", "held"),
    [
        ("Call +1 (415) 555-0132.", "+1 415 555 0132", True),
        ("It runs v4.12.30", "4.12.30", True),
        ("订单号是ORD-48213。", "ORD-48213", True),
        ("ORD-482130", "ORD-48213", False),
        ("We could steal it", "teal", False),
        ("$1547.50", "$547.50", False),
    ],
)
def test_a_value_counts_however_it_is_written_but_only_whole(text, value, held):
    assert facts.holds(text, value) == held
