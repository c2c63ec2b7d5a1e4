import asyncio
import time

import pytest

from gateway.platforms.discord import previews
from gateway.platforms.port import NotNow, Undeliverable
from gateway.store.files import File

FIVE_PARTS = "\n\n".join(letter * 1500 for letter in "abcde")


@pytest.fixture(autouse=True)
async def running(bot):
    await bot.start()


@pytest.fixture
async def asked(dc, bot):
    """A channel, and the id of a request that the bot has heard in it."""
    chat = dc.group(100)
    request = chat.say("hello", mention=True)
    await bot.heard()
    return chat, request


async def previewing(dc, bot, chat, request, text="So far"):
    await bot.show(chat, request, text)
    await dc.until(lambda: chat.messages and text in chat.messages[-1].text)
    drafts = bot.adapter._login.sender.previews._drafts.values()
    await dc.until(lambda: not any(draft.busy.locked() for draft in drafts))  # Discord's answer has come back.


def texts(chat):
    return [message.text for message in chat.messages]


async def test_a_reply_points_at_its_request_in_a_channel_but_not_in_private(dc, bot):
    channel, private = dc.group(100), dc.private(7)
    requests = [channel.say("hello"), private.say("hello")]
    await bot.send(channel, FIVE_PARTS, answers=requests[0])
    await bot.send(private, "Hello.", answers=requests[1])

    assert [message.reply_to for message in channel.messages + private.messages] == [requests[0], *[None] * 5]


async def test_a_reply_survives_a_deleted_request_and_a_history_it_may_not_read(dc, bot, asked):
    chat, request = asked
    chat.delete(request)
    await bot.send(chat, "One.", answers=request)
    assert dc.refused == []
    chat.denied.add("read_history")
    await bot.send(chat, "Two.", answers=chat.say("again"))

    assert texts(chat) == ["One.", "Two."]


async def test_five_thousand_emoji_and_a_long_code_block_arrive_whole(dc, bot):
    chat, code = dc.private(7), [f"    print({number:05})" for number in range(360)]
    await bot.send(chat, "😀" * 5000 + "\n\n```python\n" + "\n".join(code) + "\n```")

    assert "".join(texts(chat)).count("😀") == 5000
    assert [line for text in texts(chat) for line in text.splitlines() if "print" in line] == code
    assert all(text.count("```python\n") == text.count("```") / 2 for text in texts(chat))
    assert dc.refused == []


async def test_a_very_long_reply_comes_as_a_file_with_its_opening(dc, bot):
    chat, text = dc.private(7), "A sentence. " * 5000
    await bot.send(chat, text, file=File("out/data.csv", "text/csv", b"1,2"))

    assert [message.files for message in chat.messages] == [{"reply.md": text.encode()}, {"data.csv": b"1,2"}]
    assert chat.messages[0].text.startswith("A sentence.")


async def test_a_file_that_is_refused_does_not_cost_the_text(dc, bot):
    chat = dc.group(100)
    chat.denied.add("attach")
    for text in ("Here it is.", ""):
        await bot.send(chat, text, file=File("data.csv", "text/csv", b"1,2"))

    assert texts(chat)[0] == "Here it is."
    assert all("Discord refused data.csv" in text for text in texts(chat)[1:])
    assert len(chat.messages) == 3


async def test_a_long_wait_at_the_third_part_is_passed_on_and_each_part_arrives_once(dc, bot):
    chat = dc.private(7)
    dc.fail("send", 429, retry_after=35, skip=2)

    assert await bot.send(chat, FIVE_PARTS) == [35]
    assert [text[0] for text in texts(chat)] == list("abcde")


async def test_a_short_wait_is_sat_out_in_full_and_holds_up_no_other_chat(dc, bot):
    limited, other = dc.private(7), dc.private(8)
    dc.fail("send", 429, retry_after=0.3, chat=limited.id)
    began = time.monotonic()
    await asyncio.gather(bot.send(limited, "Late."), bot.send(other, "On time."))

    assert limited.messages[0].sent_at >= began + 0.3
    assert other.messages[0].sent_at < limited.messages[0].sent_at


@pytest.mark.parametrize("after", [False, True])
async def test_a_send_of_unknown_outcome_is_retried_without_a_duplicate(dc, bot, after):
    chat = dc.private(7)
    dc.drop("send", after=after, skip=1)
    dc.fail("send", 503, after=after, skip=2)

    assert await bot.send(chat, FIVE_PARTS) == [None, None]
    assert [text[0] for text in texts(chat)] == list("abcde")


async def test_a_reply_sent_again_after_a_restart_is_shown_once(dc, bot):
    chat = dc.private(7)
    delivery = bot.delivery(chat, FIVE_PARTS)
    await bot.deliver(delivery)
    await bot.stop()
    await bot.start()
    await bot.deliver(delivery)

    assert len(chat.messages) == 5


