"""The adapter under the real intake and outbox, on Postgres and Redis."""

import pytest

from gateway.domain.chat import Address
from gateway.domain.reply import Reply
from gateway.ground import open_ground
from gateway.platforms.telegram import TelegramAdapter
from gateway.settings.platforms import TelegramSettings
from gateway.settings.schema import Config, Settings
from tests.simulators.memory_platform import COMMANDS, commit_reply, serving, stored
from tests.simulators.memory_platform import until as eventually


@pytest.fixture
async def ground(tg, tmp_path, database_url, redis_url):
    telegram = TelegramSettings(api_url=tg.url, allowed_users=["7"], allowed_chats=["-5"])
    async with open_ground(Config(tmp_path, Settings(telegram=telegram)), database_url, redis_url) as ground:
        yield ground


def gateway(tg, ground):
    return serving(ground, TelegramAdapter(ground.config.settings.telegram, tg.token, COMMANDS))


async def test_an_update_that_is_delivered_again_after_a_restart_is_stored_once(tg, ground, until):
    tg.private(7).say("hello")
    tg.drop("getUpdates", skip=1, times=1000)  # So the call that would confirm it never gets through.
    async with gateway(tg, ground):
        await eventually(lambda: stored(ground))
        await until(lambda: tg.calls["getUpdates"] > 2)
    assert (len(await stored(ground)), len(tg.updates.unconfirmed)) == (1, 1)
    tg.recover()
    async with gateway(tg, ground):
        await tg.confirmed()
    assert [message.text for message in await stored(ground)] == ["hello"]


async def test_a_long_reply_waits_out_a_pause_and_each_part_arrives_once_in_order(tg, ground):
    chat, parts = tg.private(7), [letter * 4000 for letter in "abcde"]
    tg.fail("sendMessage", 429, retry_after=1, skip=2)
    async with gateway(tg, ground):
        await commit_reply(ground, Address("telegram", "7"), Reply("\n\n".join(parts)))
        arrived = [await chat.reply() for _ in parts]
    assert [message.text for message in chat.messages] == parts
    assert arrived[2].sent_at - arrived[1].sent_at > 0.99


async def test_a_group_that_becomes_a_supergroup_keeps_its_access_and_its_pending_reply(tg, ground):
    group = tg.group(-5, kind="group")
    supergroup = group.migrate(-1005)
    supergroup.say("still here?")
    await commit_reply(ground, Address("telegram", "-5", shared=True), Reply("Written before the move."))
    async with gateway(tg, ground):
        assert (await supergroup.reply()).text == "Written before the move."
        await tg.confirmed()
    assert [message.text for message in await stored(ground)] == ["still here?"]


async def test_a_stranger_is_refused_with_their_id_and_nothing_is_kept_or_downloaded(tg, ground):
    stranger = tg.private(99)
    stranger.document("a.txt", b"a")
    async with gateway(tg, ground):
        assert "your id is 99" in (await stranger.reply()).text
    assert (await stored(ground), tg.calls["getFile"]) == ([], 0)
