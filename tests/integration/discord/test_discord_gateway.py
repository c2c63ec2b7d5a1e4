"""The adapter behind the real inbox and outbox."""

import pytest

from gateway.domain.reply import Reply
from gateway.platforms.discord import DiscordAdapter
from tests.simulators.memory_platform import COMMANDS, commit_reply, ground_with, serving, stored, until


@pytest.fixture
async def ground(dc, database_url, redis_url):
    settings = {"api_url": dc.url, "allowed_chats": ["100"], "allowed_users": ["7"]}
    async with ground_with(database_url, redis_url, discord=settings) as ground:
        yield ground


def gateway(dc, ground):
    return serving(ground, DiscordAdapter(ground.config.settings.discord, dc.token, COMMANDS))


async def test_a_backlog_is_stored_once_and_a_waiting_reply_is_sent_after_a_restart(dc, bot, ground):
    chat = dc.private(7)

    async def kept(count):
        return len(await stored(ground)) >= count

    async with gateway(dc, ground):
        await dc.ready()
        chat.say("0")
        await until(lambda: kept(1))
    for number in range(1, 7):
        chat.say(str(number))
    await commit_reply(ground, bot.address(chat), Reply("Back again."))

    async with gateway(dc, ground):
        assert (await chat.reply()).text == "Back again."
        await until(lambda: kept(7))

    assert [message.text for message in await stored(ground)] == list("0123456")


async def test_commands_pass_the_access_check_like_anything_else(dc, ground):
    allowed, other = dc.group(100), dc.group(200)
    async with gateway(dc, ground):
        await dc.ready()
        allowed.command("compress", user=8)
        other.command("compress", user=8)

        assert "your id is 8" in (await other.reply()).text
        await dc.until(lambda: any(each.ephemeral and "moderators" in each.text for each in allowed.messages))

    assert dc.refused == []