async def test_a_closed_chat_is_undeliverable_but_a_reset_token_only_delays(dc, bot):
    chat = dc.private(7)
    chat.denied.add("send")
    with pytest.raises(Undeliverable, match="Cannot send messages to this user"):
        await bot.send(chat, "Hello.")
    dc.token = "another"
    with pytest.raises(NotNow):
        await bot.adapter.parts(bot.delivery(chat, "Hello."))[0]()


async def test_no_message_preview_or_edit_pings_anyone(dc, bot, asked, quick_previews):
    chat, request = asked
    await previewing(dc, bot, chat, request, "@everyone")
    await previewing(dc, bot, chat, request, "@everyone @here <@&50>")
    await bot.send(chat, "@everyone @here <@&50> <@7> " * 100, answers=request, turn=1)

    assert len(chat.messages) == 2
    assert dc.pinged == []


async def test_a_quick_turn_shows_typing_and_costs_no_preview(dc, bot, asked, monkeypatch):
    monkeypatch.setattr(previews, "QUIET_SECONDS", 60)
    chat, request = asked
    await bot.show(chat, request, "So far")
    await dc.until(lambda: chat.typing)
    await bot.send(chat, "Done.", answers=request, turn=1)

    assert [message.versions for message in chat.messages] == [["Done."]]
    assert (len(chat.typing), dc.calls["history"]) == (1, 0)


async def test_a_reply_streams_into_one_message_which_its_first_part_takes_over(dc, bot, asked, quick_previews):
    chat, request = asked
    await bot.show(chat, request, activity="Searching the web")
    await dc.until(lambda: chat.messages)
    await previewing(dc, bot, chat, request, "```py\nprint(")
    await bot.send(chat, FIVE_PARTS, answers=request, turn=1)

    assert chat.messages[0].versions == ["-# … Searching the web", "```py\nprint(\n```\n-# …", "a" * 1500]
    assert (chat.messages[0].reply_to, len(chat.messages)) == (request, 5)


async def test_streaming_leaves_the_reply_room_within_the_rate_limits(dc, bot, monkeypatch):
    monkeypatch.setattr(previews, "QUIET_SECONDS", 0)
    dc.rate_limits = True
    chats = [dc.private(user) for user in range(1, 101)]
    requests = [chat.say("hello") for chat in chats]
    for words in range(1, 21):
        for chat, request in zip(chats, requests, strict=True):
            await bot.show(chat, request, "word " * words)
        await asyncio.sleep(0.1)
    await dc.until(lambda: any(chat.messages for chat in chats if chat not in chats[::5]))
    await asyncio.gather(*(bot.send(chat, "Done.", turn=1) for chat in chats[::5]))

    assert sum(bool(chat.messages) for chat in chats) > 20
    assert all(texts(chat) == ["Done."] for chat in chats[::5])
    assert dc.throttled == []


async def test_an_edit_that_hangs_delays_no_reply_and_leaves_no_preview(dc, bot, asked, quick_previews):
    chat, request = asked
    await previewing(dc, bot, chat, request)
    release = dc.stall("edit")
    await bot.show(chat, request, "So far, so good")
    await dc.until(lambda: dc.calls["edit"])
    await bot.send(chat, "Done.", answers=request, turn=1)

    assert texts(chat) == ["So far\n-# …", "Done."]
    release.set()
    await dc.until(lambda: texts(chat) == ["Done."])


async def test_a_preview_whose_send_was_cut_off_is_still_removed(dc, bot, asked, quick_previews):
    chat, request = asked
    dc.drop("send", after=True)
    await previewing(dc, bot, chat, request)
    await bot.send(chat, "Done.", answers=request, turn=1)

    await dc.until(lambda: texts(chat) == ["Done."])


async def test_taking_over_a_preview_can_be_retried(dc, bot, asked, quick_previews):
    chat, request = asked
    await previewing(dc, bot, chat, request)
    dc.drop("edit", after=True)
    await bot.send(chat, "Done.", answers=request, turn=1)

    assert texts(chat) == ["Done."]


async def test_a_reply_arrives_though_its_preview_was_deleted(dc, bot, asked, quick_previews):
    chat, request = asked
    await previewing(dc, bot, chat, request)
    chat.delete(chat.messages[0].id)
    await bot.send(chat, "Done.", answers=request, turn=1)

    assert texts(chat) == ["Done."]


async def test_a_reply_with_a_file_removes_its_preview(dc, bot, asked, quick_previews):
    chat, request = asked
    await previewing(dc, bot, chat, request)
    await bot.send(chat, "Done.", answers=request, turn=1, file=File("a.txt", "text/plain", b"a"))

    assert [(message.text, message.files) for message in chat.messages] == [("Done.", {"a.txt": b"a"})]


async def test_the_preview_of_a_turn_that_never_ends_is_removed(dc, bot, asked, quick_previews, monkeypatch):
    chat, request = asked
    await previewing(dc, bot, chat, request)
    monkeypatch.setattr(previews, "ABANDONED_SECONDS", 0.3)

    await dc.until(lambda: not chat.messages)
