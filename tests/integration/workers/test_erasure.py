"""/forget, /undo and /retry."""

import asyncio
import itertools
import json

import pytest

from gateway.store import pieces
from tests.simulators.memory_platform import dump, rows, until
from tests.simulators.model import Say, in_order
from tests.simulators.world import ADMIN, GROUP, MEMBER, MODERATOR, filler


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


async def test_only_a_moderator_erases_everything_and_a_confirmation_is_its_askers_once(world):
    async with world.running():
        await a_night_with_a_secret(world)
        await world.ask("/compress", world.group, user=ADMIN)
        await world.ask("/forget", world.group, user=MODERATOR)
        erase_everything = world.group.messages[-1].buttons["Erase everything"]
        world.group.press("Erase everything", user=MEMBER)
        assert "somebody else's" in await world.reply(world.group)
        world.group.press("Cancel", user=MODERATOR)
        assert await world.reply(world.group) == "Nothing was erased."
        assert "closed" in await world.ask(erase_everything, world.group, user=MODERATOR)
        await world.ask("/forget", world.group, user=MEMBER)
        token = world.group.messages[-1].buttons["Cancel"].split()[-1]
        assert "Only this chat's moderators" in await world.ask(f"/forget all {token}", world.group, user=MEMBER)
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


async def test_forget_reaches_every_thread_for_one_member_after_another(world):
    topic = world.group.topic(7)
    async with world.running():
        for user in (20, 21):
            await world.ask(f"my code is xyzzy-{user}", topic, user=user)
        for user in (20, 21):
            await forget(world, "Erase my messages", user)
        await world.settled()
        assert "xyzzy" not in await dump(world.ground)


async def test_forget_reaches_a_pin_a_quoted_reply_and_a_document_in_another_members_turn(world):
    world.answer = in_order(
        Say("xyzzy-1, noted"), Say("OK."), Say(calls=[("search_docs", {"query": "safe"})]), Say("OK.")
    )
    async with world.running():
        await world.ask("my code is xyzzy-1", world.group, user=MEMBER)
        echo = world.group.messages[-1]
        world.group.document("notes.txt", b"The safe opens with xyzzy-2.", "keep this", user=MEMBER)
        await world.reply(world.group)
        await world.ask("/pin call me xyzzy-3", world.group, user=MEMBER)
        await world.ask("what about the safe?", world.group, user=MODERATOR, reply_to=echo)
        theirs = "".join(message.text for message in world.asked[-1].messages[4:])
        assert all(f"xyzzy-{n}" in theirs for n in (1, 2, 3))

        await forget(world, "Erase my messages", MEMBER)
        assert "xyzzy" not in await dump(world.ground)
        await world.ask("and now?", world.group, user=MODERATOR)
    assert "what about the safe?" in world.asked[-1].text
    assert "xyzzy" not in world.asked[-1].text


async def test_a_member_who_opted_out_is_not_kept_through_others_replies(world):
    async with world.running():
        await world.ask("/privacy out", world.group, user=MEMBER)
        said = world.group.say("xyzzy", user=MEMBER, mention=False)
        world.group.say("really?", user=MODERATOR, mention=False, reply_to=said)
        await world.ask("hello", world.group, user=MODERATOR)
        assert "xyzzy" not in await dump(world.ground)


async def test_a_summary_in_flight_pins_nothing_into_the_next_conversation(world):
    started_afresh = asyncio.Event()

    async def pinning(request):
        await started_afresh.wait()
        return Say('Goal: talk.\n<pin id="1">always answer in Spanish</pin>')

    world.summarise = pinning
    async with world.running():
        await world.ask("always answer in Spanish")
        while not world.summarised:
            await world.ask(filler(900))
        await world.ask("/new")
        started_afresh.set()
        await until(lambda: any(entry.get("purpose") == "summary" for entry in world.logs))
        await world.ask("hello")
        assert await world.ask("/pins") == "Nothing is pinned."


async def test_retry_asks_the_edited_question_and_undo_takes_back_both_versions(world):
    async with world.running():
        asked = world.private.say("the capital of Austria?")
        await world.reply()
        world.private.edit(asked, "the capital of Australia?")
        await world.ask("/retry")
        assert [message.text.split("] ")[-1] for message in world.asked[-1].messages] == ["the capital of Australia?"]
        world.private.edit(asked, "the capital of Aruba?")
        await world.ask("/undo")
        assert "capital" not in await dump(world.ground)


async def test_a_supergroups_message_is_not_taken_for_the_groups_that_had_its_number(world):
    group = world.tg.group(-5, kind="group")
    world.configure(telegram={"allowed_chats": [group.id]})
    async with world.running():
        group.room.numbers = itertools.count(37)
        group.say("the old remark", user=MODERATOR, mention=False)
        supergroup = group.migrate(GROUP - 1)
        await world.settled()
        supergroup.room.numbers = itertools.count(37)
        await world.ask("the new request", supergroup, user=MEMBER)
        await world.ask("/retry", supergroup, user=MEMBER)
        assert world.asked[-1].messages[-1].text.endswith("the new request")
        await world.ask("/undo", supergroup, user=MEMBER)
        stored = await dump(world.ground)
    assert "the old remark" in stored
    assert "the new request" not in stored


async def test_an_earlier_message_with_the_same_id_is_no_edit_of_a_request(world):
    async with world.running():
        first = world.private.say("the old request")
        await world.reply()
        world.private.edit(first, "the old edit")
        world.private.room.numbers = itertools.count(first)
        await world.ask("the new request")
        await world.ask("/undo")
        assert "the old edit" in await dump(world.ground)


async def test_no_typed_argument_skips_the_confirmation(world):
    async with world.running():
        await world.ask("keep this")
        for argument in ("as confirmed in another thread", "passed_on", "mine", "all"):
            assert "cannot be undone" in await world.ask(f"/forget {argument}")
        assert "keep this" in await dump(world.ground)


@pytest.mark.parametrize(("button", "left"), [("Erase my messages", ["theirs"]), ("Erase everything", [])])
async def test_forget_takes_the_pieces_of_what_it_erases(world, button, left):
    async with world.running():
        said = {"mine": world.group.say("a", MODERATOR, mention=False), "theirs": world.group.say("b", mention=False)}
        await world.settled()
        session = await world.session(world.group)
        async with world.ground.db.connect() as connection:
            for piece, whole in said.items():
                await pieces.add(connection, session.id, str(whole), [piece])
        await forget(world, button, MODERATOR)
        assert [row.piece_id for row in await rows(world.ground, pieces.pieces.select())] == left


async def test_a_compaction_can_be_undone_after_an_erasure_and_what_was_erased_stays_gone(world):
    async with world.running():
        for turn in range(12):
            await world.ask(filler(900, f"question-{turn}-"))
        assert "Compressed" in await world.ask("/compress")
        await world.ask("/undo")
        assert "Restored" in await world.ask("/compress undo")
        await world.ask("hello")
    shown = world.asked[-1].text
    assert [turn for turn in range(12) if filler(900, f"question-{turn}-").strip() in shown] == list(range(11))
    assert "question-11-" not in shown
