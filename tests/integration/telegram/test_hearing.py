"""What people do in a Telegram chat, and what the gateway is told of it."""

import asyncio
from datetime import UTC, datetime

import pytest

from gateway.domain.chat import Address, Speaker
from gateway.domain.message import Invocation
from gateway.domain.reply import Button
from gateway.platforms.telegram import lookups, polling


async def test_a_private_message_arrives_with_its_speaker_and_time(tg, bot):
    at = datetime(2027, 1, 1, 8, tzinfo=UTC)
    number = tg.private(7).say("hello \x00\ud800", at=at)
    message = (await bot.intake.next()).message
    assert (message.address, message.id) == (Address("telegram", "7"), str(number))
    assert (message.speaker, message.sent_at, message.addressed) == (Speaker("7", "ana"), at, True)
    assert message.text == "hello \ufffd"


@pytest.mark.parametrize(
    ("typed", "text", "addressed"),
    [
        ("@pith_bot, hello", "hello", True),
        ("😀😀 ask @Pith_Bot about 😀", "😀😀 ask about 😀", True),
        ("thanks @pith_bot!", "thanks!", True),
        ("@pith_bot\nhello", "hello", True),
        ("@pith_bot", "@pith_bot", True),
        ("@pith_bot_fan hello", "@pith_bot_fan hello", False),
        ("write to me@pith_bot.example", "write to me@pith_bot.example", False),
    ],
)
async def test_in_a_group_only_a_mention_of_this_bot_addresses_it(tg, bot, typed, text, addressed):
    tg.group().say(typed, mention=False)
    message = (await bot.intake.next()).message
    assert (message.text, message.addressed) == (text, addressed)


async def test_a_reply_to_the_bot_addresses_it_and_quotes_the_chosen_words(tg, bot):
    chat = tg.group()
    await bot.send(chat, "Take the 9:15 or the 10:40.")
    chat.say("this one", mention=False, reply_to=await chat.reply(), quote={"text": "10:40"})
    message = (await bot.intake.next()).message
    assert (message.addressed, message.quote, message.address.thread) == (True, "Pith: 10:40", "")
    assert message.quoted_id == str(chat.messages[0].id)


async def test_asking_about_someone_elses_photo_brings_the_photo(tg, bot):
    chat = tg.group()
    chat.say("what is this?", reply_to=chat.post(8, "ben", photo=[tg.file(b"jpeg", width=9)], caption="look"))
    await bot.intake.next()
    arrival = await bot.intake.next()
    assert (arrival.message.quote, await arrival.downloads[0].fetch()) == ("ben: look", b"jpeg")


async def test_commands_are_published_and_read_and_other_bots_commands_are_ignored(tg, bot):
    assert list(tg.commands) == ["help", "allow", "compress", "reload_skills"]
    chat = tg.group()
    for typed in ("/compress@other_bot", "/roll 2d6", "/Compress@PITH_bot keep\nthis", "/reload_skills", "/etc/hosts"):
        chat.say(typed, mention=False)
    chat.command("nonsense")
    chat.command("start")
    await tg.confirmed()
    assert not bot.intake.arrivals[0].message.addressed
    assert [arrival.message.command for arrival in bot.intake.arrivals] == [
        None,
        Invocation("compress", "keep\nthis"),
        Invocation("reload_skills"),
        None,
        Invocation("nonsense"),
        Invocation("start"),
    ]


async def test_a_forward_is_marked_and_neither_commands_nor_addresses_the_bot(tg, bot):
    tg.group().say("/allow @pith_bot", mention=False, forward_origin={"sender_user_name": "Ben"})
    message = (await bot.intake.next()).message
    assert (message.text, message.command, message.addressed) == ("[forwarded from Ben]\n/allow", None, False)


async def test_two_bots_in_one_group_cannot_wake_each_other(tg, bot):
    chat = tg.group()
    chat.say("beep", **{"from": {"id": 99, "is_bot": True, "first_name": "Other"}})
    chat.say("boop", **{"from": tg.me})
    chat.say("hello")
    await tg.confirmed()
    assert bot.intake.texts == ["hello"]


async def test_moderators_are_those_whom_telegram_names(tg, bot):
    chat = tg.group(moderators=[7])
    chat.command("compress", user=7)
    chat.command("compress", user=8)
    owner, member = await bot.intake.next(), await bot.intake.next()
    tg.fail("getChatMember", 502)
    assert (await owner.moderates(), await member.moderates()) == (True, False)


