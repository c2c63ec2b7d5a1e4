import asyncio

import pytest

from gateway.domain.message import Invocation
from gateway.domain.reply import Button
from gateway.store.files import File

LONG = "\n\n".join(letter * 1500 for letter in "abc")


@pytest.fixture(autouse=True)
async def running(bot):
    await bot.start()


async def ticket_for(bot, chat, command):
    count = len(bot.arrivals)
    chat.command(command)
    return (await bot.heard(count + 1))[-1].ticket


async def test_listed_commands_are_published_with_descriptions_and_options(dc):
    assert {name: (each["description"], each["options"]) for name, each in dc.commands.items()} == {
        "compress": (
            "Compact this chat",
            [{"type": 3, "name": "text", "description": "What to focus on", "required": False}],
        ),
        "usage": ("Show what you have spent", []),
    }


async def test_a_command_is_acknowledged_at_once_though_its_channel_is_held_up(dc, bot):
    release = asyncio.Event()
    bot.before_accepting = lambda arrival: release.wait()
    chat = dc.group(100)
    chat.say("stuck")
    interaction = chat.command("compress", "the budget", name="ana")
    await dc.until(lambda: chat.messages)
    release.set()

    message = (await bot.heard(2))[1]
    await bot.send(chat, "Compacted.", ticket=message.ticket, answers=message.id)

    assert (message.command, message.speaker.name) == (Invocation("compress", "the budget"), "ana")
    assert [(each.text, each.interaction, each.ephemeral) for each in chat.messages] == [
        ("Compacted.", interaction, False)
    ]
    assert dc.refused == []


async def test_every_part_of_a_personal_answer_is_for_the_asker_alone(dc, bot):
    chat, file = dc.group(100), File("usage.csv", "text/csv", b"1,2")
    await bot.send(chat, LONG, ticket=await ticket_for(bot, chat, "usage"), personal=True, file=file)

    assert [(each.text[0], each.ephemeral) for each in chat.messages] == [("a", True), ("b", True), ("c", True)]
    assert chat.messages[-1].files == {"usage.csv": b"1,2"}


async def test_a_personal_answer_to_a_public_command_stays_private(dc, bot):
    chat = dc.group(100)
    await bot.send(chat, "Your secret.", ticket=await ticket_for(bot, chat, "compress"), personal=True)

    assert [(each.text, each.ephemeral) for each in chat.messages] == [
        ("-# Answered in private.", False),
        ("Your secret.", True),
    ]


async def test_once_the_token_has_expired_an_answer_goes_to_the_channel_or_in_private(dc, bot):
    chat = dc.group(100)
    public, personal = await ticket_for(bot, chat, "compress"), await ticket_for(bot, chat, "usage")
    dc.age_interactions(16 * 60)
    await bot.send(chat, "Compacted.", ticket=public)
    await bot.send(chat, "You spent $1.", ticket=personal, personal=True)

    assert [each.text for each in chat.messages if each.finished] == ["Compacted."]
    assert [each.text for each in dc.private(7).messages] == ["You spent $1."]


async def test_a_command_that_was_acknowledged_too_late_is_still_answered(dc, bot):
    chat = dc.group(100)
    chat.command("compress")
    dc.age_interactions(4)
    await bot.send(chat, "Compacted.", ticket=(await bot.heard())[0].ticket)

    assert [each.text for each in chat.messages] == ["Compacted."]


async def test_a_second_answer_does_not_overwrite_the_first_nor_a_retry_double_it_across_a_restart(dc, bot):
    chat = dc.group(100)
    ticket = await ticket_for(bot, chat, "compress")
    first = bot.delivery(chat, LONG, ticket=ticket)
    await bot.deliver(first)
    await bot.send(chat, "d", ticket=ticket)
    await bot.stop()
    await bot.start()
    await bot.deliver(first)
    await bot.stop()
    await bot.start()
    await bot.send(chat, "e", ticket=ticket)

    assert [each.text[0] for each in chat.messages] == list("abcde")


async def test_a_refusal_is_said_through_the_interaction(dc, bot):
    bot.refusal = "This bot is private."
    chat = dc.group(100)
    interaction = chat.command("compress")

    refusal = await chat.reply()

    assert (refusal.text, refusal.interaction) == ("This bot is private.", interaction)


async def test_a_button_runs_its_command_as_whoever_pressed_it(dc, bot):
    chat, command = dc.group(100), Invocation("confirm", "abc 123")
    await bot.send(chat, "Sure?", buttons=(Button("Yes", command), Button("Yes, really" * 10, command)))
    chat.press("Yes", user=8)

    [message] = await bot.heard()

    assert (message.command, message.speaker.id) == (command, "8")
    assert dc.refused == []


async def test_a_button_under_a_personal_answer_is_answered_in_private(dc, bot):
    chat, buttons = dc.group(100), (Button("Yes", Invocation("confirm")),)
    await bot.send(chat, "Sure?", ticket=await ticket_for(bot, chat, "usage"), buttons=buttons)
    chat.press("Yes")
    await bot.send(chat, "Done.", ticket=(await bot.heard(2))[1].ticket, settles=True)

    assert [(each.text, each.ephemeral) for each in chat.messages] == [("Sure?", True), ("Done.", True)]
    assert not any(each.buttons for each in chat.messages)


async def test_no_answer_to_a_command_pings_anyone(dc, bot):
    chat = dc.group(100)
    await bot.send(chat, "@everyone <@&50> <@7> " * 150, ticket=await ticket_for(bot, chat, "usage"))

    assert len(chat.messages) == 2
    assert dc.pinged == []
