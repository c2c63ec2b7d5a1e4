"""From the outbox to the chat: order, pauses, crashes, previews and the change of leader."""

import asyncio
import sys
import threading
import time

import pytest

from gateway import leadership, outbox, service
from gateway.domain.chat import Preferences
from gateway.domain.problem import Problem
from gateway.domain.reply import Preview, Reply
from gateway.platforms.port import NotNow, Undeliverable
from gateway.store import chats, files
from gateway.store.outbox import outbox as outbox_table
from tests.simulators.memory_platform import (
    COMMANDS,
    FRIEND,
    LISTS,
    MemoryAdapter,
    commit_reply,
    ground_with,
    postgres_away,
    private,
    rows,
    says,
    serving,
    stored,
    unsent,
    until,
)

A, B = private("10"), private("11")


@pytest.fixture
async def ground(database_url, redis_url, monkeypatch):
    monkeypatch.setattr(leadership, "BEAT", 0.05)
    async with ground_with(database_url, redis_url, telegram=LISTS) as ground:
        yield ground


@pytest.fixture
def no_polling(monkeypatch):
    monkeypatch.setattr(outbox, "POLL_SECONDS", 600)


async def subscribed(ground):
    await until(lambda: ground.queues.redis.pubsub_numsub("pith:telegram")[0][1])


async def test_a_signal_sends_each_chats_replies_in_order_and_empties_the_outbox(ground, no_polling):
    chats = [private(str(number)) for number in range(20)]

    async def converse(address):
        for number in range(5):
            await commit_reply(ground, address, Reply(f"{number}a|{number}b"))

    async with serving(ground) as adapter:
        await asyncio.gather(*map(converse, chats))
        await until(lambda: sum(map(len, adapter.sent.values())) == 200)
    assert adapter.sent == {chat.chat: [f"{n}{part}" for n in range(5) for part in "ab"] for chat in chats}
    assert await unsent(ground) == []


async def test_a_reply_whose_signal_was_lost_is_found_by_the_poll(ground, monkeypatch):
    monkeypatch.setattr(outbox, "POLL_SECONDS", 0.1)
    async with serving(ground) as adapter:
        await subscribed(ground)
        await asyncio.sleep(0.1)
        await commit_reply(ground, A, Reply("hello"), signal=False)
        await until(lambda: adapter.sent)


async def test_signals_are_heard_again_after_redis_drops_its_clients(ground, no_polling):
    async with serving(ground) as adapter:
        await subscribed(ground)
        ground.queues.redis.client_kill_filter(_type="pubsub")
        await commit_reply(ground, A, Reply("hello"))
        await until(lambda: adapter.sent)


async def test_flood_control_holds_up_no_other_chat(ground, monkeypatch):
    monkeypatch.setattr(service, "DRAIN_SECONDS", 0.1)
    async with serving(ground) as adapter:
        adapter.faults["3"] = [NotNow(600)]
        await commit_reply(ground, A, Reply("1|2|3"), Reply("next"))
        await until(lambda: not adapter.faults["3"])
        await commit_reply(ground, B, Reply("meanwhile"))
        await until(lambda: adapter.sent[B.chat])
    assert adapter.sent[A.chat] == ["1", "2"]


async def test_flood_control_is_waited_out_in_full(ground):
    async with serving(ground) as adapter:
        adapter.faults["3"] = [NotNow(1)]
        began = time.monotonic()
        await commit_reply(ground, A, Reply("1|2|3|4|5"), Reply("next"))
        await until(lambda: "3" in adapter.sent[A.chat])
        assert time.monotonic() - began >= 1
        await until(lambda: "next" in adapter.sent[A.chat])
    assert adapter.sent[A.chat] == ["1", "2", "3", "4", "5", "next"]
    assert len({delivery.key for delivery in adapter.deliveries}) == 2  # A retry has the key of the first attempt.


