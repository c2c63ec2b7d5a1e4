import asyncio
import json
from dataclasses import replace

import pytest

from gateway.domain.problem import Problem
from gateway.domain.prompt import ToolCall
from gateway.store.sessions import sessions
from gateway.store.transcript import entries
from workers.context import tokens
from workers.recall import index
from workers.recall.search import Excerpts, Sight, ride_along, standing_anchors
from workers.tools.recall import TOOL
from workers.tools.specs import cost, describe


@pytest.mark.parametrize(
    ("told", "asked"),
    [
        ("The lamp order is ORD-48213.", "What was my order number for the lamp?"),
        ("ORD-48213 arrived broken.", "any news on ord48213"),
        ("Manual: https://example.com/m/7 for the kettle", "Can you give me the kettle link?"),
        ("We bought three bicycles.", "When did we buy a bicycle?"),
        ("我下个月要去成都出差。", "我之前说去成都做什么？"),
        ("Reservé dos habitaciones en Málaga.", "¿Cuál era mi habitacion en malaga?"),
        ("Die Häuser stehen in Köln.", "Wo war unser Haus?"),
        ("Мы купили новую машину.", "Что мы решили с машиной?"),
        ("회의는 부산에서 열립니다.", "부산 회의 언제였지?"),
        ("मेरी किताबें दिल्ली में हैं", "मेरी किताब कहाँ थी?"),
    ],
)
async def test_what_left_the_view_rides_along_when_asked_for_in_other_forms(talk, told, asked):
    await talk.chatter()
    seq = await talk.say(told)
    await talk.chatter()
    found = await talk.ask(asked)
    assert any(line.startswith(f"#{seq} ") and line.endswith(f"Sam: {told}") for line in found.text.splitlines())
    assert seq in found.sources
    assert " 1 Mar 2025 " in found.text.splitlines()[0]


async def test_an_id_deep_in_tool_output_is_found_by_the_request_that_led_to_it(talk):
    for thing, order in (("lamp", "ORD-1111"), ("desk", "ORD-2222"), ("sofa", "ORD-3333")):
        await talk.say(f"Buy the {thing}")
        await talk.say("", "assistant", "", calls=(ToolCall("c", "shop", "{}"),))
        await index.catch_up(talk.db, talk.session.id)
        steps = [{"step": n, "state": "done"} for n in range(200)]
        await talk.say(json.dumps({"steps": steps, "order_id": order}), "tool", "shop", call_id="c")
        await talk.chatter()
    assert "ORD-2222" in (await talk.ask("What was my order number for the desk?", budget=250)).text


@pytest.mark.parametrize(
    ("told", "corrections", "asked"),
    [
        ("The lamp order is ORD-1001.", ["sorry, I meant ORD-2002"], "What's the lamp order?"),
        ("The lamp order is ORD-1001.", ["typo: ORD-2002", "no wait, ORD-3003"], "What's the lamp order?"),
        ("Let's use MySQL for billing.", ["scrap that, let's go with Postgres"], "What did we pick for billing?"),
        ("We agreed on MySQL for billing.", ["MySQL is out. Postgres it is."], "What did we agree on for billing?"),
        ("台灯的订单号是ORD-1001", ["说错了，是ORD-2002"], "台灯的订单号是多少？"),
    ],
)
async def test_a_late_correction_that_shares_no_word_with_the_question_comes_too(talk, told, corrections, asked):
    await talk.say(told)
    for correction in corrections:
        await talk.chatter(20)
        await index.catch_up(talk.db, talk.session.id)
        await talk.say(correction)
    await talk.chatter()
    text = (await talk.ask(asked)).text
    assert text.index(told) < text.index(corrections[-1])


