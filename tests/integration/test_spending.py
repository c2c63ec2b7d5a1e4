"""The ledger and the daily caps."""

import asyncio
from contextlib import AsyncExitStack
from datetime import UTC, datetime
from decimal import Decimal

import pytest
import sqlalchemy as sa

from gateway.domain.chat import Rank, Speaker
from gateway.store import ledger
from gateway.store.database import Database
from gateway.store.ledger import Amount, Settlement
from tests.simulators.model import Fail, ModelSimulator, Price, Say, in_order
from tests.talk import ADMIN, MEMBER, Talk, ledger_rows, models_at, talking, words
from workers.models.model import CapReached, Errand

NOON = datetime(2027, 1, 2, 12, tzinfo=UTC).timestamp()

# A reply of 1,000 tokens costs ten cents, as does the reservation for it.
DIME = {"price": {"input": 0, "output": 100}}


@pytest.fixture
async def sim():
    async with ModelSimulator(clock=lambda: NOON) as sim:
        sim.respond = lambda request: words(999)
        yield sim


async def until_refused(talk, speaker):
    for calls in range(50):
        try:
            await talk.say(speaker=speaker)
        except CapReached as refusal:
            return calls, str(refusal)
    pytest.fail("No cap was met.")


async def spent(db, talk):
    async with db.connect() as connection:
        return await ledger.spent(connection, talk.models.accounts.now().date(), "instance")


@pytest.mark.parametrize("lifetime", ["5m", "1h"])
@pytest.mark.parametrize(
    ("provider", "name", "flavour", "price"),
    [
        ("anthropic", "claude-sonnet-5-5", "generic", Price(2, 10, "0.1")),
        ("openai", "gpt-6.3-astra", "generic", Price(8, 40, "0.4")),
        ("gemini", "gemini-3.5-flash-lite", "gemini", Price("0.3", "2.5", "0.03")),
        ("openrouter", "anthropic/claude-not-in-the-table", "openrouter", Price(7, 31)),
    ],
)
async def test_the_ledger_equals_the_providers_own_bill(db, provider, name, flavour, price, lifetime):
    model = {"provider": provider, "name": name, "cache_lifetime": lifetime}
    async with (
        ModelSimulator(flavour=flavour, prices={name: price}, clock=lambda: NOON) as sim,
        talking(sim, db, model, auxiliary={"compression": {"model": name}}) as talk,
    ):
        for turn in range(6):
            sim.respond = in_order(Fail(503), Say(calls=[("look", {})], thinking="Hm."), Say(), Say(words(300)))
            await talk.say(words(2000))
            sim.advance(400 * turn)
            if turn == 3:
                await talk.summarise(words(5000))
                talk.cut(keep=1)
        total = await spent(db, talk)
    rows = await ledger_rows(db)
    assert len(rows) == len(sim.requests)
    assert sum(row.cost for row in rows) == sim.bill[name] > 0
    assert sum(row.cache_read for row in rows) == sum(request.cached_tokens for request in sim.requests) > 0
    assert (sim.requests[-1].prompt_tokens, 1) in {(row.input, row.cut_id) for row in rows}
    assert total.usd == sim.bill[name]


async def test_a_members_cap_follows_them_across_chats_and_resets_at_local_midnight(sim, db):
    async with talking(sim, db, DIME, timezone="Asia/Tokyo") as talk:
        calls, sentence = await until_refused(talk, MEMBER)
        assert calls == len(sim.requests) == len(await ledger_rows(db)) == 10
        assert "your daily spending cap ($1.00 of $1.00 is used" in sentence
        assert "midnight, Asia/Tokyo time" in sentence
        elsewhere = await Talk.begin(talk.models, db, chat="2")
        assert (await until_refused(elsewhere, MEMBER))[0] == 0
        await talk.say(speaker=Speaker("3", "Cy", Rank.MODERATOR))
        sim.advance(3 * 3600)
        await talk.say(speaker=MEMBER)


@pytest.mark.parametrize(("setting", "words"), [("daily_usd", "the whole bot"), ("chat_daily_usd", "this chat")])
async def test_neither_members_nor_background_work_can_use_up_the_admins_share(sim, db, setting, words):
    async with talking(sim, db, DIME, spending={setting: 1}) as talk:
        calls, sentence = await until_refused(talk, MEMBER)
        assert calls == 8
        assert f"members' share of the daily spending cap for {words}" in sentence
        with pytest.raises(CapReached):
            await talk.summarise(background=True)
        calls, sentence = await until_refused(talk, ADMIN)
        assert calls == 2
        assert f"`spending.{setting}` and restart Pith" in sentence


