"""What a gateway that dies or is replaced leaves behind, on the real adapters."""

import asyncio
from contextlib import asynccontextmanager, suppress
from datetime import UTC, datetime, timedelta

import pytest
from discord.utils import time_snowflake

from gateway import inbox as intake
from gateway.domain.chat import Address
from gateway.domain.reply import Preview, Reply
from gateway.outbox import FILE_GONE_NOTE
from gateway.platforms.discord import DiscordAdapter, shards
from gateway.platforms.discord import previews as discord_previews
from gateway.platforms.telegram import TelegramAdapter
from gateway.platforms.telegram import previews as telegram_previews
from gateway.service import serve
from gateway.store import bookmarks, files, sketches
from tests.simulators.discord import DiscordSimulator
from tests.simulators.memory_platform import COMMANDS, commit_reply, ground_with, rows, serving, stored, unsent, until
from tests.simulators.telegram import TelegramSimulator


class Stage:
    def __init__(self, platform, simulator, ground):
        self.platform, self.simulator, self.ground = platform, simulator, ground
        self.chat = simulator.group(-5 if platform == "telegram" else 100)
        self.address = Address(platform, str(self.chat.id), shared=True)

    def adapter(self):
        kind = TelegramAdapter if self.platform == "telegram" else DiscordAdapter
        return kind(getattr(self.ground.config.settings, self.platform), self.simulator.token, COMMANDS)

    def gateway(self):
        return serving(self.ground, self.adapter())

    @asynccontextmanager
    async def doomed_gateway(self):
        """It ends as if killed: nothing is drained, saved or tidied."""
        adapter, ready, before = self.adapter(), asyncio.Event(), asyncio.all_tasks()
        close, adapter.close = adapter.close, lambda: asyncio.sleep(0)
        task = asyncio.create_task(serve(self.ground, adapter, COMMANDS, asyncio.Event(), ready.set))
        await ready.wait()
        yield
        for painter in asyncio.all_tasks() - before:
            if "Previews." in painter.get_coro().__qualname__:
                painter.cancel()
        task.cancel()
        with suppress(asyncio.CancelledError):
            await task
        await close()

    async def previewing(self):
        session_id = await commit_reply(self.ground, self.address)

        async def on_record():
            await self.ground.signals.preview(Preview(self.address, session_id, 1, "", "Half a th"))
            return await rows(self.ground, sketches.sketches.select())

        await until(on_record)

    async def settled(self):
        async def nothing_left():
            return not await unsent(self.ground) and not await rows(self.ground, sketches.sketches.select())

        await until(nothing_left)
        return [message.text for message in self.chat.messages]

    async def kept(self, count):
        async def enough():
            return len(await stored(self.ground)) >= count

        await until(enough)
        return await stored(self.ground)


@pytest.fixture(params=["telegram", "discord"])
async def stage(request, database_url, redis_url, monkeypatch):
    monkeypatch.setattr(telegram_previews, "QUIET_SECONDS", 0)
    monkeypatch.setattr(discord_previews, "QUIET_SECONDS", 0)
    kind = TelegramSimulator if request.param == "telegram" else DiscordSimulator
    async with kind(rate_limits=False) as simulator:
        lists = {"api_url": simulator.url, "allowed_chats": ["-5", "100", "200"]}
        async with ground_with(database_url, redis_url, **{request.param: lists}) as ground:
            yield Stage(request.param, simulator, ground)


on_discord = pytest.mark.parametrize("stage", ["discord"], indirect=True)
on_telegram = pytest.mark.parametrize("stage", ["telegram"], indirect=True)


async def test_the_next_leader_deletes_the_preview_that_a_killed_one_left(stage):
    async with stage.doomed_gateway():
        await stage.previewing()
    assert [message.finished for message in stage.chat.messages] == [False]
    await commit_reply(stage.ground, stage.address, Reply("Done.", turn=1))
    async with stage.gateway():
        assert await stage.settled() == ["Done."]


async def test_a_preview_that_became_the_reply_is_left_alone_by_the_next_leader(stage):
    async with stage.doomed_gateway():
        await stage.previewing()
        (preview,) = stage.chat.messages
        await commit_reply(stage.ground, stage.address, Reply("Done.", turn=1))
        await stage.settled()
    async with stage.gateway():
        assert await stage.settled() == ["Done."]
    assert stage.chat.messages == [preview]


async def test_a_reply_written_over_a_preview_that_is_about_to_be_deleted_is_sent_again(stage):
    async with stage.gateway() as adapter:
        await stage.previewing()
        async with stage.ground.db.connect() as connection:  # As a new leader does, before this one knows of it.
            (doomed,) = await sketches.abandon_all(connection, stage.platform)
        await commit_reply(stage.ground, stage.address, Reply("Done.", turn=1))
        await until(lambda: len(stage.chat.messages) == 2)
        await adapter.erase(doomed)
        assert await stage.settled() == ["Done."]


