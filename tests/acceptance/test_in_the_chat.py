"""How the bot behaves in a chat, end to end on each platform."""

from tests.simulators.memory_platform import until
from tests.simulators.model import Say, in_order
from tests.simulators.world import ADMIN, MEMBER, READ


def on_show(chat):
    """All that the chat shows of the bot now: its messages and, on Telegram, its draft."""
    return " ".join([*(message.text for message in chat.messages), *getattr(chat, "drafts", ())[-1:]])


async def test_a_slow_reply_shows_as_it_is_written_with_its_tools_and_ends_as_one_message(either):
    world = either
    world.lab({"text": "found", "sleep": 3})
    words = " ".join(f"word{n}" for n in range(60))
    world.answer = in_order(Say(calls=[(READ, {"what": "it"})]), Say(words, pace=0.2))
    await world.start("up")
    world.private.say("look it up")
    await until(lambda: "Step 1" in on_show(world.private))
    await until(lambda: "word0" in on_show(world.private))
    assert "word59" not in on_show(world.private)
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
