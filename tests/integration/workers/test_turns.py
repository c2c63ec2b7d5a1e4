"""A message's way to its reply."""

import asyncio
import time

from tests.simulators.memory_platform import until
from tests.simulators.model import Fail, Say, in_order
from tests.simulators.world import ADMIN, FRIEND, MEMBER, MODERATOR, READ, filler


def reading(what="it"):
    return Say(calls=[(READ, {"what": what})])


async def test_twenty_turns_in_a_row_share_one_prefix_and_read_it_from_the_cache(world):
    world.answer = lambda request: Say(filler(100, f"answer {len(request.messages)}"))
    async with world.running():
        for turn in range(20):
            assert (await world.ask(f"question {turn}")).startswith(f"answer {2 * turn + 1} ")
        assert "cache" in (await world.ask("/usage")).lower()
    first, *_, before, last = world.asked
    assert (last.system, last.tools) == (first.system, first.tools)
    assert last.cached_tokens > 0.9 * before.prompt_tokens
    assert not world.summarised
    assert not world.sim.refused


async def test_chatter_is_kept_with_speaker_and_time_and_gets_no_reply(world):
    async with world.running():
        world.group.say("the release is on Friday", user=MEMBER, name="bo", mention=False, at=1798880400)
        assert await world.ask("when is it?", world.group, user=MODERATOR, name="cy") == "OK."
    (request,) = world.asked
    assert request.messages[0].text.startswith("[Sat 2027-01-02 UTC]\n[09:00] bo: the release is on Friday\n")
    assert request.messages[0].text.endswith("cy, to you: when is it?")


async def test_the_requesters_next_message_joins_the_turn_and_anothers_waits_for_its_own(world):
    world.lab("found")
    world.configure(mcp_servers={"lab": {"chats": [world.group.id]}})
    stored, answer = asyncio.Event(), in_order(reading(), Say("for ana"), Say("for bo"))

    async def once_both_are_stored(request):
        await stored.wait()
        return answer(request)

    world.answer = once_both_are_stored
    async with world.running():
        world.group.say("look it up", user=MODERATOR)
        await until(lambda: world.asked)
        from_bo = world.group.say("and me?", user=MEMBER, name="bo")
        from_ana = world.group.say("in French, please", user=MODERATOR)
        await world.tg.confirmed()
        stored.set()
        assert [await world.reply(world.group) for _ in range(2)] == ["for ana", "for bo"]
    assert [message.reply_to for message in world.group.messages[-2:]] == [from_ana, from_bo]
    assert world.asked[1].messages[-1].text.endswith("in French, please")
    assert "and me?" not in world.asked[1].text


async def test_a_pruned_result_can_be_opened_again(world):
    world.lab(filler(1500) + "the needle is blue " + filler(1500))
    world.answer = in_order(reading(), Say("read"), Say(calls=[("expand", {"id": 3})]), Say("blue"))
    async with world.running():
        await world.ask("read it")
        await world.ask("and again")
    assert ["needle is blue" in request.text for request in world.asked] == [False, True, False, True]


async def test_a_huge_result_can_be_read_to_its_end_in_pages(world):
    world.lab("".join(f"line {n}\n" for n in range(4000)))

    def read_on(request):
        last = request.messages[-1]
        if last.role == "user":
            return reading()
        offset = last.text.rpartition("with offset ")[2].rstrip(".]")
        return Say(calls=[("expand", {"id": 3, "offset": int(offset)})]) if offset.isdigit() else Say("the end")

    world.answer = read_on
    async with world.running():
        assert await world.ask("read it all") == "the end"
    pages = [request.messages[-1].text.partition("\n[Cut at")[0] for request in world.asked[1:]]
    assert "".join(pages) == "".join(f"line {n}\n" for n in range(4000))
    assert not world.sim.refused


async def test_nothing_from_one_chat_can_be_opened_or_recalled_in_another(world):
    other = world.tg.private(FRIEND)
    peek = Say(calls=[("expand", {"id": 3}), ("recall", {"query": "diagnosis"})])
    world.answer = in_order(Say("OK."), Say("OK."), peek, Say("nothing"))
    async with world.running():
        await world.ask("hello")
        await world.ask("my diagnosis is private-detail")
        assert await world.ask("what is the diagnosis?", other) == "nothing"
    assert "private-detail" not in world.asked[-1].text


async def test_a_call_cut_off_at_the_output_limit_is_never_run(world):
    lab = world.lab("ran")
    world.answer = in_order(Say(calls=[(READ, {"what": "x" * 6000})], truncated=True), Say("sorry"))
    async with world.running():
        assert await world.ask("go") == "sorry"
    assert "cut off" in world.asked[-1].messages[-1].text
    assert (lab.calls, world.sim.refused) == ([], [])


async def test_calling_a_tool_that_does_not_exist_over_and_over_is_stopped_and_explained(world):
    world.answer = lambda request: Say(calls=[("imaginary", {})])
    async with world.running():
        assert "same tool call" in await world.ask("go")
    assert len(world.asked) == 6


async def test_at_the_step_limit_the_turn_pauses_and_continue_resumes_with_its_results_whole(world):
    results = [filler(1000, f"result {n}") + f"end {n}" for n in range(3)]
    world.lab(*results)
    world.configure(max_turns=2)
    world.answer = in_order(reading(), reading(), reading(), Say("done"))
    async with world.running():
        assert "after 2 tool steps" in await world.ask("go")
        assert await world.ask("continue") == "done"
    assert all(result in world.asked[-1].text for result in results)


