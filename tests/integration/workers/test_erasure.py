"""/forget, /undo and /retry."""

import asyncio
import json

from tests.simulators.memory_platform import dump, until
from tests.simulators.model import Say, in_order
from tests.simulators.world import ADMIN, MEMBER, MODERATOR, filler


def repeat_the_secret(request):
    """As a real summariser would."""
    return Say("Goal: talk." + " It was xyzzy-77." * ("xyzzy" in request.text))


async def a_night_with_a_secret(world):
    world.answer = in_order(
        Say(calls=[("memory", {"save": "bo's code is xyzzy-77"})]), Say("xyzzy-77, noted"), Say("OK.")
    )
    await world.ask("my door code is xyzzy-77", world.group, user=MEMBER, name="bo")
    said = world.group.say("again: xyzzy-77", user=MEMBER, name="bo", mention=False)
    world.group.say("careful with that", user=MODERATOR, mention=False, reply_to=said)
    await world.ask("/pin the code is xyzzy-77", world.group, user=MEMBER, name="bo")
    for n in range(35):
        world.group.say(filler(300, f"remark-{n}-"), user=MODERATOR, mention=False)


async def forget(world, button, user):
    await world.ask("/forget", world.group, user=user)
    world.group.press(button, user=user)
    return await world.reply(world.group)


async def test_a_member_erases_their_words_from_every_table_and_the_others_stay(world):
    world.summarise = repeat_the_secret
    async with world.running():
        await a_night_with_a_secret(world)
        await world.ask("/compress", world.group, user=ADMIN)
        world.answer = in_order(Say(calls=[("recall", {"query": "door code"})]), Say("I will not say."))
        await world.ask("what was the door code?", world.group, user=MODERATOR)
        await world.ask("/export", world.group, user=ADMIN)
        assert (await world.group.reply()).file
        assert "xyzzy" in world.asked[-1].messages[-1].text

        assert "Erased your messages" in await forget(world, "Erase my messages", MEMBER)
        assert "xyzzy" not in await dump(world.ground)
        await world.ask("what was the door code?", world.group, user=MODERATOR)
        assert "careful with that" in await dump(world.ground)
    assert "xyzzy" not in world.asked[-1].text
    assert "remark-34-" in world.asked[-1].text
    assert not world.sim.refused


async def test_a_summary_in_flight_does_not_bring_erased_words_back(world):
    erased = asyncio.Event()

    async def after_the_erasure(request):
        await erased.wait()
        return repeat_the_secret(request)

    world.summarise = after_the_erasure
    async with world.running():
        await a_night_with_a_secret(world)
        await until(lambda: any("xyzzy" in request.text for request in world.summarised))
        await forget(world, "Erase my messages", MEMBER)
        erased.set()
        await world.ask("/compress", world.group, user=ADMIN)
        assert all(request.answered for request in world.summarised)
        assert "xyzzy" not in await dump(world.ground)


async def test_only_a_moderator_erases_everything(world):
    async with world.running():
        await a_night_with_a_secret(world)
        await world.ask("/compress", world.group, user=ADMIN)
        await world.ask("/forget", world.group, user=MODERATOR)
        world.group.press("Erase everything", user=MEMBER)
        assert "Only this chat's moderators" in await world.reply(world.group)
        assert "Erased this conversation" in await forget(world, "Erase everything", MODERATOR)
        stored = await dump(world.ground)
        await world.ask("hello", world.group, user=MEMBER)
    assert "xyzzy" not in stored
    assert "remark" not in stored
    assert len(world.asked[-1].messages) == 1


async def test_undo_takes_back_the_last_exchange_and_retry_asks_it_again(world):
    world.answer = in_order(Say("first"), Say("second"), Say("poor"), Say("better"))
    async with world.running():
        await world.ask("one")
        await world.ask("two")
        assert "Took back" in await world.ask("/undo")
        await world.ask("three")
        assert await world.ask("/retry") == "better"
    assert [message.text.split()[-1] for message in world.asked[-1].messages] == ["one", "first", "three"]


async def test_nobody_retries_another_persons_request(world):
    async with world.running():
        await world.ask("do it", world.group, user=MEMBER)
        assert "somebody else's" in await world.ask("/retry", world.group, user=ADMIN)
        assert "somebody else's" in await world.ask("/undo", world.group, user=99)
        await world.ask("next", world.group, user=MEMBER)
    assert len(world.asked[-1].messages) == 3


async def test_an_export_has_every_message_and_no_credential(world):
    async with world.running():
        await world.ask("my key is sk-proj-" + "a1B2c3D4" * 6)
        await world.ask("/export JSONL")
        name, content = (await world.private.reply()).file
    assert name == "conversation.jsonl"
    assert [json.loads(line)["role"] for line in content.splitlines()] == ["user", "assistant"]
    assert b"a1B2c3D4" not in content
