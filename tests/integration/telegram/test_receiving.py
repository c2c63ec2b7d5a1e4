"""No update is lost or confirmed early, by polling or by webhook, whatever goes wrong."""

import asyncio
import itertools
import logging
import socket
import traceback

import aiohttp
import pytest
from structlog.testing import capture_logs

from gateway.domain.problem import Problem
from gateway.platforms.port import NotNow
from gateway.platforms.telegram import reception


@pytest.fixture
def port():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return free.getsockname()[1]


async def test_messages_sent_while_the_bot_was_down_all_arrive_in_order(tg, start):
    for number in range(250):
        tg.private(1 + number % 2).say(str(number))
    async with start() as bot:
        await tg.confirmed()
    for odd in (0, 1):
        assert [int(text) for text in bot.intake.texts if int(text) % 2 == odd] == list(range(odd, 250, 2))


async def test_an_update_that_was_not_stored_is_not_confirmed_and_all_come_again_under_the_same_keys(tg, start, until):
    tg.private(3).photo(b"one", "album", media_group_id="album")
    tg.private(1).say("stuck")
    tg.private(3).photo(b"two", media_group_id="album")
    tg.private(3).say("stored")
    async with start() as first:
        first.intake.before = lambda arrival: asyncio.sleep(60 if arrival.message.text == "stuck" else 0)
        await until(lambda: (first.intake.texts, len(tg.updates.unconfirmed)) == (["album", "stored"], 3))
    assert (first.intake.texts, len(tg.updates.unconfirmed)) == (["album", "stored"], 3)
    async with start() as second:
        await tg.confirmed()
    keys = {arrival.key for arrival in first.intake.arrivals}
    assert [arrival.message.text for arrival in second.intake.arrivals if arrival.key not in keys] == ["stuck"]


async def test_ids_that_start_again_lower_after_a_quiet_week_are_not_taken_for_old_ones(tg, bot, until):
    tg.private().say("before")
    await tg.confirmed()
    polls = tg.calls["getUpdates"]
    tg.updates._wake(False)  # The poll ends empty, as it does every half minute.
    await until(lambda: tg.calls["getUpdates"] > polls)
    tg.updates.ids = itertools.count(3)
    tg.private().say("after")
    await tg.confirmed()
    assert bot.intake.texts == ["before", "after"]


async def test_a_malformed_update_blocks_nothing(tg, bot):
    tg.push(message={"message_id": "x", "chat": []})
    tg.push(callback_query={"id": "1"})
    tg.private().say("odd", entities=[{"type": "mention", "offset": 900, "length": -4}])
    tg.private().say("hello")
    await tg.confirmed()
    assert bot.intake.texts == ["odd", "hello"]


async def test_a_message_that_always_fails_is_owned_up_to_and_its_chat_goes_on(tg, bot, monkeypatch):
    async def choke(arrival):
        assert arrival.message.text != "poison"

    monkeypatch.setattr(reception, "_RETRY_PAUSES", (0, 0))
    chat, bot.intake.before = tg.private(), choke
    chat.say("poison")
    chat.say("hello")
    assert (await chat.reply()).text == reception.NOT_TAKEN
    assert (await bot.intake.next()).message.text == "hello"


async def test_polling_rides_out_errors_and_dropped_sockets(tg, start):
    tg.fail("getUpdates", 502)
    tg.drop("getUpdates", after=True)
    tg.private().say("hello")
    async with start() as bot:
        await tg.confirmed()
    assert bot.intake.texts == ["hello"]


async def test_a_second_program_on_the_same_token_is_explained(tg, bot, until):
    with capture_logs() as logs:
        async with aiohttp.ClientSession() as rival:
            await rival.post(f"{tg.url}/bot{tg.token}/getUpdates")
        await until(lambda: logs)
    assert logs[0]["event"].startswith("Another program is receiving")


@pytest.mark.parametrize("token", ["4242:wrong-secret", "wrong-secret", "4242:wrong-secret/../x"])
async def test_a_wrong_token_is_one_sentence_that_does_not_repeat_it(start, token):
    with pytest.raises(Problem, match="TELEGRAM_BOT_TOKEN") as raised:
        async with start(token):
            pass
    assert "wrong-secret" not in "".join(traceback.format_exception(raised.value))


async def test_a_token_that_is_revoked_while_running_is_the_same_sentence(tg, bot):
    tg.fail("getUpdates", 401, description="Unauthorized")
    tg.private().say("hello")
    with pytest.raises(Problem, match="does not accept TELEGRAM_BOT_TOKEN"):
        await bot.receiving
    bot.receiving = asyncio.create_task(bot.adapter.receive(bot.intake))
    await tg.confirmed()


async def test_the_token_is_in_no_log_or_error_even_if_the_server_repeats_it(tg, start, caplog, port):
    caplog.set_level(logging.DEBUG)
    tg.fail("getMe", 500, description=f"No route to /bot{tg.token}/getMe")
    for api_url in (tg.url, f"{tg.url}/elsewhere", f"http://127.0.0.1:{port}"):
        with pytest.raises(NotNow) as raised:
            async with start(api_url=api_url):
                pass
        assert tg.token not in "".join(traceback.format_exception(raised.value))
    async with start() as bot:
        tg.private().document("a.txt", b"a")
        await bot.intake.next()
    assert "getFile" in caplog.text
    assert tg.token not in caplog.text


async def test_a_webhook_is_answered_only_after_storing_and_only_with_the_secret(tg, start, port):
    url, stored = f"http://127.0.0.1:{port}/telegram", asyncio.Event()
    async with start(webhook_url=url, webhook_port=port) as bot, aiohttp.ClientSession() as stranger:
        await tg.ready()
        bot.intake.before = lambda _: stored.wait()
        tg.private().say("hello")
        for headers in ({}, {"X-Telegram-Bot-Api-Secret-Token": "gü€ss"}):
            assert (await stranger.post(url, json=tg.updates.unconfirmed[0], headers=headers)).status == 403
        await asyncio.sleep(0.05)
        assert tg.updates.unconfirmed
        stored.set()
        await tg.confirmed()
    assert (bot.intake.texts, tg.calls["getUpdates"]) == (["hello"], 0)

    tg.private().say("sent between the two")
    async with start() as polling:
        assert (await polling.intake.next()).message.text == "sent between the two"


async def test_a_webhook_address_that_telegram_refuses_is_one_sentence(start, port):
    async with start(webhook_url="https://pith.invalid", webhook_port=port) as bot:
        with pytest.raises(Problem, match=r"refused telegram\.webhook_url"):
            await bot.receiving
