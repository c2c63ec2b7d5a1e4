"""How the bot behaves in a chat, end to end on each platform."""

import asyncio

from tests.simulators.discord.chat import Upload
from tests.simulators.memory_platform import until
from tests.simulators.model import Say, in_order
from tests.simulators.world import ADMIN, MEMBER, MODERATOR, READ


def on_show(chat):
    """All that the chat shows of the bot now: its messages and, on Telegram, its draft."""
    return " ".join([*(message.text for message in chat.messages), *getattr(chat, "drafts", ())[-1:]])


async def test_a_slow_reply_shows_as_it_is_written_with_its_tools_and_ends_as_one_message(either, tmp_path):
    world = either
    step_seen, words_seen = tmp_path / "seen", asyncio.Event()
    world.lab({"text": "found", "after": str(step_seen)})
    words = " ".join(f"word{n}" for n in range(60))
    world.answer = in_order(Say(calls=[(READ, {"what": "it"})]), Say(words, pace=0.02, halfway=words_seen))
    await world.start("up")
    world.private.say("look it up")
    await until(lambda: "Step 1" in on_show(world.private))
    step_seen.touch()
    await until(lambda: "word0" in on_show(world.private))
    assert "word59" not in on_show(world.private)
    words_seen.set()
    assert await world.reply() == words
    assert [message.text for message in world.private.messages] == [words]
    assert READ in await world.ask("/details")


async def test_a_deleted_message_is_erased_where_the_platform_tells_of_it_and_an_edit_is_heard(either):
    world, group = either, either.group
    await world.start("up")
    secret = group.say("the code is xyzzy", user=MEMBER, mention=False)
    typo = group.say("we meet on Fridy", user=MEMBER, mention=False)
    await world.ask("hello", group, user=ADMIN)
    assert "xyzzy" in world.asked[-1].text
    group.delete(secret)
    group.edit(typo, "we meet on Friday")
    await world.ask("when do we meet?", group, user=ADMIN)
    assert "we meet on Friday" in world.asked[-1].text
    assert ("xyzzy" in world.asked[-1].text) == (world.dc is None)


async def test_buttons_go_once_their_question_is_answered_and_a_mistyped_command_reaches_no_model(either):
    world, group = either, either.group
    await world.start("up")
    await world.ask("/forget", group, user=MODERATOR)
    group.press("Cancel", user=MEMBER)
    assert "somebody else's" in await world.reply(group)
    group.press("Cancel", user=MODERATOR)
    assert await world.reply(group) == "Nothing was erased."
    assert any("cannot be undone" in message.text for message in group.messages)
    assert not any(message.buttons for message in group.messages)

    world.private.say("/compres now")
    assert "no such command" in await world.reply()
    assert not world.asked


async def test_a_picture_that_no_model_takes_is_kept_from_it_and_its_sender_is_told(either):
    world, chat = either, either.private
    await world.start("up")
    answers = []
    for name, content, media_type in (
        ("cat.heic", b"ftypheic", "image/HEIC"),
        ("plan.svg", b"<svg><text>the cellar</text></svg>", "image/svg+xml; charset=utf-8"),
    ):
        if world.dc:
            chat.say("", files=[Upload(name, content, media_type)])
        else:
            chat.document(name, content, media_type=media_type)
        answers.append(await world.reply())
    assert answers == ["I cannot see cat.heic: send it as JPEG, PNG, WebP or GIF.", "OK."]
    assert "[file plan.svg" in world.asked[-1].text
