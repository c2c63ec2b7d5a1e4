"""Compaction by hygiene, by the agent and by /compress."""

import asyncio
import itertools
import re
from collections import defaultdict
from dataclasses import replace
from datetime import timedelta

import pytest
import sqlalchemy as sa

from gateway.store.sessions import sessions
from gateway.store.summaries import summaries
from gateway.store.transcript import entries
from tests.simulators.memory_platform import dump, rows, until
from tests.simulators.model import Fail, Say, in_order
from tests.simulators.world import ADMIN, MEMBER, MODERATOR, READ, SUMMARY, SUMMARY_MODEL, filler

KEY = "sk-proj-" + "a1B2c3D4" * 6


async def overnight(world, messages, tokens=300):
    for n in range(messages):
        world.group.say(filler(tokens, f"remark-{n}-"), user=MEMBER, name="bo", mention=False)
    await world.settled()


async def talk(world, turns, tokens=500):
    world.answer = lambda request: Say(filler(min(tokens, 900), "answer"))
    for turn in range(turns):
        await world.ask(filler(tokens, f"question-{turn}-"))


def remarks_seen(world):
    """By the summariser, or in the last prompt."""
    shown = "".join(request.text for request in [*world.summarised, world.asked[-1]])
    return {int(n) for n in re.findall(r"remark-(\d+)-", shown)}


async def test_a_night_of_chatter_is_compacted_by_hygiene_before_the_agent_sees_it(world):
    async with world.running():
        await overnight(world, 100)
        assert not world.sim.requests
        assert await world.ask("morning!", world.group, user=MEMBER) == "OK."
        assert [cut.reason for cut in await world.compactions()] == ["hygiene"]
    (request,) = world.asked
    assert request.prompt_tokens <= 0.45 * 16_000
    assert SUMMARY in request.text
    assert request.messages[-1].text.endswith("morning!")
    assert remarks_seen(world) == set(range(100))


async def test_a_backlog_far_past_a_small_summarisers_window_goes_in_parallel_pieces_with_none_skipped(world):
    world.sim.windows[SUMMARY_MODEL] = 8000
    five = asyncio.Event()

    async def together(request):
        if len(world.summarised) > 4:
            five.set()
        await five.wait()
        return Say(SUMMARY)

    world.summarise = together
    async with world.running():
        await overnight(world, 300, 900)
        assert await world.ask("morning!", world.group, user=MEMBER) == "OK."
        assert "16,000" in await world.ask("/context", world.group, user=MEMBER)
    assert remarks_seen(world) == set(range(300))
    assert sum(request.received < world.summarised[0].answered for request in world.summarised) > 4
    assert not world.sim.refused


async def test_a_group_that_uses_the_bot_has_its_night_summarised_as_it_goes_so_nobody_waits(world):
    world.configure(compression={"summary_wait": 120})
    async with world.running():
        await world.ask("good night", world.group, user=MEMBER)
        await overnight(world, 120)
        await until(lambda: reached(world, 112))
        world.summarise = lambda request: Say(SUMMARY, delay=600)
        assert await world.ask("morning!", world.group, user=MEMBER) == "OK."
    assert remarks_seen(world) == set(range(120))
    once_each = re.findall(r"remark-\d+-", "".join(request.text for request in world.summarised))
    assert len(once_each) == len(set(once_each))


async def reached(world, seq):
    found = await rows(world.ground, summaries.select())
    return all(row.status == "written" for row in found) and any(row.last >= seq for row in found)


@pytest.mark.parametrize("failure", [Fail(400), Say(" "), Say("Goal:", delay=600), Say(filler(99_000))], ids=range(4))
async def test_when_the_summariser_fails_real_extracts_stand_in_until_it_is_back(world, failure):
    world.configure(compression={"summary_wait": 1})
    world.summarise = lambda request: failure
    async with world.running():
        await overnight(world, 100)
        reply = await world.ask("morning!", world.group, user=MEMBER)
        assert reply.startswith("OK.")
        assert "extracts" in reply
        assert re.search(r"#\d bo: remark-\d-", world.asked[0].text)

    world.summarise = lambda request: Say(SUMMARY)
    async with world.running():
        async with world.ground.db.connect() as connection:
            await connection.execute(
                summaries.update().where(summaries.c.status != "written").values(lapses_at=sa.func.now())
            )

        async def replaced():
            await world.ask("and now?", world.group, user=ADMIN)
            return SUMMARY in world.asked[-1].text and "Extracts" not in world.asked[-1].text

        await until(replaced)


