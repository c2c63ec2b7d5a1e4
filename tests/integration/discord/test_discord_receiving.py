import asyncio

import pytest

from gateway.domain.chat import Address, Speaker
from gateway.domain.message import Invocation
from gateway.domain.problem import Problem
from tests.simulators.discord import Upload

MANAGE_MESSAGES, ADMINISTRATOR = 1 << 13, 1 << 3


@pytest.fixture(autouse=True)
async def running(bot):
    await bot.start()


async def test_a_private_message_asks_for_an_answer(dc, bot):
    chat = dc.private(7)
    sent = chat.say("hello", name="ana")

    [message] = await bot.heard()

    assert (message.address, message.id) == (Address("discord", str(chat.id)), str(sent))
    assert (message.speaker, message.text, message.addressed) == (Speaker("7", "ana"), "hello", True)
    assert dc.refused == []


async def test_in_a_channel_a_mention_its_own_role_or_a_reply_addresses_the_bot(dc, bot):
    chat = dc.group(100)
    dc.role(50, "crew")
    await bot.send(chat, "I am here.")
    chat.say("just chatting, @everyone and <@&50>", mention=False)
    chat.say("by name", mention=True)
    chat.say(f"<@&{dc.bot_role}> by role", mention=False)
    chat.say("by reply", mention=False, reply_to=(await chat.reply()).id)
    chat.say("", mention=True)

    assert [(message.text, message.addressed) for message in await bot.heard(5)] == [
        ("just chatting, @everyone and @crew", False),
        ("by name", True),
        ("by role", True),
        ("by reply", True),
        ("@Pith", True),
    ]
    assert bot.arrivals[0].title == "Server #general"


async def test_mentions_become_names_but_another_servers_channel_stays_unnamed(dc, bot):
    chat = dc.group(100)
    dc.group(200, name="secret-plans", guild=77 << 22)
    dc.user(8, "ben")
    chat.say("ask <@8> in <#100> or <#200> <:wave:123>", mention=True)

    assert (await bot.heard())[0].text == "ask @ben in #general or <#200> :wave:"


async def test_an_id_given_to_a_typed_command_stays_an_id(dc, bot):
    dc.group(100).say("/compress <@8>", mention=True)

    assert (await bot.heard())[0].command == Invocation("compress", "<@8>")


async def test_bots_webhooks_notices_and_the_bot_itself_wake_nobody(dc, bot):
    chat = dc.group(100)
    chat.say("beep", mention=True, author={"id": "9", "username": "other", "bot": True})
    chat.say("deployed", mention=True, webhook_id="10")
    chat.say("pinned a message", type=6)
    await bot.send(chat, f"<@{dc.bot_id}> me again")
    chat.say("a person")

    assert [message.text for message in await bot.heard()] == ["a person"]


async def test_threads_and_forum_posts_are_sessions_of_their_channel(dc, bot):
    thread, post = dc.group(100).thread(), dc.group(200, forum=True).thread("How do I…")
    thread.say("in a thread")
    post.say("in a post")
    await bot.heard(2)
    await bot.send(post, "Like this.")

    assert {arrival.message.address for arrival in bot.arrivals} == {
        Address("discord", "100", str(thread.id), shared=True),
        Address("discord", "200", str(post.id), shared=True),
    }
    assert (await post.reply()).text == "Like this."


async def test_a_thread_that_was_never_announced_is_looked_up(dc, bot):
    await bot.stop()
    thread = dc.group(100).thread()
    thread.archive()
    await bot.start()
    thread.archived_at = None
    thread.say("awake again")

    assert (await bot.heard())[0].address == Address("discord", "100", str(thread.id), shared=True)


async def test_moderators_are_known_by_their_permissions_in_that_channel(dc, bot):
    here, there = dc.group(100, moderators=[1]), dc.group(200)
    dc.role(50, members=[2], permissions=MANAGE_MESSAGES)
    dc.role(51, members=[3], permissions=ADMINISTRATOR)
    dc.role(52, members=[4])
    cases = [(here, 1, True), (here.thread(), 1, True), (there, 1, False), (there, 2, True), (there, 3, True)]
    cases += [(there, 4, False), (there, dc.owner, True)]
    expected = {}
    for chat, user, moderates in cases:
        expected[str(chat.say("/compress", user, mention=True))] = moderates
        expected[str(chat.command("compress", user=user))] = moderates
    await bot.heard(len(expected))

    assert {arrival.message.id: await arrival.moderates() for arrival in bot.arrivals} == expected
    assert {arrival.roles for arrival in bot.arrivals if arrival.message.speaker.id == "4"} == {("52",)}


async def test_a_command_can_be_typed_but_a_path_is_no_command(dc, bot):
    chat = dc.group(100)
    chat.say("/Compress the\nbudget", mention=True)
    chat.say("/usage/of/disk is full", mention=True)
    chat.say("/compress", mention=False)

    assert [message.command for message in await bot.heard(3)] == [Invocation("compress", "the\nbudget"), None, None]


