"""One writer for each session, and recovery from whatever is lost."""

import asyncio
from contextlib import ExitStack, suppress

import pytest
import sqlalchemy as sa
from rq import Worker

from gateway.domain.reply import Reply
from gateway.store import commits, inbox, leases, sessions
from gateway.store.database import DATABASE_DOWN, POOL_SIZE
from gateway.store.outbox import outbox
from tests.simulators.memory_platform import postgres_away, private, rows, says, unsent, until
from tests.simulators.model import Say
from tests.simulators.world import every_session
from workers import admission, failures, keeper, upkeep
from workers.keeper import LeaseLost, Watch
from workers.lease import Lease, under_lease
from workers.runner import Runner


async def a_waiting_session(db):
    async with db.connect() as connection:
        session = await sessions.ensure(connection, private("5"))
        await inbox.add(connection, session.id, "1", says("5", "hello").message, "waiting")
        return await leases.take(connection, session.id, "hygiene")


async def test_a_holder_that_slept_past_its_lease_cannot_write(world):
    async with world.running(roles=["compact"]):
        db = world.ground.db
        stale = await a_waiting_session(db)
        async with db.connect() as connection:
            assert await leases.take(connection, stale.id, "hygiene") is None
            await connection.execute(sessions.sessions.update().values(leased_until=sa.func.now() - leases.TERM))
            assert await leases.take(connection, stale.id, "hygiene")
        lease = Lease(world.runtime, stale, Watch(stale))
        lease.reply(Reply("from the past"))
        with pytest.raises(LeaseLost):
            await lease.commit()
        assert await unsent(world.ground) == []


async def test_a_message_that_arrives_as_the_holder_lets_go_leaves_the_session_due(db):
    held = await a_waiting_session(db)

    async def let_go():
        async with db.connect() as connection:
            (letter,) = await inbox.waiting(connection, held.id, 10)
            return await commits.make(connection, held, held, [letter.id], keep=False)

    async with db.transaction() as arriving:
        await inbox.add(arriving, held.id, "2", says("5", "one more").message, "waiting")
        leaving = asyncio.create_task(let_go())
        await asyncio.sleep(0.1)
    assert (await leaving).due == "hygiene"


async def test_a_commit_that_is_sent_twice_writes_once(db):
    held = await a_waiting_session(db)
    async with db.connect() as connection:
        (letter,) = await inbox.waiting(connection, held.id, 10)
        replies = [Reply("one"), Reply("two")]
        assert await commits.make(connection, held, held, [letter.id], (), replies, keep=True)
        assert await commits.make(connection, held, held, [letter.id], (), replies, keep=True) is None
        assert (await connection.scalars(sa.select(outbox.c.reply).order_by(outbox.c.id))).all() == replies
        assert (await sessions.get(connection, held.id)).pending == 0


async def test_a_turn_stays_under_hygienes_lease_unless_some_worker_is_only_an_agent(world):
    async def leases_for_a_turn():
        before = (await world.session()).fence
        await world.ask("hello again")
        await world.settled()
        return (await world.session()).fence - before

    async def takes_two():
        return await leases_for_a_turn() == 2

    world.configure(rate_limit={"messages_per_minute": None})
    async with world.running():
        await world.ask("hello")
        await world.settled()
        assert await leases_for_a_turn() == 1
        stopping = asyncio.Event()
        apart = asyncio.create_task(Runner(world.runtime, ["agent"]).run(stopping))
        await until(takes_two)
        stopping.set()
        await apart


async def test_with_no_job_ever_reaching_redis_the_sweeper_finds_the_work(world):
    async with world.running():
        await until(lambda: Worker.all(world.ground.queues.redis))
        async with world.ground.db.connect() as connection:
            session = await sessions.ensure(connection, private(str(world.private.id)))
            await inbox.add(connection, session.id, "1", says("1", "hello").message, "waiting")
        world.ground.queues.redis.flushall()
        assert await world.reply() == "OK."
        roles = ["agent", "compact", "hygiene"]
        await until(lambda: [sorted(each.queue_names()) for each in Worker.all(world.ground.queues.redis)] == [roles])


async def test_an_answer_that_arrives_while_postgres_is_away_is_kept_and_not_paid_for_twice(
    world, superuser, database_url
):
    world.answer = lambda request: Say("worth keeping", delay=0.3)
    async with world.running():
        world.private.say("hello")
        await until(lambda: world.asked)
        with postgres_away(superuser, database_url):
            await asyncio.sleep(1)
        assert await world.reply() == "worth keeping"
    assert len(world.asked) == 1