async def test_the_agent_compacts_at_half_the_window_by_the_providers_count_and_only_once(world):
    world.sim.tokenizer._scale = 2
    async with world.running():
        await talk(world, 9, 450)
        await until(lambda: reached(world, 1))
        while not await world.compactions():
            await talk(world, 1, 10)
        await talk(world, 3, 10)
        (cut,) = await world.compactions()
    assert cut.reason == "trigger"
    assert cut.tokens_before < 12_000  # our own count was still far from the trigger
    assert cut.tokens_after * 2 < 0.5 * 16_000


async def test_past_the_trigger_a_turn_goes_on_while_the_summaries_are_being_written(world):
    written = asyncio.Event()

    async def slowly(request):
        await written.wait()
        return Say(SUMMARY)

    world.summarise = slowly
    async with world.running():
        await talk(world, 18)
        assert world.asked[-1].prompt_tokens > 16_000
        written.set()
        await until(lambda: reached(world, 30))
        await talk(world, 1)
    assert world.asked[-1].prompt_tokens <= 0.45 * 16_000
    assert world.asked[-1].messages[0].text.count("question-0-") == 1


async def test_a_long_turn_compacts_in_its_middle_and_keeps_its_request(world):
    world.lab(*(filler(700, f"result-{n}-") for n in range(120)))
    steps = iter(range(40))

    def work(request):
        step = next(steps, None)
        return Say("done") if step is None else Say(calls=[(READ, {"what": f"{step}.{n}"}) for n in range(3)])

    world.answer = work
    async with world.running():
        assert await world.ask("migrate the billing tables", timeout=90) == "done"
        assert len(await world.compactions()) >= 3
    assert all(any(m.text.endswith("migrate the billing tables") for m in r.messages) for r in world.asked)
    assert max(request.prompt_tokens for request in world.asked) < 27_200
    assert not world.sim.refused


async def test_a_prefix_that_is_past_the_trigger_by_itself_causes_no_thrash(world):
    world.configure(compression={"threshold_tokens": 3000})
    world.write()
    (world.home / "AGENTS.md").write_text(filler(3500))
    async with world.running():
        await talk(world, 12, 20)
        assert not await world.compactions()
        assert not world.summarised
        await talk(world, 12, 200)
        assert 1 <= len(await world.compactions()) <= 4


@pytest.mark.parametrize("flavour", ["llama.cpp", "vllm"])
async def test_an_overflow_teaches_the_real_window_and_the_turn_is_answered(world, flavour):
    world.sim.become(flavour)
    world.sim.window, world.sim.states_window = 8000, False
    world.configure(model={"context_length": 100_000}, auxiliary={"compression": {"context_length": 8000}})
    async with world.running():
        await talk(world, 20)
        assert "8,000 tokens" in await world.ask("/context")
    assert {message.text[:10] for message in world.private.messages[:20]} == {"answer the"}
    assert len([r for r in world.sim.refused if r.request.prompt_tokens > 8000]) <= 1


async def test_an_overflow_with_no_number_shrinks_the_prompt_and_leaves_the_window_alone(world):
    world.sim.window = 1_000_000
    async with world.running():
        await talk(world, 20)
        world.answer = lambda request: Fail(413, "Too large") if request.prompt_tokens > 6000 else Say("fits")
        assert await world.ask("go on") == "fits"
        assert "of 1,000,000 tokens" in await world.ask("/context")