@pytest.mark.parametrize(
    ("told", "delay", "later", "asked"),
    [
        ("Kerti kapu kódja 4471", 0, ["jaj, 4417"], "Mi a kapu kódja?"),
        ("We'll paint the porch green.", 2, ["Ochre, says Ana."], "What colour is our porch?"),
        ("The locker is K-2041.", 40, ["They gave me K-3307"], "Which locker is mine?"),
        ("Our queue runs on Celery.", 30, ["Celery lost to Dramatiq.", "Dramatiq lost to Huey."], "What's our queue?"),
    ],
    ids=["unknown language", "soon after", "like value", "chain of names"],
)
async def test_a_correction_needs_no_cue_word(talk, told, delay, later, asked):
    await talk.say(told)
    for text in later:
        await talk.chatter(delay)
        await talk.say(text)
    await talk.chatter()
    assert later[-1] in (await talk.ask(asked)).text


async def test_an_edit_comes_with_the_message_that_it_replaced_however_late_and_unlike(talk):
    await talk.say("For the picnic I'll bring lasagne", message_id="7")
    await talk.chatter(10)
    edit = await talk.say("baklava", message_id="7")
    await talk.chatter()
    assert edit in (await talk.ask("What do I bring to the picnic?")).sources


async def test_another_member_can_correct_what_a_tool_returned(talk):
    await talk.say("Look up the plumber")
    await talk.say('{"phone": "020 7946 0312"}', "tool", "web")
    await talk.chatter(10)
    seq = await talk.say("He answers on 020 7946 0877", author="Ben", turn=0)
    await talk.chatter()
    assert seq in (await talk.ask("What's the plumber's phone number?")).sources


@pytest.mark.parametrize(
    ("told", "order"),
    [
        ("If Milo gets worse the vet is on 0161 496 0733.", "Call the vet for me."),
        ("รหัสตู้เซฟคือ 55120", "รหัสตู้เซฟคืออะไร"),
    ],
)
async def test_one_rare_word_brings_a_value_though_nothing_marks_the_request_as_a_question(talk, told, order):
    seq = await talk.say(told)
    await talk.chatter()
    assert seq in (await talk.ask(order)).sources


@pytest.mark.parametrize(
    "turn", ["thanks!", "What is the capital of Peru?", "How do I plant a garden?", "", "\0\ud800"]
)
async def test_a_turn_that_needs_no_past_gets_none(talk, turn):
    await talk.chatter()
    assert await talk.ask(turn) == Excerpts()


async def test_nothing_is_read_while_all_is_in_view(talk):
    assert await ride_along(None, talk.session, "What was my order?", Sight(tail_from=1), 2000) == Excerpts()


async def test_what_is_in_view_is_not_added_but_the_rest_of_a_shortened_entry_is(talk):
    seq = await talk.say("The lamp order is ORD-48213.")
    question = "What was my lamp order?"
    first = await talk.ask(question)
    assert first.sources == (seq,)
    assert await talk.ask(question, recalled=first.text) == Excerpts()
    assert await talk.ask(question, shown=frozenset({seq})) == Excerpts()
    assert await talk.ask(question, tail_from=seq, shortened=frozenset({seq})) == first


@pytest.mark.parametrize("budget", [10, 60, 300])
async def test_excerpts_and_anchors_keep_to_their_budget(talk, budget):
    for n in range(40):
        await talk.say(f"Order {n} for a lamp is ORD-{1000 + n}, 台灯 🙂")
    for text in (
        (await talk.ask("Remind me of my lamp orders", budget)).text,
        await standing_anchors(talk.db, talk.session, 41, budget),
    ):
        assert budget - 40 <= tokens.count(text) <= budget


async def test_nothing_is_recalled_from_another_chat_or_from_before_new(talk, open_talk):
    seq = await talk.say("The lamp order is ORD-48213.")
    assert (await talk.use(TOOL, query="ORD-48213")).sources == (seq,)
    other = await open_talk("2")
    talk.session = replace(talk.session, start_seq=seq + 1)
    for sealed in (other, talk):
        await sealed.chatter()
        assert not (await sealed.use(TOOL, query="ORD-48213 lamp")).sources
        assert not (await sealed.ask("What was my lamp order?")).sources
        assert await standing_anchors(sealed.db, sealed.session, 12, 500) == ""


