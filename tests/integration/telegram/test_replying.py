"""Replies, typing and previews, as the chat sees them."""

import asyncio

import pytest

from gateway.domain.message import Invocation
from gateway.domain.reply import Button
from gateway.platforms.pacing import Pace
from gateway.platforms.port import NotNow, Undeliverable
from gateway.platforms.telegram import pacing, previews
from gateway.store.files import File

FIVE_PARTS = "\n\n".join(letter * 4000 for letter in "abcde")


@pytest.fixture
def brisk(monkeypatch):
    monkeypatch.setattr(previews, "QUIET_SECONDS", 0)
    monkeypatch.setattr(previews, "_TICK_SECONDS", 0.01)
    monkeypatch.setattr(pacing, "_SHARED", Pace(0.02))
    monkeypatch.setattr(pacing, "_PRIVATE", Pace(0.02))


def painted(bot):
    """The previews that the adapter knows to have landed, which is later than the chat shows them."""
    return [turn.shown[0] for turn in bot.adapter._previews._turns.values()]


def shown(chat):
    return [message.text for message in chat.messages]


async def test_emoji_with_no_break_and_a_long_code_block_are_split_within_the_limit(tg, bot):
    chat, code = tg.private(), "\n".join(f"print({number:07})" for number in range(400))
    await bot.send(chat, f"{'😀' * 5000}\n\n```python\n{code}\n```")
    assert "".join(shown(chat)).count("😀") == 5000
    assert "\n".join(block for message in chat.messages for block in message.styled("pre")) == code
    assert not tg.refused


async def test_formatting_that_is_refused_is_sent_once_as_plain_text_that_still_notifies_nobody(tg, bot):
    chat = tg.group()
    tg.fail("sendMessage", 400, description="Bad Request: ENTITIES_TOO_LONG")
    await bot.send(chat, "**Ask** @durov or see [this](https://example.org).")
    [message] = chat.messages
    assert message.text.replace("\u2060", "") == "Ask @durov or see this (https://example.org)."
    assert (message.entities, message.notified) == ([], [])


async def test_no_reply_or_preview_notifies_anyone_whatever_the_model_writes(tg, bot, brisk, until):
    chat, text = (
        tg.group(),
        "😀 @everyone @dur**ov** [you](tg://user?id=8) &#64;admins tg://x)@ben_b @ana[_b](https://a.org)",
    )
    await bot.show(chat, text, "asking @admins")
    await until(lambda: chat.messages)
    assert chat.messages[0].notified == []
    await bot.send(chat, text, turn=1)
    assert [message.notified for message in chat.messages] == [[]]


async def test_a_pause_in_the_middle_of_a_reply_is_reported_in_full_and_the_reply_resumes_there(tg, bot):
    chat, other = tg.private(1), tg.private(2)
    tg.fail("sendMessage", 429, retry_after=35, skip=2, chat=chat)
    parts = bot.parts(chat, FIVE_PARTS)
    with pytest.raises(NotNow) as raised:
        for part in parts:
            await part()
    await bot.send(other, "Not held up.")
    for part in bot.parts(chat, FIVE_PARTS)[2:]:
        await part()
    assert (raised.value.seconds, shown(other)) == (35, ["Not held up."])
    assert shown(chat) == FIVE_PARTS.split()


@pytest.mark.parametrize("fault", ["fail", "drop"])
async def test_an_outage_means_later(tg, bot, fault):
    getattr(tg, fault)("sendMessage")
    with pytest.raises(NotNow):
        await bot.parts(tg.private(), "hello")[0]()


async def test_a_blocked_bot_and_a_deleted_topic_mean_never(tg, bot):
    blocked, topic = tg.private(), tg.group().topic(40)
    blocked.block()
    del topic.room.topics[40]
    for chat in (blocked, topic):
        with pytest.raises(Undeliverable):
            await bot.send(chat, "hello")


async def test_in_a_group_the_first_part_replies_to_the_request_unless_that_is_gone(tg, bot):
    chat = tg.group()
    asked = chat.say("tell me")
    await bot.send(chat, "a" * 5000, answers=str(asked))
    chat.delete(asked)
    await bot.send(chat, "Still here.", answers=str(asked))
    assert [message.reply_to for message in chat.messages] == [asked, None, None]


async def test_a_reply_follows_its_group_to_the_supergroup_and_quotes_nothing_there(tg, bot):
    group = tg.group(-5, kind="group")
    number = group.say("hello")
    asked = (await bot.intake.next()).message.id
    await bot.send(group, "Hello.", answers=asked)
    assert group.messages[0].reply_to == number
    supergroup = group.migrate(-1005, announce=False)
    assert supergroup.say("another message with the same number") == number
    await bot.send(group, "One.", answers=asked)
    await bot.send(supergroup, "Two.", answers=asked)
    assert [(message.text, message.reply_to) for message in supergroup.messages] == [("One.", None), ("Two.", None)]
    assert bot.intake.moves[0][:2] == ("-5", "-1005")


async def test_a_very_long_reply_comes_as_its_opening_and_a_file(tg, bot):
    chat, text = tg.private(), "A line of the **report**.\n" * 5000
    await bot.send(chat, text)
    opening, file = chat.messages
    assert opening.text.startswith("A line of the report.")
    assert file.file == ("reply.md", text.encode())