async def test_a_restart_resumes_at_the_part_that_was_not_sent(ground, monkeypatch):
    monkeypatch.setattr(service, "DRAIN_SECONDS", 0.1)
    async with serving(ground) as before:
        before.faults["3"] = [asyncio.Event()]
        await commit_reply(ground, A, Reply("1|2|3|4"))
        await until(lambda: not before.faults["3"])
    async with serving(ground) as after:
        await until(lambda: "4" in after.sent[A.chat])
    assert (before.sent[A.chat], after.sent[A.chat]) == (["1", "2"], ["3", "4"])


async def test_replies_that_cannot_be_sent_are_set_aside_and_block_nothing(ground):
    adapter = MemoryAdapter()
    adapter.faults.update(blocked=[Undeliverable("bot was blocked")], poison=[ValueError()] * 9, once=[ValueError()])
    await commit_reply(ground, A, Reply("blocked"), Reply("poison"), Reply("once"))
    session_id = await commit_reply(ground, B)
    async with ground.db.connect() as connection:
        await connection.exec_driver_sql(f"INSERT INTO outbox (session_id, reply) VALUES ({session_id}, 'not JSON')")
    await commit_reply(ground, B, Reply("readable"))
    async with serving(ground, adapter):
        pass
    notice = outbox.SET_ASIDE_NOTICE
    assert adapter.sent == {A.chat: ["once", notice], B.chat: ["readable", notice]}
    kept = await rows(ground, outbox_table.select().with_only_columns(outbox_table.c.problem).order_by("id"))
    assert kept == [("bot was blocked",), ("ValueError",), ("ValidationError",)]
    assert await unsent(ground) == [Reply("")] * 3  # No words are left where /forget does not look.


async def test_a_reply_carries_a_file_of_its_own_session_only(ground):
    report = files.File("report.md", "text/markdown", b"private")
    session_id = await commit_reply(ground, A)
    async with ground.db.connect() as connection:
        file_id = await files.save(connection, session_id, report)
    for address in (A, B):
        await commit_reply(ground, address, Reply("here", file_id=file_id))
    async with serving(ground) as adapter:
        pass
    assert {delivery.address: delivery.file for delivery in adapter.deliveries} == {A: report, B: None}


async def test_the_latest_preview_wins_and_none_delays_or_follows_the_reply(ground):
    session_id, other = await commit_reply(ground, A), await commit_reply(ground, B)

    async def preview(turn, text):
        """Returns once the gateway has dealt with it."""
        await ground.signals.preview(Preview(A, session_id, turn, "", text))
        await ground.signals.preview(probe := Preview(B, other, 1, "", text))
        await until(lambda: probe in adapter.shown)

    async with serving(ground) as adapter:
        await subscribed(ground)
        slow = asyncio.Event()
        adapter.faults["show"] = [slow]
        for text in ("a", "ab", "abc"):
            await preview(1, text)
        adapter.faults["show"] = [asyncio.Event()]  # The next call never returns.
        slow.set()
        await until(lambda: not adapter.faults["show"])
        await preview(1, "abcd")
        adapter.faults["done"] = [sending := asyncio.Event()]
        await commit_reply(ground, A, Reply("done", turn=1))
        await until(lambda: not adapter.faults["done"])
        await preview(1, "while it is sent")
        await preview(3, "the next turn")
        assert len([shown for shown in adapter.shown if shown.address == A]) == 2
        sending.set()
        await until(lambda: adapter.sent)
        await preview(1, "a straggler")
    assert [shown.text for shown in adapter.shown if shown.address == A] == ["a", "abc", "the next turn"]


async def test_focus_blanks_the_activity_of_its_chat_alone(ground):
    ids = {address: await commit_reply(ground, address) for address in (A, B)}
    async with ground.db.transaction() as transaction:
        chat = await chats.ensure(transaction, A, "")
        await chats.choose(transaction, chat.id, lambda _: Preferences(hide_activity=True))
    async with serving(ground) as adapter:
        await subscribed(ground)
        for address, session_id in ids.items():
            await ground.signals.preview(Preview(address, session_id, 1, "", "text", "Searching"))
        await until(lambda: len(adapter.shown) == 2)
    assert {shown.address: shown.activity for shown in adapter.shown} == {A: "", B: "Searching"}