async def test_attachments_are_fetched_only_when_asked_for_even_if_the_link_has_expired(dc, bot):
    chat = dc.private(7)
    chat.say(
        "look", files=[Upload("a.png", b"png", "image/png"), Upload("b.txt", b"text", "text/plain; charset=utf-8")]
    )
    chat.say("", files=[Upload("voice-message.ogg", b"ogg", "audio/ogg")], voice=True)
    await bot.heard(2)
    downloads = [download for arrival in bot.arrivals for download in arrival.downloads]
    assert dc.calls["download"] == 0
    dc.expire_links()

    assert [
        (each.attachment.kind, each.attachment.media_type, each.size, await each.fetch()) for each in downloads
    ] == [
        ("image", "image/png", 3, b"png"),
        ("document", "text/plain", 4, b"text"),
        ("voice", "audio/ogg", 3, b"ogg"),
    ]


async def test_an_attachment_that_is_gone_is_a_plain_problem(dc, bot):
    chat = dc.private(7)
    sent = chat.say("", files=[Upload("a.txt", b"text")])
    await bot.heard()
    dc.expire_links()
    chat.delete(sent)

    with pytest.raises(Problem, match=r"would not hand over a\.txt"):
        await bot.arrivals[0].downloads[0].fetch()


async def test_replies_and_forwards_carry_what_they_quote(dc, bot):
    chat = dc.group(100)
    original = chat.say("order 48213 is late", user=8, name="ben", mention=False)
    chat.say("which order?", mention=True, reply_to=original)
    chat.forward("the invoice", files=[Upload("invoice.pdf", b"pdf", "application/pdf")])
    chat.say("", sticker_items=[{"id": "5", "name": "wave"}])

    _, reply, forward, sticker = await bot.heard(4)

    assert (reply.quote, forward.quote) == ("ben: order 48213 is late", "forwarded: the invoice")
    assert await bot.arrivals[2].downloads[0].fetch() == b"pdf"
    assert sticker.text == "[sticker: wave]"


async def test_only_a_change_of_text_is_an_edit(dc, bot):
    chat = dc.private(7)
    sent = chat.say("see https://example.com")
    chat.update(sent, embeds=[{"type": "link", "title": "Example"}])
    chat.edit(sent, "see https://example.org")
    chat.update(sent, pinned=True)
    chat.edit(sent, "see https://example.com")
    chat.say("done")
    await bot.heard(4)

    assert [(each.message.event, each.message.text[-4:]) for each in bot.offered] == [
        ("said", ".com"),
        ("edited", ".org"),
        ("edited", ".com"),
        ("said", "done"),
    ]
    assert {arrival.message.id for arrival in bot.arrivals[:3]} == {str(sent)}


async def test_deletions_arrive_one_by_one_even_in_bulk(dc, bot):
    chat = dc.group(100)
    ids = [chat.say(text) for text in "abc"]
    chat.delete(ids[0])
    chat.delete(*ids[1:])

    assert [(each.event, int(each.id)) for each in (await bot.heard(6))[3:]] == [("deleted", each) for each in ids]


async def test_a_paste_cut_at_the_limit_is_one_message(dc, bot, monkeypatch):
    monkeypatch.setattr("gateway.platforms.discord.receiving.PASTE_SECONDS", 60)
    chat = dc.group(100)
    first = chat.say("a" * (2000 - len(f"<@{dc.bot_id}> ")), mention=True)
    chat.say("b" * 1950, mention=False)
    await asyncio.sleep(0.05)
    chat.say("the end", mention=False)
    chat.say("and another thing")

    paste, other = await bot.heard(2)

    assert paste.addressed
    assert paste.text == "a" * 1992 + "b" * 1950 + "\nthe end"
    assert other.text == "and another thing"
    assert bot.arrivals[0].pieces[::2] == (str(first), paste.id)


async def test_a_long_message_is_not_joined_to_someone_elses(dc, bot):
    chat = dc.group(100)
    chat.say("a" * 2000, user=7, mention=False)
    chat.say("wow", user=8)
    chat.say("b" * 2000, user=8, mention=False)

    assert [len(message.text) for message in await bot.heard(3)] == [2000, 3, 2000]


async def test_a_flooded_channel_keeps_its_order_and_delays_no_other(dc, bot):
    flooded, calm, release = dc.group(100), dc.group(200), asyncio.Event()

    async def hold_the_flood(arrival):
        if arrival.message.text == "0":
            await release.wait()

    bot.before_accepting = hold_the_flood
    for number in range(200):
        flooded.say(str(number))
    calm.say("hello")

    assert [message.text for message in await bot.heard()] == ["hello"]
    release.set()
    await bot.heard(201)
    assert bot.texts(flooded) == [str(number) for number in range(200)]


async def test_an_event_that_cannot_be_read_or_taken_blocks_nothing(dc, bot):
    async def choke(arrival):
        if arrival.message.text == "poison":
            raise ValueError

    bot.before_accepting = choke
    chat = dc.private(7)
    dc.gateway.dispatch("MESSAGE_CREATE", {"id": "nonsense"}, None)
    chat.say("poison")
    chat.say("nul \x00 and half \ud83d", name="an\udc00a")

    assert [message.text for message in await bot.heard()] == ["nul \ufffd and half \ufffd"]


async def test_a_refusal_is_said_in_reply(dc, bot):
    bot.refusal = "This bot is private."
    chat = dc.group(100)
    sent = chat.say("hello", mention=True)

    refusal = await chat.reply()

    assert (refusal.text, refusal.reply_to) == ("This bot is private.", sent)