async def test_a_reply_brings_its_file_and_an_empty_one_is_explained(tg, bot):
    chat = tg.private()
    await bot.send(chat, "", file=File('out/résumé "1".csv', "text/csv", b"a,b"))
    await bot.send(chat, "Done.", file=File("none.txt", "text/plain", b""))
    assert chat.messages[0].file == ('résumé "1".csv', b"a,b")
    assert shown(chat)[1:] == ["Done.", "none.txt is empty, so Telegram does not take it."]


async def test_a_command_too_long_for_a_button_is_given_to_be_typed(tg, bot):
    chat, long = tg.private(), "é" * 40
    await bot.send(chat, "Pick.", buttons=(Button("A", Invocation("pin", long)), Button("B", Invocation("pin", "b"))))
    assert (chat.messages[-1].styled("code"), chat.messages[-1].buttons) == ([f"/pin {long}"], {"B": "/pin b"})


async def test_a_quick_turn_shows_typing_and_costs_no_preview(tg, bot, until, monkeypatch):
    monkeypatch.setattr(previews, "QUIET_SECONDS", 60)
    chat = tg.group()
    await bot.show(chat, "Hel")
    await until(lambda: chat.typing)
    await bot.send(chat, "Hello.", turn=1)
    assert (len(chat.typing), tg.calls["sendMessage"], tg.calls["editMessageText"]) == (1, 1, 0)


async def test_in_private_a_reply_streams_as_a_draft_whose_button_stops_it(tg, bot, brisk, until):
    chat = tg.private(7)
    await bot.show(chat, "**Looking**", "searching the web")
    await until(lambda: chat.draft)
    assert (chat.draft["text"], chat.messages) == ("Looking\n\nsearching the web ▍", [])
    chat.stop_draft()
    message = (await bot.intake.next()).message
    assert (message.command, message.speaker.id, message.address.chat) == (Invocation("stop"), "7", "7")
    await bot.send(chat, "Stopped.", turn=1)
    await asyncio.sleep(0.05)
    assert (shown(chat), chat.draft) == (["Stopped."], None)


async def test_a_server_without_drafts_gets_edits(tg, bot, brisk, until):
    tg.fail("sendMessageDraft", 404, description="Not Found")
    await bot.show(tg.private(), "Hel")
    await until(lambda: tg.private().messages)
    assert shown(tg.private()) == ["Hel\n\n▍"]


async def test_in_a_group_one_message_grows_and_becomes_the_reply(tg, bot, brisk, until):
    chat = tg.group()
    asked = str(chat.say("hello"))
    for text in ("One", "One two"):
        await bot.show(chat, text, answers=asked)
        await until(lambda text=text: shown(chat) == [f"{text}\n\n▍"])
    await until(lambda: painted(bot) == ["One two"])
    await bot.send(chat, "One two three.", answers=asked, turn=1)
    assert [(m.text, m.edits, str(m.reply_to)) for m in chat.messages] == [("One two three.", 2, asked)]


@pytest.mark.parametrize("method", ["sendMessage", "editMessageText"])
async def test_a_slow_preview_neither_delays_the_reply_nor_overwrites_it_nor_stays(tg, bot, brisk, until, method):
    chat = tg.group()
    release = tg.stall(method)
    await bot.show(chat, "One")
    await until(lambda: tg.calls["sendMessage"])
    await bot.show(chat, "One two")
    await until(lambda: tg.calls[method])
    await bot.send(chat, "Done.", turn=1)
    assert not any("two" in text for text in shown(chat)) and not tg.calls["deleteMessage"]
    release.set()
    await until(lambda: tg.calls["deleteMessage"])
    assert shown(chat) == ["Done."]


@pytest.mark.parametrize("trouble", ["deleted", "dropped before", "dropped after"])
async def test_the_reply_shows_once_whatever_happens_to_its_preview(tg, bot, brisk, until, trouble):
    chat = tg.group()
    await bot.show(chat, "One")
    await until(lambda: painted(bot) == ["One"])
    if trouble == "deleted":
        chat.delete(chat.messages[0].id)
    else:
        tg.drop("editMessageText", after=trouble == "dropped after")
    await bot.send(chat, "Done.", turn=1)
    await until(lambda: tg.calls["deleteMessage"])
    assert shown(chat) == ["Done."]


async def test_the_preview_of_a_turn_that_fell_silent_is_removed(tg, bot, brisk, until, monkeypatch):
    await bot.show(tg.group(), "One")
    await until(lambda: tg.group().messages)
    monkeypatch.setattr(previews, "ABANDONED_SECONDS", 0.1)
    await until(lambda: tg.calls["deleteMessage"])
    assert tg.group().messages == []


async def test_a_pause_silences_previews_and_typing_in_that_chat(tg, bot, brisk, until):
    chat = tg.group()
    tg.fail("sendMessage", 429, retry_after=30)
    await bot.show(chat, "One")
    await until(lambda: tg.calls["sendMessage"])
    await asyncio.sleep(0.2)
    assert (tg.calls["sendMessage"], chat.typing) == (1, [])


async def test_previews_in_many_chats_leave_room_for_replies(tg, bot, until, monkeypatch):
    monkeypatch.setattr(previews, "QUIET_SECONDS", 0)
    chats = [tg.group(-number) for number in range(1, 101)]
    for step in range(4):
        for chat in chats:
            await bot.show(chat, "word " * (step + 1))
        await asyncio.sleep(0.1)
    await until(lambda: any(chat.messages for chat in chats[:-10]))
    for chat in chats[-10:]:
        await bot.send(chat, "Done.", turn=1)
    assert tg.calls["sendMessage"] > 10 and not tg.limited