async def test_workers_that_ask_at_once_cannot_spend_the_same_dollar(sim, database_url, db):
    sim.respond = lambda request: Say(words(999), delay=0.1)
    async with AsyncExitStack() as stack:
        talks = []
        for worker in range(3):
            own = await stack.enter_async_context(Database.open(database_url))
            models = await stack.enter_async_context(models_at(sim, own, DIME))
            talks += [await Talk.begin(models, own, chat=f"{worker}.{chat}") for chat in range(12)]
        ends = await asyncio.gather(*(talk.say(speaker=MEMBER) for talk in talks), return_exceptions=True)
        assert sum(isinstance(end, CapReached) for end in ends) == 26
        assert await spent(db, talks[0]) == Amount(Decimal(1))


async def test_a_member_with_a_dollar_left_gets_a_long_cold_prompt_on_a_dear_model(sim, db):
    async with talking(sim, db, {"provider": "anthropic", "name": "claude-fable-5-2"}) as talk:
        await talk.say(words(78_000), MEMBER)
        await talk.say("And a warm one after it.", MEMBER)


async def test_a_dead_workers_reservation_expires_and_a_slow_ones_still_settles(sim, db):
    async with talking(sim, db, DIME) as talk:
        silent = talk.models.accounts.open(Errand(talk.session, "reply", MEMBER), "simulated", Amount(Decimal(1)))
        async with silent as tab:
            assert (await until_refused(talk, MEMBER))[0] == 0
            sim.advance(601)
            await talk.say(speaker=MEMBER)
            assert ("lost", None) in {(row.outcome, row.cost) for row in await ledger_rows(db)}
            tab.settlement = Settlement("done", cost=Decimal("0.25"))
        assert await spent(db, talk) == Amount(Decimal("0.35"))


async def test_a_stopped_call_is_still_paid_for(sim, db):
    sim.respond, heard = in_order(Say(words(10), hang=True, chunk=100)), asyncio.Event()
    async with talking(sim, db, {"price": {"input": 10, "output": 10}}) as talk:
        call = asyncio.create_task(talk.say(on_text=lambda text: heard.set()))
        await heard.wait()
        call.cancel()
        await asyncio.wait([call])
        (row,) = await ledger_rows(db)
        assert (row.outcome, row.estimated, row.output) == ("stopped", True, 10)
        assert (await spent(db, talk)).usd == row.cost > Decimal("0.015")


async def test_a_call_stopped_at_any_moment_leaves_nothing_reserved(sim, db):
    async with talking(sim, db, DIME) as talk:
        await talk.say()
        for moment in range(25):
            call = asyncio.create_task(talk.summarise())
            await asyncio.sleep(moment / 2000)
            call.cancel()
            await asyncio.wait([call])
        rows = await ledger_rows(db)
        assert "running" not in {row.outcome for row in rows}
        assert (await spent(db, talk)).usd == sum(row.cost for row in rows)


async def test_a_reply_is_settled_though_postgres_dropped_its_connections_meanwhile(sim, db, superuser):
    async with talking(sim, db, DIME) as talk:
        async with db.connect() as connection:
            name = await connection.scalar(sa.select(sa.func.current_database()))

        def respond(request):
            superuser.execute("SELECT pg_terminate_backend(pid, 1000) FROM pg_stat_activity WHERE datname = %s", [name])
            return "Still here."

        sim.respond = respond
        assert (await talk.say()).text == "Still here."
    assert [row.outcome for row in await ledger_rows(db)] == ["done"]


async def test_an_unknown_price_is_capped_in_tokens_and_not_in_dollars(sim, db):
    async with talking(sim, db, spending={"member_daily_usd": 0, "member_daily_tokens": 6000}) as talk:
        calls, sentence = await until_refused(talk, MEMBER)
    assert 0 < calls < 5
    assert "of 6,000 tokens" in sentence
    assert {row.cost for row in await ledger_rows(db)} == {None}


async def test_a_cap_in_dollars_binds_where_only_the_provider_knows_the_price(db):
    async with (
        ModelSimulator(flavour="openrouter", prices={"simulated": Price(0, 300)}) as sim,
        talking(sim, db, {"provider": "openrouter"}) as talk,
    ):
        sim.respond = lambda request: words(999)
        assert (await until_refused(talk, MEMBER))[0] == 4


async def test_a_call_costs_one_statement_before_and_one_after(sim, db):
    async with talking(sim, db, DIME) as talk:
        await talk.say()
        statements = []
        async with db.connect() as connection:
            sa.event.listen(connection.sync_engine, "before_cursor_execute", lambda *event: statements.append(event[2]))
        await talk.say()
    assert len(statements) == 2