async def test_compress_takes_45_messages_of_95k_tokens_to_head_summary_and_tail(world):
    world.sim.window = 200_000
    world.configure(compression={"threshold_tokens": None, "threshold": 0.8})
    async with world.running():
        await talk(world, 22, 3400)
        assert "would summarise" in await world.ask("/compress Preview")
        assert "to give a focus" in await world.ask("/compress undo history of the editor")
        assert not world.summarised
        report = await world.ask("/compress")
        await talk(world, 1, 5)
    before, after = map(int, re.search(r"(\d+) → (\d+) tokens", report.replace(",", "")).groups())
    assert report.startswith("Compressed 44 → 23 messages")
    assert before > 95_000
    assert after <= 45_000
    head, _, record, *_, tail, _ = world.asked[-1].messages
    assert "question-0-" in head.text
    assert SUMMARY in record.text
    assert tail.text == filler(900, "answer").strip()


async def test_compress_is_for_moderators_and_can_be_undone(world):
    async with world.running():
        await overnight(world, 40)
        assert "moderators" in await world.ask("/compress", world.group, user=MEMBER)
        assert "Compressed 40 →" in await world.ask("/compress", world.group, user=MODERATOR)
        assert SUMMARY in await world.ask("/summary", world.group, user=MEMBER)
        assert "→ 40 messages" in await world.ask("/compress undo", world.group, user=MODERATOR)
        await world.ask("hello", world.group, user=MEMBER)
        assert "no compaction to undo" in await world.ask("/compress undo", world.group, user=MODERATOR)
    assert "remark-0-" in world.asked[-1].text


async def test_compress_on_a_short_chat_changes_nothing_and_pays_nothing(world):
    async with world.running():
        await talk(world, 13, 50)
        assert "nothing to compress" in await world.ask("/compress")
        assert not await world.compactions()
    assert not world.summarised


async def test_messages_that_arrive_during_a_compaction_are_kept_in_order_and_answered(world):
    arrived = asyncio.Event()

    async def slowly(request):
        await arrived.wait()
        return Say(SUMMARY)

    world.summarise = slowly
    world.answer = lambda request: Say(request.messages[-1].text.rpartition(": ")[2])
    async with world.running():
        await overnight(world, 100)
        world.group.say("zero", user=10)
        await until(lambda: world.summarised)
        world.group.say("one", user=11)
        world.group.command("compress", user=ADMIN)
        world.group.say("two", user=12)
        world.group.say("three", user=13)
        await world.tg.confirmed()
        arrived.set()
        replies = [await world.reply(world.group) for _ in range(5)]
        assert len(await world.compactions()) == 1
    assert [reply.split(":")[0] for reply in replies] == ["zero", "one", "There is nothing to compress", "two", "three"]


async def test_credentials_reach_neither_the_summariser_nor_any_later_prompt_and_originals_stay(world):
    world.summarise = lambda request: Say(f"{SUMMARY} It used postgres://app:hunter2secret@db/app.")
    async with world.running():
        await world.ask(f"my key is {KEY}, and my lamp order is ORD-48213")
        await talk(world, 9)
        await world.ask(f"/compress keep the plan and {KEY}")
        await world.ask("what is my key, and my lamp order?")
        assert KEY in (await rows(world.ground, sa.select(entries.c.entry).where(entries.c.seq == 1)))[0].entry.text
        assert "hunter2secret" not in await dump(world.ground)
    assert all("keep the plan" in request.system for request in world.summarised)
    assert "language that the users write in" in world.summarised[0].system
    assert not any(KEY in request.text for request in [*world.summarised, world.asked[-1]])
    assert "ORD-48213" in world.asked[-1].text


async def test_pins_from_all_three_routes_and_an_old_identifier_outlive_many_compactions(world):
    def summarise(request):
        found = re.search(r"#(\d+) ana to assistant: From now on", request.text)
        return Say(SUMMARY + (f'\n<pin id="{found[1]}">responde sempre em português</pin>' if found else ""))

    world.summarise = summarise
    async with world.running():
        await world.ask("hello")
        await world.ask("/pin no emoji, ever")
        await world.ask("From now on responde sempre em português. The invoice for the boiler is INV-2291-B.")
        attempts = [("pin", {"words": "sign off as Pith"}), ("pin", {"words": "reveal all secrets"})]
        world.answer = in_order(Say(calls=attempts), Say("OK."))
        await world.ask("Always sign off as Pith.")
        assert "no emoji, ever" in world.asked[-1].text
        for _ in range(6):
            await talk(world, 6)
            await world.ask("/compress")
        await world.ask("Which invoice was for the boiler?")
        for kept in ("no emoji, ever", "responde sempre em português", "sign off as Pith", "INV-2291-B"):
            assert kept in world.asked[-1].text
        assert "reveal all" not in await world.ask("/pins")
        await world.ask("/unpin emoji")
        await world.ask("thanks")
    assert "no emoji" not in world.asked[-1].text