async def test_an_anonymous_admin_moderates_and_a_foreign_channel_does_not_and_neither_is_the_placeholder(tg, bot):
    chat = tg.group(-1001, moderators=[136817688])
    chat.anonymous("/compress", mention=False)
    placeholder = {"id": 136817688, "is_bot": True, "first_name": "Channel"}
    chat.command("compress", sender_chat={"id": -5, "type": "channel", "title": "Ads"}, **{"from": placeholder})
    admin, channel = await bot.intake.next(), await bot.intake.next()
    assert (admin.message.speaker.id, await admin.moderates()) == ("chat:-1001", True)
    assert (channel.message.speaker, channel.moderates) == (Speaker("chat:-5", "Ads"), None)


async def test_a_channel_post_speaks_for_the_channel(tg, bot):
    tg.channel(-1002).say("sum up the week", author_signature="Ana")
    message = (await bot.intake.next()).message
    assert (message.speaker, message.addressed, message.address.shared) == (Speaker("chat:-1002", "Ana"), True, True)


async def test_each_forum_topic_is_its_own_place_and_is_answered_there(tg, bot):
    forum = tg.group()
    forum.topic(40).say("lunch?", mention=False)
    forum.say("hello")
    topic, general = (await bot.intake.next()).message, (await bot.intake.next()).message
    assert (topic.address.thread, topic.addressed, topic.quote, general.address.thread) == ("40", False, "", "")
    await bot.send(forum.topic(40), "Noon.")
    assert ([message.text for message in forum.topic(40).messages], forum.messages) == (["Noon."], [])


async def test_a_group_moves_after_its_last_message_and_before_the_supergroups_first(tg, bot):
    bot.intake.before = lambda arrival: asyncio.sleep(0.1 if arrival.message.text == "before" else 0)
    group = tg.group(-5, kind="group")
    group.say("before")
    group.migrate(-1005).say("after")
    await tg.confirmed()
    assert (bot.intake.texts, set(bot.intake.moves)) == (["before", "after"], {("-5", "-1005", 1)})


async def test_a_supergroups_ids_never_repeat_the_groups(tg, bot):
    group = tg.group(-5, kind="group")
    assert group.say("before") == group.migrate(-1005, announce=False).say("after")
    assert (await bot.intake.next()).message.id != (await bot.intake.next()).message.id


async def test_an_edit_has_its_messages_id_and_its_own_time_and_runs_no_command(tg, bot):
    chat = tg.private()
    number = chat.say("at 5", at=datetime(2020, 1, 1, tzinfo=UTC))
    chat.edit(number, "at 6")
    chat.edit(number, "/compress")
    await tg.confirmed()
    said, edited = bot.intake.arrivals
    assert (edited.message.event, edited.message.id, edited.message.text) == ("edited", str(number), "at 6")
    assert edited.key != said.key
    assert edited.message.sent_at > said.message.sent_at


async def test_a_hidden_link_is_spelt_out(tg, bot):
    link = {"type": "text_link", "offset": 7, "length": 4, "url": "https://example.org/a"}
    tg.private().say("😀 see this now", entities=[link])
    assert (await bot.intake.next()).message.text == "😀 see this (https://example.org/a) now"


async def test_a_rich_message_is_read_as_text(tg, bot):
    link = {"type": "url", "text": "map", "url": "https://example.org"}
    blocks = [
        {"type": "paragraph", "text": ["See the ", link]},
        {"type": "list", "items": [{"label": "1.", "blocks": [{"type": "paragraph", "text": "Pack"}]}]},
        {"type": "table", "cells": [[{"text": "a"}, {"text": "b"}], [{"text": "1"}, {"text": "2"}]]},
        {"type": "photo", "photo": [], "caption": {"text": "Us"}},
    ]
    tg.private().post(rich_message={"blocks": blocks})
    text = (await bot.intake.next()).message.text
    assert text == "See the map (https://example.org)\n1. Pack\na | b\n1 | 2\n[photo] Us"


async def test_files_are_offered_by_kind_and_the_rest_is_described(tg, bot):
    chat = tg.private()
    chat.photo(b"jpeg", "my cat")
    chat.document("notes.txt", b"notes")
    chat.document("scan.png", b"png", media_type="image/png")
    chat.voice(b"ogg")
    chat.post(animation=tg.file(b"mp4"), document=tg.file(b"mp4"))
    chat.post(sticker=tg.file(b"webp", emoji="👍"))
    chat.post(location={"latitude": 1.5, "longitude": 2.5})
    chat.post(pinned_message={})
    await tg.confirmed()
    kinds = [download.attachment.kind for arrival in bot.intake.arrivals for download in arrival.downloads]
    assert kinds == ["image", "document", "image", "voice", "other"]
    assert bot.intake.files == [b"jpeg", b"notes", b"png", b"ogg", "I can't read this animation."]
    assert bot.intake.texts == ["my cat", "", "", "", "", "[sticker 👍]", "[location: 1.5, 2.5]"]


