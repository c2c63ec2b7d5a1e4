"""What stands in the prefix, and how changes to it reach the model."""

import shutil

from tests.simulators.memory_platform import until
from tests.simulators.model import Say, in_order
from tests.simulators.world import FRIEND, MEMBER, MODERATOR, filler

BODY = "Stir the pot widdershins. " * 400


def add_skill(world, name="soup"):
    folder = world.home / "skills" / name
    folder.mkdir(parents=True)
    (folder / "SKILL.md").write_text(f"---\nname: {name}\ndescription: How to make {name}.\n---\n{BODY}")
    return folder


def loading():
    return Say(calls=[("skill", {"name": "soup"})])


async def test_the_prefix_is_the_same_bytes_for_every_speaker_and_after_a_restart(world):
    for user in (MEMBER, MODERATOR):
        async with world.running():
            await world.ask("hello", world.group, user=user)
    first, second = (request.body for request in world.asked)
    assert second["tools"] == first["tools"]
    assert second["messages"][:2] == first["messages"]


async def test_a_new_fact_is_told_at_the_end_and_enters_the_prefix_at_the_next_cut(world):
    world.answer = in_order(Say(calls=[("memory", {"save": "ana lives in Porto"})]), Say("OK."))
    async with world.running():
        for text in ("I live in Porto", "next", "and next"):
            await world.ask(text)
        assert len({request.system for request in world.asked}) == 1
        assert world.asked[-1].text.count("<pith:added>") == 1
        await world.ask("/new")
        await world.ask("where do I live?")
        assert "ana lives in Porto" in world.asked[-1].system
        await world.ask("where does ana live?", world.tg.private(FRIEND))
    assert "Porto" not in world.asked[-1].text


async def test_a_change_to_the_operators_instructions_holds_from_the_next_turn(world):
    async with world.running():
        await world.ask("hello")
        (world.home / "AGENTS.md").write_bytes("\ufeffSpeak like a pirate.\r\nAlways.\r\n".encode())
        await world.ask("again")
    assert "\n\nSpeak like a pirate.\nAlways." in world.asked[-1].system


async def test_a_skill_that_is_deleted_in_mid_session_leaves_only_its_mark(world):
    folder = add_skill(world)
    world.answer = in_order(loading(), Say("OK."))
    async with world.running():
        await world.ask("make soup")
        await world.ask("go on")
        assert BODY.strip() in world.asked[-1].text
        shutil.rmtree(folder)

        async def gone():
            await world.ask("how do I stir the pot?")
            return "How to make soup" not in world.asked[-1].system

        await until(gone)
    assert "[SKILL_PRUNED]" in world.asked[-1].text
    assert "widdershins" not in world.asked[-1].text


async def test_a_compacted_skill_is_in_no_summary_or_recall_and_loads_again_in_full(world):
    add_skill(world)
    world.answer = in_order(loading(), Say("OK."))
    async with world.running():
        await world.ask("make soup")
        for _ in range(8):
            await world.ask(filler(900))
        await world.ask("/compress")
        peeking = Say(calls=[("recall", {"query": "stir the pot"}), ("expand", {"id": 3})])
        world.answer = in_order(peeking, loading(), Say("OK."))
        await world.ask("how do I stir the pot?")
    assert not any("widdershins" in request.text for request in [*world.summarised, world.asked[-2]])
    assert BODY.strip() in world.asked[-1].text


async def test_a_pin_that_is_withdrawn_before_any_cut_leaves_the_prompt(world):
    async with world.running():
        await world.ask("hello")
        await world.ask("/pin always answer in Spanish")
        await world.ask("one")
        assert "Spanish" in world.asked[-1].messages[-1].text
        await world.ask("/unpin 1")
        await world.ask("two")
    assert "Spanish" not in world.asked[-1].text


async def test_a_fact_from_a_thread_stays_there_and_one_from_the_channel_reaches_its_threads(world):
    topic = world.group.topic(7)
    async with world.running():
        for chat, fact in ((topic, "bo is to be banned"), (world.group, "we meet on Fridays")):
            world.answer = in_order(Say(calls=[("memory", {"save": fact})]), Say("OK."))
            await world.ask("remember that", chat, user=MODERATOR)
        in_channel, in_thread = [await world.ask("/memory", chat, user=MEMBER) for chat in (world.group, topic)]
    assert ("banned" in in_channel, "Fridays" in in_channel) == (False, True)
    assert ("banned" in in_thread, "Fridays" in in_thread) == (True, True)