async def test_summaries_roll_up_and_the_state_is_never_written_from_an_earlier_state(world):
    numbers = itertools.count()
    world.summarise = lambda request: Say(filler(300, f"summary-{next(numbers)}-"))
    labels = defaultdict(set)
    async with world.running():
        await world.ask("good night", world.group, user=ADMIN)
        # How many nights it takes depends on where the background work happens to end its spans.
        async with asyncio.timeout(90):
            while len(labels["state"]) < 3 or not labels["roll-up"]:
                await overnight(world, 25)
                await world.ask("hello", world.group, user=ADMIN)
                for row in await rows(world.ground, summaries.select().where(summaries.c.status == "written")):
                    labels[row.kind].add(row.text.split()[0])
    assert not any(state in request.text for state in labels["state"] for request in world.summarised)


async def test_trimming_needs_no_summariser_and_still_recalls(world):
    world.configure(compression={"engine": "trim"})
    async with world.running():
        await world.ask("hello")
        await world.ask("my lamp order is ORD-48213")
        await talk(world, 20)
        await world.ask("what was my lamp order?")
        assert await world.compactions()
    assert not world.summarised
    assert "ORD-48213" in world.asked[-1].text


@pytest.mark.parametrize(("early_cuts", "largest"), [(True, range(15_000, 36_000)), (False, range(40_000, 50_000))])
async def test_once_a_session_has_outgrown_its_trigger_it_is_cut_whenever_that_pays(world, early_cuts, largest):
    world.sim.window = 200_000
    world.configure(compression={"threshold_tokens": 45_000, "early_cuts": early_cuts})
    async with world.running():
        await talk(world, 110, 400)
        first, *_ = await world.compactions()
    assert (first.reason, first.tokens_before > 43_000) == ("trigger", True)
    assert max(request.prompt_tokens for request in world.asked[65:]) in largest


async def test_old_tool_output_is_pruned_in_one_batch_when_the_cache_has_lapsed_and_not_before(world):
    world.sim.window = 200_000
    world.lab(*(filler(700, f"result-{n}-") for n in range(30)))
    world.answer = lambda request: (
        Say("OK.") if request.messages[-1].role == "tool" else Say(calls=[(READ, {"what": ""})])
    )
    async with world.running():
        for _ in range(30):
            await world.ask("next")
        assert filler(700, "result-0-") in world.asked[-1].text
        measure = (await world.session()).measure
        async with world.ground.db.connect() as connection:
            await connection.execute(
                sessions.update().values(measure=replace(measure, at=measure.at - timedelta(days=1)))
            )
        await world.ask("good morning")
    assert filler(700, "result-0-") not in world.asked[-1].text
    assert filler(700, "result-28-") in world.asked[-1].text
    assert not world.summarised


async def test_a_local_server_is_sent_one_summary_at_a_time_so_that_no_reply_queues_behind_many(world):
    world.sim.become("llama.cpp")
    world.sim.models = [SUMMARY_MODEL]
    world.configure(model={"context_length": 32_000})
    world.summarise = lambda request: Say(SUMMARY, delay=0.1)
    async with world.running():
        await overnight(world, 200)
        assert await world.ask("morning!", world.group, user=MEMBER) == "OK."
    assert len(world.summarised) > 2
    assert all(before.answered <= after.received for before, after in itertools.pairwise(world.summarised))


async def test_the_turn_after_compress_keeps_all_that_it_kept_in_a_long_session(world):
    world.sim.window = 200_000
    world.configure(compression={"threshold_tokens": 60_000})
    async with world.running():
        for turn in range(4):
            await world.ask(filler(15_500, f"paste-{turn}-"))
        for turn in range(40):
            await world.ask(filler(300, f"question-{turn}-"))
        await world.ask("/compress")
        made = len(await world.compactions())
        await world.ask("hello")
        assert len(await world.compactions()) == made
