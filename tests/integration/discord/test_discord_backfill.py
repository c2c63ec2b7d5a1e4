import asyncio
from datetime import UTC, datetime, timedelta

from discord.utils import snowflake_time, time_snowflake

from gateway.domain.chat import Address
from gateway.platforms.discord.backfill import Plan
from gateway.settings.platforms import DiscordSettings


async def bookmark(bot, *chats, **settings):
    """Each chat speaks once, and then the bot goes down."""
    await bot.start(**settings)
    for chat in chats:
        chat.say("before")
    await bot.heard(len(chats))
    await bot.stop()


async def test_what_was_sent_while_the_bot_was_down_arrives_once_and_in_order(dc, bot):
    chats = [dc.private(7), dc.group(100), dc.group(200).thread()]
    await bookmark(bot, *chats)
    missed = [str(number) for number in range(230)]
    for chat in chats:
        for text in missed:
            chat.say(text)

    await bot.start()
    for chat in chats:
        chat.say("live")
    await bot.heard(3 * 232)

    assert [bot.texts(chat) for chat in chats] == [["before", *missed, "live"]] * 3
    assert len(bot.offered) == len(bot.arrivals)
    assert dc.refused == []


async def test_an_invalid_session_is_followed_by_a_back_fill(dc, bot):
    await bot.start()
    chat = dc.group(100)
    chat.say("before")
    await bot.heard()
    dc.gateway.invalidate()
    chat.say("in the gap", mention=True)

    missed = (await bot.heard(2))[1]

    assert (missed.text, missed.addressed, missed.address) == ("in the gap", True, bot.address(chat))


async def test_places_first_used_in_the_gap_are_found(dc, bot):
    settings = {"allowed_chats": ["100", "300"], "allowed_users": ["7"], "admins": ["8"]}
    allowed, paired, forum, unrelated = dc.group(100), dc.group(200), dc.group(300, forum=True), dc.group(400)
    await bookmark(bot, paired, **settings)
    asleep = paired.thread()
    found = [allowed, allowed.thread(), paired.thread(), forum.thread(), asleep]
    found += [dc.private(7), dc.private(8)]
    for chat in (*found, unrelated, unrelated.thread(), dc.private(9)):
        chat.say("anyone there?")
    asleep.archive()

    await bot.start(**settings)
    await bot.heard(1 + len(found))
    await asyncio.sleep(0.1)

    assert {each.message.address for each in bot.arrivals[1:]} == set(map(bot.address, found))
    assert dc.refused == []


async def test_history_from_before_the_bot_came_is_left_alone(dc, bot):
    chat = dc.group(100)
    chat.say("long ago", mention=True)
    dc.private(7).say("long ago")
    await bot.start(allowed_chats=["100"], allowed_users=["7"])
    await bot.stop()
    chat.say("while it was down")

    await bot.start(allowed_chats=["100"], allowed_users=["7"])
    await bot.heard()
    await asyncio.sleep(0.1)

    assert [arrival.message.text for arrival in bot.arrivals] == ["while it was down"]


async def test_a_new_database_does_not_answer_again_what_the_bot_has_answered(dc, bot):
    chat = dc.group(100)
    await bookmark(bot, chat)
    await bot.connect()
    await bot.send(chat, "An answer.")
    await bot.stop()
    bot.marks.clear()
    bot.arrivals.clear()
    chat.say("unanswered")

    await bot.start(allowed_chats=["100"])

    assert [message.text for message in await bot.heard()] == ["unanswered"]


async def test_a_server_that_returns_from_an_outage_is_back_filled(dc, bot):
    chat = dc.group(100)
    await bot.start()
    chat.say("before")
    await bot.heard()
    chat.denied.add("view")
    chat.say("in the outage")
    chat.denied.clear()
    dc.gateway.dispatch("GUILD_CREATE", dc.guild_payload(chat.guild), chat.guild)

    assert (await bot.heard(2))[1].text == "in the outage"


def test_a_place_with_no_bookmark_is_read_for_a_day_or_for_as_long_as_the_bot_was_away():
    now = datetime(2027, 1, 20, tzinfo=UTC)

    def days_read(away):
        marks = {Address("discord", "1"): str(time_snowflake(now - timedelta(days=away)))}
        plan = Plan.make(marks, DiscordSettings(), time_snowflake(now - timedelta(days=300)), now)
        return (now - snowflake_time(plan.floor)).days

    assert (days_read(away=0), days_read(away=9)) == (1, 9)


async def test_a_crash_in_the_middle_of_a_back_fill_loses_nothing(dc, bot):
    slow, quick, new = dc.group(100), dc.group(200), dc.group(300)
    await bookmark(bot, slow, quick)
    new.say("first words")
    for text in "abcd":
        slow.say(text)
    quick.say("later than all those")

    async def hang(arrival):
        if arrival.message.text in ("c", "first words"):
            await asyncio.Future()

    bot.before_accepting = hang
    await bot.start(allowed_chats=["300"])
    slow.say("live")
    await bot.heard(5)
    await bot.stop()
    bot.before_accepting = None
    await bot.start(allowed_chats=["300"])
    await bot.heard(9)

    assert bot.texts(slow) == ["before", *"abcd", "live"]
    assert bot.texts(new) == ["first words"]


async def test_a_back_fill_outlasts_an_outage_and_holds_up_its_own_channel_alone(dc, bot):
    broken, hidden, sound = dc.group(100), dc.group(200), dc.group(300)
    await bookmark(bot, broken, hidden, sound)
    broken.say("missed")
    hidden.denied.add("view")
    dc.fail("history", 503, chat=broken.id, times=4)

    await bot.start()
    broken.say("live")
    sound.say("unhindered")

    assert [message.text for message in (await bot.heard(6))[3:]] == ["unhindered", "missed", "live"]


async def test_missed_messages_get_their_roles_with_one_look_up_for_each_member(dc, bot):
    chat = dc.group(100)
    dc.role(50, members=[7])
    await bookmark(bot, chat)
    for user in (7, 8, 7, 7):
        chat.say("hello", user, mention=True)

    await bot.start(allowed_roles=["50"])
    await bot.heard(5)

    assert [arrival.roles for arrival in bot.arrivals[1:]] == [("50",), (), ("50",), ("50",)]
    assert dc.calls["member"] == 2


async def test_a_moderators_missed_command_still_counts_as_a_moderators(dc, bot):
    chat = dc.group(100, moderators=[7])
    await bookmark(bot, chat)
    chat.say("chatter", user=8)
    chat.say("/compress", user=7, mention=True)

    await bot.start()
    await bot.heard(3)

    assert await bot.arrivals[2].moderates()
    assert dc.calls["member"] == 1


async def test_a_missed_paste_is_joined_too(dc, bot):
    chat = dc.private(7)
    await bookmark(bot, chat)
    chat.say("a" * 2000)
    chat.say("b")

    await bot.start()

    assert (await bot.heard(2))[1].text == "a" * 2000 + "b"


async def test_an_old_refusal_is_not_repeated_at_every_start(dc, bot):
    chat = dc.group(100)
    await bookmark(bot, chat)
    chat.say("let me in", mention=True, at=datetime.now(UTC) - timedelta(hours=2))
    recent = chat.say("me too", mention=True)
    bot.refusal = "No."

    await bot.start()

    assert (await chat.reply()).reply_to == recent
    assert len(chat.messages) == 1