async def test_a_reply_never_takes_a_preview_that_stands_above_an_earlier_reply(stage):
    async with stage.gateway():
        await stage.previewing()
        await commit_reply(stage.ground, stage.address, Reply("Held up until now."), Reply("Done.", turn=1))
        assert await stage.settled() == ["Held up until now.", "Done."]


async def test_a_file_that_is_gone_or_refused_holds_up_neither_its_reply_nor_the_next(stage):
    session_id = await commit_reply(stage.ground, stage.address)
    async with stage.ground.db.connect() as connection:
        large = await files.save(connection, session_id, files.File("large.txt", "text/plain", b"x"))
    stage.simulator.fail("sendDocument" if stage.platform == "telegram" else "send", 413)
    replies = Reply("Large.", file_id=large), Reply("Erased.", file_id=large + 1), Reply("Next.")
    await commit_reply(stage.ground, stage.address, *replies)
    async with stage.gateway():
        first, refused, erased, following = await stage.settled()
    assert (first, following) == ("Large.", "Next.")
    assert "refused" in refused
    assert erased.startswith("Erased.") and FILE_GONE_NOTE.strip("*") in erased


async def test_a_long_reply_is_laid_out_off_the_event_loop(stage):
    adapter = stage.adapter()
    parts, loops = adapter.parts, []
    adapter.parts = lambda delivery: loops.append(asyncio._get_running_loop()) or parts(delivery)
    await commit_reply(stage.ground, stage.address, Reply("[*a" * 600))
    async with serving(stage.ground, adapter):
        assert await stage.settled()
    assert loops == [None]


@on_discord
async def test_ready_is_not_said_until_every_shard_listens(stage, monkeypatch):
    monkeypatch.setattr(shards, "IDENTIFY_SECONDS", 0.3)
    stage.simulator.shards = 2
    async with stage.gateway():
        assert len(stage.simulator.gateway.identifies) == 2
        stage.chat.command("context")  # Unlike a message, it could not be found in the history later.
        assert [message.text for message in await stage.kept(1)] == ["/context"]


@on_discord
async def test_a_crash_between_a_new_sessions_bookmark_and_its_first_message_loses_nothing(stage, monkeypatch):
    with monkeypatch.context() as patched:
        patched.setattr(intake.Inbox, "_queue", lambda *_: asyncio.Future())
        async with stage.doomed_gateway():
            stage.chat.say("first words")
            await until(lambda: rows(stage.ground, bookmarks.bookmarks.select()))
    async with stage.gateway():
        assert [message.text for message in await stage.kept(1)] == ["first words"]


@on_discord
async def test_a_crash_while_catching_up_on_a_week_loses_nothing_in_a_place_with_no_bookmark(stage, monkeypatch):
    dc, known, new = stage.simulator, stage.chat, stage.simulator.group(200)
    dc.guilds = dict.fromkeys(dc.guilds, "2020-01-01T00:00:00+00:00")

    def days_ago(days):
        return time_snowflake(datetime.now(UTC) - timedelta(days=days))

    dc.commands = {"context": {"id": str(days_ago(30))}}
    session_id = await commit_reply(stage.ground, stage.address)
    async with stage.ground.db.connect() as connection:
        await bookmarks.put(connection, {session_id: str(days_ago(7))})
    with monkeypatch.context() as patched:
        patched.setattr(dc, "next_id", lambda: days_ago(5))
        new.say("five days ago")
    today = known.say("today")

    async def bookmark_has_moved():
        return await rows(stage.ground, bookmarks.bookmarks.select()) == [(session_id, str(today))]

    async def caught_up():
        return not await rows(stage.ground, bookmarks.back_fills.select())

    dc.fail("history", 429, retry_after=600, chat=new.id)
    async with stage.doomed_gateway():
        await until(bookmark_has_moved)
    async with stage.gateway():
        assert [message.text for message in await stage.kept(2)] == ["today", "five days ago"]
        await until(caught_up)


@on_discord
async def test_deleting_or_quoting_any_piece_of_a_paste_names_the_whole_even_after_a_restart(stage):
    chat = stage.chat
    async with stage.gateway():
        first, last = chat.say("a" * 2000, mention=False), chat.say("the end", mention=False)
        await stage.kept(1)
    async with stage.gateway():
        chat.say("what is this?", user=8, reply_to=first)
        chat.delete(first)
        paste, question, deletion = await stage.kept(3)
    assert paste.id == question.quoted_id == deletion.id == str(last)


@on_telegram
async def test_a_supergroups_message_that_comes_before_both_notices_outlives_a_crash(stage, monkeypatch):
    tg = stage.simulator
    supergroup = stage.chat.migrate(-1005, announce=False)
    supergroup.say("early")
    with monkeypatch.context() as patched:
        patched.setattr("gateway.platforms.telegram.adapter.HOLD_SECONDS", 60)
        async with stage.doomed_gateway():
            await supergroup.reply()  # It has been turned away, as a stranger's would be.
            await asyncio.sleep(0.2)
    stage.chat.post(migrate_to_chat_id=supergroup.id)
    async with stage.gateway():
        await tg.confirmed()
    assert [message.text for message in await stored(stage.ground)] == ["early"]