async def test_a_message_that_fails_every_time_is_set_aside_and_its_chat_goes_on(world, monkeypatch):
    unpack = admission.unpack

    async def choke(runtime, session, message):
        assert message.text != "poison"
        return await unpack(runtime, session, message)

    monkeypatch.setattr(admission, "unpack", choke)
    monkeypatch.setattr(failures, "MOST_STRIKES", 2)
    async with world.running():
        world.private.say("poison")
        world.private.say("wholesome")
        assert "set it aside" in await world.reply()
        assert await world.reply() == "OK."
        (aside,) = await rows(world.ground, inbox.inbox.select().where(inbox.inbox.c.state == "aside"))
    assert aside.message.text == "poison"
    world.logs.clear()


async def strikes(db):
    return [session.strikes for session in await every_session(db)]


async def expire_leases(db):
    async with db.connect() as connection:
        await connection.execute(sessions.sessions.update().values(leased_until=sa.func.now() - leases.TERM))


async def test_a_message_whose_worker_was_killed_again_and_again_before_it_could_try_is_still_answered(world, db):
    session = await a_waiting_session(db)
    for _ in range(2 * failures.MOST_STRIKES):
        await expire_leases(db)
        async with db.connect() as connection:
            await leases.take(connection, session.id, "hygiene")
    await expire_leases(db)
    chat = world.tg.private(5)
    async with world.running():
        assert await world.reply(chat) == "OK."


async def test_outages_and_lost_leases_leave_no_strike(world, db, superuser, database_url, monkeypatch):
    monkeypatch.setattr(keeper, "RENEW_EVERY", 0.05)
    session = await a_waiting_session(db)

    async def frozen(lease):
        raise LeaseLost

    async def back_to_one():
        return await strikes(world.ground.db) == [1]

    async with world.running(roles=["compact"]):
        await expire_leases(db)
        await under_lease(world.runtime, session.id, "hygiene", frozen)
        await until(back_to_one)

        await expire_leases(db)
        with ExitStack() as outage, pytest.raises(ExceptionGroup):

            async def cut_off(lease):
                outage.enter_context(postgres_away(superuser, database_url))
                async with asyncio.TaskGroup() as tasks:  # As summaries are written.
                    tasks.create_task(strikes(world.ground.db))

            await under_lease(world.runtime, session.id, "hygiene", cut_off)
        await until(back_to_one)


async def test_sessions_that_died_beside_one_that_kills_its_workers_are_kept_apart_from_it(world, db):
    async with db.connect() as connection:
        killer, innocent = [await sessions.ensure(connection, private(user)) for user in "56"]
        await connection.execute(sessions.sessions.update().values(due="hygiene", strikes=leases.DANGEROUS_FROM))
    ran = []

    async def about_to_kill(lease):
        await under_lease(world.runtime, innocent.id, "hygiene", ran.append)
        ran.append(await strikes(db))

    async with world.running(roles=["compact"]):
        await under_lease(world.runtime, killer.id, "hygiene", about_to_kill)
    assert ran == [[leases.DANGEROUS_FROM + 1, leases.DANGEROUS_FROM]]


async def test_being_cut_off_for_freezing_inside_a_transaction_counts_as_an_outage(db):
    with pytest.raises(DATABASE_DOWN):
        async with db.transaction() as transaction:
            await transaction.execute(sa.text("SET idle_in_transaction_session_timeout = 50"))
            await asyncio.sleep(0.3)
            await transaction.execute(sa.select(1))


async def test_a_loop_that_outwaits_outages_can_be_cancelled_at_any_moment(db):
    async def sweep():
        while True:
            with suppress(*DATABASE_DOWN):
                async with db.connect() as connection:
                    await connection.execute(sa.select(1))

    for steps in range(40):
        loops = [asyncio.create_task(sweep()) for _ in range(POOL_SIZE + 3)]
        for _ in range(steps):
            await asyncio.sleep(0)
        for loop in loops:
            loop.cancel()
        _, running = await asyncio.wait(loops, timeout=10)
        assert not running


async def test_a_compaction_that_fails_after_each_commit_still_runs_out_of_strikes(world, monkeypatch):
    async def broken(*_):
        raise RuntimeError("a fault in compaction")

    monkeypatch.setattr(upkeep, "at_hard_line", broken)
    monkeypatch.setattr(failures, "MOST_STRIKES", 2)
    async with world.running():
        for _ in range(4):
            world.group.say("the " * 7500, user=3, mention=False)
        assert "set it aside" in await world.ask("hello", world.group, user=3)
    world.logs.clear()
