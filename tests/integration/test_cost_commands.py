"""/usage, /model and `pith insights`."""

import json
from dataclasses import replace
from types import SimpleNamespace

import pytest

from gateway.domain.message import Invocation, Message
from gateway.domain.problem import Problem
from gateway.store import sessions
from pith import report
from tests.simulators.model import Fail, ModelSimulator, Price, Say, in_order
from tests.talk import ADMIN, MEMBER, Talk, config_for, talking, words
from workers.commands import model, usage
from workers.commands.handler import Call
from workers.models.figures import dollars

SONNET, HAIKU = "claude-sonnet-5-5", "claude-haiku-5-5"
CLAUDE = {"provider": "anthropic", "name": SONNET, "choices": ["claude-opus-5-5"]}
PRICES = {SONNET: Price(2, 10, "0.1"), HAIKU: Price("0.1", "0.5")}


@pytest.fixture
async def sim():
    async with ModelSimulator(prices=PRICES) as sim:
        yield sim


@pytest.fixture
def run(sim, db):
    async def run(command, talk, speaker=ADMIN, argument=""):
        runtime = SimpleNamespace(config=config_for(sim), db=db, models=talk.models)
        typed = Invocation(command.HANDLER.command.name, argument)
        message = Message(talk.session.address, "1", speaker, "", talk.models.accounts.now(), command=typed)
        answer = await command.HANDLER.run(Call(runtime, talk.session, message))
        async with db.connect() as connection:
            talk.session = replace(talk.session, chat=(await sessions.get(connection, talk.session.id)).chat)
        return answer

    return run


async def long_chat(talk, *, compacting):
    talk.system = f"{talk.session.id}{talk.system}"  # or Claude would serve one chat from the other's cache
    for turn in range(40):
        await talk.say(f"{turn}{words(3000 if turn < 10 else 20)}", MEMBER)
        if compacting and turn == 9:
            await talk.summarise(words(27_000))
            talk.cut(keep=1)


async def test_usage_reports_the_bill_and_the_saving_that_a_run_without_compaction_bears_out(sim, db, run):
    async with talking(sim, db, CLAUDE) as talk:
        await long_chat(await Talk.begin(talk.models, db, chat="2"), compacting=False)
        uncompacted = sim.bill.pop(SONNET)
        await long_chat(talk, compacting=True)
        answer = await run(usage, talk, MEMBER)
    billed = sum(sim.bill.values())
    assert "Model calls: 41 (1 for summaries)" in answer
    assert f"Cost: {dollars(billed)}" in answer
    assert "Caching saved $" in answer
    claimed = float(answer.partition("Compaction saved $")[2].split()[0])
    assert claimed == pytest.approx(float(uncompacted - billed), rel=0.02)
    assert f"Today you have spent {dollars(sim.bill[SONNET] + uncompacted)} of $1.00." in answer


async def test_usage_admits_that_a_fresh_summary_has_not_paid_off(sim, db, run):
    async with talking(sim, db, CLAUDE) as talk:
        await talk.say()
        await talk.summarise(words(5000))
        assert f"Compaction has so far cost {dollars(sim.bill[HAIKU])} more than it saved" in await run(usage, talk)


async def test_usage_shows_an_unknown_price_as_unknown_and_starts_again_with_the_session(sim, db, run):
    sim.respond = in_order(Fail(503), Say("OK."))
    async with talking(sim, db) as talk:
        await talk.say()
        answer = await run(usage, talk)
        assert "Cost: unknown" in answer
        assert "2 (1 failed)" in answer
        assert "$" not in answer
        talk.session = replace(talk.session, started_at=talk.models.accounts.now())
        assert await run(usage, talk) == "This session has made no model calls yet."


async def test_an_admin_changes_the_model_and_is_told_what_the_lost_cache_costs(sim, db, run):
    async with talking(sim, db, CLAUDE) as talk:
        await talk.say(words(40_000))
        assert "`claude-opus-5-5` (200,000-token window, $4.00 in" in await run(model, talk, MEMBER)
        with pytest.raises(Problem, match="Only an admin"):
            await run(model, talk, MEMBER, "claude-opus-5-5")
        answer = await run(model, talk, ADMIN, " Claude-Opus-5-5 ")
        assert "Changing loses the cache" in answer
        assert "for about $0.2075 in place of $0.0042" in answer
        assert (await talk.models.chat(talk.session.chat.preferences)).name == "claude-opus-5-5"
        await run(model, talk, ADMIN, "default")
        assert talk.session.chat.preferences.model is None


@pytest.mark.parametrize("name", ["simulatd", "two words", "x" * 4000])
async def test_a_name_that_nobody_knows_changes_nothing(sim, db, run, name):
    async with talking(sim, db) as talk:
        with pytest.raises(Problem, match="Choose from `simulated`"):
            await run(model, talk, ADMIN, name)


async def test_insights_add_up_by_each_heading_and_a_chats_title_stays_text(sim, db, capsys):
    async with talking(sim, db, CLAUDE) as talk:
        sim.advance(-40 * 86400)
        await talk.say()
        sim.bill.clear()
        group = await Talk.begin(talk.models, db, chat="-7", title="[red]Club\x1b[2J")
        for _ in range(2):
            sim.advance(20 * 86400)
            await group.say()
            await group.summarise()
    async with talking(sim, db) as local:
        await local.say()
    found = await report.gather(db, "UTC", days=30)

    data = json.loads(report.as_json(found))
    assert data["total"]["cost"] == float(sum(sim.bill.values()))
    assert [row["calls"] for row in data["by_day"]] == [2, 3]
    assert [row["purpose"] for row in data["by_purpose"]] == ["reply", "summary"]
    costs = {row["model"]: row["cost"] for row in data["by_model"]}
    assert costs == {SONNET: float(sim.bill[SONNET]), HAIKU: float(sim.bill[HAIKU]), "simulated": None}

    capsys.readouterr()
    report.show(found)
    shown = capsys.readouterr().out
    assert "telegram:-7 [red]Club" in shown
    assert "\x1b[2J" not in shown
    assert "█" in shown
    assert "1 call at an unknown price" in shown