async def test_credentials_skills_riders_and_quotes_stay_out_of_the_index(talk, whole_index):
    await talk.say("Log in to the lamp shop with password=hunter2x9", rider="ridden")
    await talk.say("skilful", "tool", "skill", skill="baking")
    await talk.say("quotation", "tool", "recall", sources=(1,))
    await talk.say("findings", "tool", "delegate_task", sources=(1,))
    await talk.say('{"city": "Z\\u00fcrich \\ud800 \\u0000"}', "tool", "shop")
    await index.catch_up(talk.db, talk.session.id)
    stored = await whole_index()
    assert "lamp" in stored and "zurich" in stored and "findings" in stored
    assert not any(word in stored for word in ("hunter", "ridden", "skilful", "quotation"))


async def erase(talk, seq):
    async with talk.db.transaction() as transaction:
        await transaction.execute(sessions.update().values(revision=sessions.c.revision + 1))
        await transaction.execute(entries.delete().where(entries.c.seq == seq))
        await index.forget(transaction, talk.session.id, [seq])


async def test_forgetting_reaches_even_the_words_that_a_tool_result_borrowed(talk, whole_index):
    seq = await talk.say("Find a zeppelin museum")
    kept = await talk.say("The museum opens at nine", "tool", "web")
    await index.catch_up(talk.db, talk.session.id)
    assert "zeppelin" in await whole_index()
    await erase(talk, seq)
    assert "zeppelin" not in await whole_index()
    assert (await talk.use(TOOL, query="museum")).sources == (kept,)


async def test_an_indexer_in_flight_does_not_bring_erased_text_back(talk, whole_index, monkeypatch):
    seq = await talk.say("Find a zeppelin")
    await talk.say("And a museum")
    write = index._index

    async def erase_first(*arguments):
        monkeypatch.undo()
        await erase(talk, seq)
        await write(*arguments)

    monkeypatch.setattr(index, "_index", erase_first)
    await index.catch_up(talk.db, talk.session.id)
    stored = await whole_index()
    assert "museum" in stored and "zeppelin" not in stored


async def test_indexers_that_race_index_each_entry_once(talk, whole_index):
    await talk.say("one zeppelin only")
    await asyncio.gather(*(index.catch_up(talk.db, talk.session.id) for _ in range(4)))
    assert (await whole_index()).count("one zeppelin only") == 1


async def test_the_tool_filters_by_speaker_and_time(talk):
    early = await talk.say("The party is at mine", author="Ana María")
    other = await talk.say("I'll bring party hats", author="Ben")
    await talk.chatter(12)
    late = await talk.say("The party was fun", author="Ana María")

    async def found(**filters):
        return set((await talk.use(TOOL, **filters)).sources) & {early, other, late}

    assert await found(query="party", speaker="ana") == {early, late}
    assert await found(query="party", until="2025-03-01") == {early, other}
    assert await found(query="party", since="2025-03-02") == {late}
    assert await found(speaker="Ben") == {other}
    assert await found(query="party", speaker="User", since="2025-03-02") == {late}
    with pytest.raises(Problem, match="2025-03-31"):
        await found(query="party", since="last week")


def test_the_tool_is_cheap_to_offer():
    assert cost(describe(TOOL.name, TOOL.description, TOOL.arguments.model_json_schema())) < 100


async def test_what_users_told_the_bot_stands_before_noise_with_its_correction_beside_it(talk):
    await talk.say("The lamp order is ORD-1001.")
    await talk.say("sorry, I meant ORD-2002")
    for n in range(30):
        await talk.say(f"trace req-{7000 + n}", "tool", "logs")
        await talk.say(f"look at https://example.com/{n}", author="Ben", turn=0)
    lines = (await standing_anchors(talk.db, talk.session, 63, 50)).splitlines()
    assert lines[0] == "#1 Sam: The lamp order is ORD-1001. → later #2 Sam: sorry, I meant ORD-2002"
    assert not any("ORD-2002" in line for line in lines[1:])