async def test_a_blank_reply_is_retried_then_explained_and_never_replayed(world):
    world.answer = in_order(Say(" "), Say(), Say("\n"), Say("back"))
    async with world.running():
        assert "answered with nothing" in await world.ask("hello")
        assert await world.ask("again") == "back"
    assert all(message.text.strip() for message in world.asked[-1].messages)


async def test_a_rate_limit_on_tokens_is_waited_out_and_compacts_nothing(world):
    world.answer = in_order(Fail(429, "Too many tokens this minute.", retry_after=0.2), Say("there"))
    async with world.running():
        assert await world.ask("hello") == "there"
        assert not await world.compactions()
    assert world.asked[0].messages == world.asked[1].messages


async def test_stop_ends_a_turn_at_once_but_not_for_a_bystander(world):
    world.answer = in_order(Say("never", delay=60), Say("next"))
    async with world.running():
        world.group.say("think hard", user=MEMBER)
        await until(lambda: world.asked)
        assert "Only whoever asked" in await world.ask("/stop", world.group, user=FRIEND)
        assert await world.ask("/stop", world.group, user=MEMBER) == "Stopped."
        assert await world.ask("go on", world.group, user=MEMBER) == "next"
        assert await world.ask("/stop", world.group, user=MEMBER) == "Nothing is running."


async def test_new_stops_a_running_tool_and_starts_afresh(world):
    lab = world.lab({"sleep": 60})
    world.answer = in_order(reading(), Say("fresh"))
    async with world.running():
        world.private.say("the old topic")
        await until(lambda: lab.calls)
        assert await world.ask("/new") == "Stopped."
        assert "new conversation" in await world.reply()
        assert await world.ask("what was the old one?") == "fresh"
    assert len(world.asked[-1].messages) == 1
    assert "old topic" not in world.asked[-1].text


async def test_a_request_that_is_hours_old_is_answered_as_late_and_changes_nothing(world):
    lab = world.lab("done", read_only=False)
    world.answer = in_order(reading(), Say("Shall I still?"))
    async with world.running():
        reply = await world.ask("restart the server", at=time.time() - 5 * 3600)
    assert reply.startswith("Shall I still?")
    assert "late" in reply
    assert "5 hours ago" in world.asked[0].text
    assert lab.calls == []


async def test_subagents_work_side_by_side_and_only_their_answers_return(world):
    world.lab(filler(2000, "bulk"))
    both_asked = asyncio.Barrier(2)

    async def answer(request):
        last = request.messages[-1]
        if "one task for another assistant" not in request.system:
            return (
                Say(calls=[("delegate_task", {"tasks": ["first", "second"]})]) if last.role == "user" else Say("done")
            )
        if last.role == "user":
            await both_asked.wait()
            return reading()
        return Say(f"answer to {request.messages[0].text.split()[-1]}")

    world.sim.window = 200_000
    world.answer = answer
    async with world.running():
        assert await world.ask("my secret plan", user=ADMIN) == "done"
    _, *delegated, last = world.asked
    assert last.messages[-1].text == "Task 1:\nanswer to first\n\nTask 2:\nanswer to second"
    assert "bulk" not in last.text
    assert not any("secret plan" in request.text for request in delegated)


async def test_photos_reach_the_model_voice_is_transcribed_and_documents_stay_out_of_the_prompt(world):
    world.configure(model={"transcription": "whisper"})
    async with world.running():
        world.private.photo(b"\xff\xd8\xff a picture", "what is this?")
        await world.reply()
        world.private.voice(b"call me back")
        await world.reply()
        world.private.document("manual.txt", b"The reset code is QX-7781.", "keep this")
        await world.reply()
    last = world.asked[-1]
    assert last.messages[0].images == ("image/jpeg",)
    assert last.messages[2].text.endswith("[voice message] call me back")
    assert "manual.txt" in last.text
    assert "QX-7781" not in last.text


async def test_what_cannot_be_read_gets_a_plain_answer_and_no_model_call(world):
    async with world.running():
        world.private.voice(b"hello")
        assert "voice" in (await world.reply()).lower()
    assert not world.asked


async def test_nul_and_lone_surrogates_from_a_tool_or_the_model_are_stored_and_replayed(world):
    world.lab("a\x00b <|endoftext|>")
    world.answer = in_order(Say(calls=[(READ, '{"what": "x\\u0000"}')]), Say("c\x00d"))
    async with world.running():
        assert await world.ask("e\x00f\ud800") == "c\ufffdd"
        assert await world.ask("again") == "c\ufffdd"
    assert not world.sim.refused


async def test_a_message_that_the_provider_refuses_does_not_fail_every_later_turn(world):
    world.answer = lambda request: Fail(400, "Content filter.") if "forbidden" in request.text else Say("OK.")
    async with world.running():
        await world.ask("hello", world.group, user=MODERATOR)
        world.group.say("something forbidden", user=MEMBER, mention=False)
        assert await world.ask("an innocent question", world.group, user=MODERATOR) == "OK."
        assert "refused the request" in await world.ask("a forbidden question", world.group, user=MEMBER)
        assert await world.ask("another", world.group, user=MODERATOR) == "OK."
    assert "an innocent question" in world.asked[-1].text


async def test_a_refusal_that_is_no_messages_fault_hides_nothing(world):
    world.answer = in_order(Fail(400), Fail(400), Say("OK."))
    async with world.running():
        world.group.say("worth knowing", user=MEMBER, mention=False)
        assert "refused" in await world.ask("hello", world.group, user=MODERATOR)
        assert await world.ask("again", world.group, user=MODERATOR) == "OK."
    assert "worth knowing" in world.asked[-1].text