@pytest.mark.parametrize("step", ["connect", "receive"])
async def test_a_problem_of_the_adapter_comes_out_as_it_is(ground, step):
    adapter = MemoryAdapter()
    adapter.faults[step] = [Problem("The token is wrong.")]
    with pytest.raises(Problem, match="token"):
        await service.serve(ground, adapter, COMMANDS, asyncio.Event(), lambda: None)
    assert adapter.closed


async def test_an_outage_at_start_is_waited_out_and_does_not_hold_up_a_stop(ground):
    adapter = MemoryAdapter()
    adapter.faults["connect"] = [NotNow(0.01), NotNow(0.01)]
    async with serving(ground, adapter):
        await until(lambda: adapter.receiving)

    adapter.faults["connect"] = [NotNow(600)]
    stopping = asyncio.Event()
    asyncio.get_running_loop().call_later(0.05, stopping.set)
    await service.serve(ground, adapter, COMMANDS, stopping, lambda: pytest.fail("It is not ready."))


async def test_one_of_two_gateways_leads_and_the_other_takes_over_when_it_stops(ground):
    standby = serving(ground)
    async with serving(ground) as first:
        second = await standby.__aenter__()
        await commit_reply(ground, A, Reply("one"))
        await until(lambda: first.sent)
        assert first.receiving and not second.receiving
    await until(lambda: second.receiving)
    await commit_reply(ground, A, Reply("two"))
    await standby.__aexit__(None, None, None)
    assert (first.sent, second.sent) == ({A.chat: ["one"]}, {A.chat: ["two"]})


async def test_a_part_sent_while_postgres_restarts_is_not_sent_again(ground, superuser, database_url):
    async with serving(ground) as adapter:
        adapter.faults["2"] = [under_way := asyncio.Event()]
        await commit_reply(ground, A, Reply("1|2|3"))
        await until(lambda: not adapter.faults["2"])
        with postgres_away(superuser, database_url):
            await until(lambda: not adapter.receiving)
            under_way.set()
            await asyncio.sleep(0.2)
            assert adapter.sent[A.chat] == ["1", "2"]
        adapter.incoming.put_nowait(says(FRIEND, "back again"))
        await until(lambda: "3" in adapter.sent[A.chat])
        await until(lambda: stored(ground))
    assert adapter.sent[A.chat] == ["1", "2", "3"]


async def test_a_frozen_leader_is_replaced_and_sends_nothing_when_it_wakes(
    ground, database_url, redis_url, monkeypatch
):
    monkeypatch.setattr(leadership, "SILENCE", 4.0)
    await commit_reply(ground, A, Reply("1|2"))
    frozen, thaw = threading.Event(), threading.Event()

    class Freezing(MemoryAdapter):
        def parts(self, delivery):
            frozen.set()
            thaw.wait(30)  # Its whole event loop stands still, with the reply in hand.
            return super().parts(delivery)

    async def first_gateway():
        async with ground_with(database_url, redis_url) as own, serving(own, Freezing()) as adapter:
            await until(lambda: thaw.is_set() and not adapter.receiving, seconds=60)
        return adapter

    first = asyncio.create_task(asyncio.to_thread(asyncio.run, first_gateway()))
    await until(frozen.is_set)
    async with serving(ground) as second:
        await until(lambda: second.sent[A.chat] == ["1", "2"])
        thaw.set()
        assert (await first).sent == {}


_GATEWAY = """
import asyncio, sys
from gateway import leadership
from tests.simulators.memory_platform import ground_with, serving

leadership.SILENCE = 600

async def main():
    async with ground_with(*sys.argv[1:]) as ground, serving(ground):
        print("leading", flush=True)
        await asyncio.sleep(60)

asyncio.run(main())
"""


async def test_a_killed_leader_leaves_no_lock_behind(ground, database_url, redis_url, pytestconfig):
    process = await asyncio.create_subprocess_exec(
        sys.executable, "-c", _GATEWAY, database_url, redis_url, stdout=-1, cwd=pytestconfig.rootpath
    )
    try:
        assert await process.stdout.readline() == b"leading\n"
    finally:
        process.kill()
        await process.wait()
    async with serving(ground) as adapter:
        await until(lambda: adapter.receiving)
