import asyncio
import logging
from itertools import pairwise

import pytest

from gateway.domain.problem import Problem
from gateway.platforms.discord import invite_url, shards, wire
from gateway.platforms.discord.shards import back_off, identify_wait
from gateway.platforms.port import NotNow


@pytest.mark.parametrize("token", ["wrong", "two\nlines", "naïve"])
async def test_a_wrong_token_is_one_sentence(bot, token):
    with pytest.raises(Problem, match=r"^Discord refused DISCORD_BOT_TOKEN"):
        await bot.connect(token)


async def test_a_token_pasted_with_its_prefix_and_a_line_end_works(dc, bot):
    await bot.connect(f"Bot {dc.token}\r\n")

    assert set(dc.commands) == {"compress", "usage"}


async def test_an_outage_at_login_can_be_tried_again(dc, bot):
    dc.fail("application", 503)
    with pytest.raises(NotNow):
        await bot.connect()

    await bot.adapter.connect()

    assert dc.commands


async def test_a_missing_intent_is_one_sentence_and_is_not_retried(dc, bot):
    dc.message_content = False
    await bot.connect()

    with pytest.raises(Problem, match="turn on Message Content Intent"):
        await bot.adapter.receive(bot)
    assert len(dc.gateway.identifies) == 1


async def test_a_token_reset_while_running_is_one_sentence(dc, bot):
    await bot.start()
    dc.token = "another"
    dc.gateway.drop()

    with pytest.raises(Problem, match="DISCORD_BOT_TOKEN"):
        await bot.receiving
    bot.receiving = None


@pytest.mark.parametrize("interrupt", [lambda g: g.drop(), lambda g: g.close(4000), lambda g: g.ask_to_reconnect()])
async def test_an_interrupted_socket_resumes_and_misses_nothing(dc, bot, interrupt):
    await bot.start()
    chat = dc.private(7)
    chat.say("before")
    await bot.heard()
    interrupt(dc.gateway)
    await dc.until(lambda: not dc.gateway.connections)
    chat.say("meanwhile")

    assert [message.text for message in await bot.heard(2)] == ["before", "meanwhile"]
    assert (len(dc.gateway.identifies), dc.gateway.resumes) == (1, 1)


async def test_a_gateway_that_is_down_from_the_start_is_waited_for(dc, bot):
    dc.gateway.reachable = False
    dc.fail("entrance", 503)
    asyncio.get_running_loop().call_later(0.15, setattr, dc.gateway, "reachable", True)
    await bot.start()
    dc.private(7).say("hello")

    assert (await bot.heard())[0].text == "hello"


async def test_sessions_that_keep_being_invalidated_are_started_ever_more_slowly(dc, bot, monkeypatch):
    monkeypatch.setattr(shards, "back_off", lambda failures: 0.02 * 2**failures)
    await bot.start()
    for _ in range(3):
        dc.gateway.invalidate()
        await dc.ready()

    waits = [later - earlier for earlier, later in pairwise(dc.gateway.identifies)]
    assert all(wait >= least for wait, least in zip(waits, (0.04, 0.08, 0.16), strict=True))
    assert 48 <= back_off(10_000) <= 60


def test_a_day_of_crashing_and_restarting_never_spends_the_last_login():
    left, seconds = 1000, 86_400.0
    while True:
        seconds -= 1 + identify_wait(wire.StartLimit(total=1000, remaining=left, reset_after=seconds * 1000))
        if seconds <= 0:
            break
        left -= 1

    assert 0 < left < 50


async def test_with_no_logins_left_a_new_process_waits_for_the_reset(dc, bot):
    dc.logins_left = 0
    await bot.connect()
    bot.receiving = asyncio.create_task(bot.adapter.receive(bot))
    await dc.until(lambda: dc.calls["entrance"] >= 2)
    await asyncio.sleep(0.1)

    assert dc.gateway.identifies == []


async def test_every_shard_is_heard_when_discord_asks_for_more(dc, bot):
    chats = [dc.group(100 + n, guild=(10 + n) << 22) for n in range(3)] + [dc.private(7)]
    await bot.start()
    dc.shards = 3
    dc.gateway.sessions.clear()
    dc.gateway.close(4011)
    await dc.ready()
    for chat in chats:
        chat.say("hello")

    assert {message.address for message in await bot.heard(4)} == set(map(bot.address, chats))
    assert dc.refused == []


async def test_the_library_logs_no_warning_and_no_token(dc, bot, caplog):
    caplog.set_level(logging.WARNING)
    await bot.start()
    chat = dc.private(7)
    chat.command("usage")
    [message] = await bot.heard()
    dc.fail("respond", 429, retry_after=0.01)
    await bot.send(chat, "Nothing yet.", ticket=message.ticket)

    assert caplog.text == ""


def test_the_invitation_asks_for_commands_and_five_permissions():
    permissions = 1 << 10 | 1 << 11 | 1 << 15 | 1 << 16 | 1 << 38

    assert invite_url(42) == (
        f"https://discord.com/oauth2/authorize?client_id=42&scope=bot+applications.commands&permissions={permissions}"
    )