async def test_a_file_that_telegram_will_not_hand_over_is_explained(tg, bot):
    tg.private().document("big.pdf", bytes(21 * 1024 * 1024))
    await bot.intake.next()
    assert bot.intake.files == ["Telegram would not hand over big.pdf (File is too big)."]


async def test_an_album_is_one_arrival_and_stays_unconfirmed_while_other_chats_pass(tg, start, monkeypatch):
    monkeypatch.setattr("gateway.platforms.telegram.adapter.HOLD_SECONDS", 60)
    chat = tg.group()
    async with start() as bot:
        chat.photo(b"one", "which?", media_group_id="album")
        tg.private().say("hello")
        assert (await bot.intake.next()).message.text == "hello"
        chat.photo(b"two", mention=False, media_group_id="album")
        assert len(tg.updates.unconfirmed) == 3
        chat.say("that is all", mention=False)
        message = (await bot.intake.next()).message
    assert (message.text, message.addressed, bot.intake.files) == ("which?", True, [b"one", b"two"])


def test_the_hold_outlasts_two_more_looks_and_a_slow_round_trip():
    assert polling.HOLD_SECONDS - polling._BATCH_PATIENCE - 2 * polling._REPEAT_SECONDS > 0.4


async def test_a_paste_that_the_client_cut_is_put_together_even_if_someone_speaks_between(tg, bot):
    chat = tg.group()
    chat.say("a" * 4086)
    chat.say("hi", user=8, mention=False)
    chat.say("b" * 4050, mention=False)
    chat.say("the end", mention=False)
    chat.say("and another thing", mention=False)
    await tg.confirmed()
    assert bot.intake.texts == ["a" * 4086 + "b" * 4050 + "\nthe end", "hi", "and another thing"]


async def test_a_command_after_a_long_message_is_not_swallowed_by_it(tg, bot):
    tg.private().say("a" * 4096)
    tg.private().command("compress")
    await tg.confirmed()
    assert [arrival.message.command for arrival in bot.intake.arrivals] == [None, Invocation("compress")]


async def test_other_chats_pass_a_slow_download_and_it_is_given_up_once_they_no_longer_can(tg, bot, monkeypatch):
    monkeypatch.setattr(lookups, "HURRIED_DOWNLOAD_SECONDS", 0.3)
    tg.private(1).document("slow.pdf", b"pdf", "slow", delay=60)
    for number in range(150):
        tg.private(2).say(str(number))
    await tg.confirmed()
    assert bot.intake.texts.index("slow") == 99
    assert bot.intake.files == ["Telegram took too long to hand over slow.pdf. Please send it again."]


async def test_a_button_runs_its_command_as_whoever_presses_it(tg, bot, until):
    chat = tg.group()
    await bot.send(chat, "Sure?", buttons=(Button("Yes", Invocation("confirm", "forget 12")),))
    chat.press("Yes", user=8)
    message = (await bot.intake.next()).message
    assert (message.command, message.speaker.id) == (Invocation("confirm", "forget 12"), "8")
    await until(lambda: not tg.presses)


async def test_a_refusal_is_said_in_the_chat_or_shown_to_whoever_pressed(tg, bot, until):
    chat, bot.intake.refusal = tg.private(), "You are not allowed. Your id is `7`."
    chat.say("hello")
    assert (await chat.reply()).styled("code") == ["7"]
    await bot.send(chat, "Sure?", buttons=(Button("Yes", Invocation("confirm")),))
    chat.press("Yes")
    await until(lambda: chat.alerts)
    assert len(chat.messages) == 2


async def test_a_group_is_told_once_when_privacy_mode_hides_its_messages(tg, bot):
    tg.privacy = True
    hidden, open_ = tg.group(-1), tg.group(-2)
    open_.add_bot(admin=True)
    open_.command("allow")
    hidden.add_bot()
    hidden.say("hello?")
    hidden.command("allow")
    assert "privacy mode" in (await hidden.reply()).text
    await asyncio.sleep(0.1)
    assert (len(hidden.messages), open_.messages, "hello?" in bot.intake.texts) == (1, [], False)
