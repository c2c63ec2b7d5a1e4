"""The side-by-side benchmark's workloads are what it says, and its model treats every system alike."""

import asyncio
import json

import pytest

from bench.peers import conversations
from bench.peers.clock import Clock
from bench.peers.conversations import DAY, Turn
from bench.peers.model import CHAT_MODEL, SUMMARY_MODEL, Exchange, Model, summary_length
from bench.peers.prose import tokens
from gateway.domain.problem import Problem
from tests.simulators.model import ModelRequest
from tests.simulators.model.request import Tokenizer

message = Tokenizer(1).message


def request(*messages, tools=(), model=CHAT_MODEL, system=""):
    return ModelRequest("chat", model, system, [{"name": name} for name in tools], list(messages), None, True)


def step(name, arguments, result):
    return message("assistant", "", ((name, name, json.dumps(arguments)),)), message("tool", result, call_id=name)


def test_the_long_session_has_75_results_and_says_each_identifier_once_long_before_it_is_needed():
    turns = conversations.long_session()
    sizes = [tokens(turn.result) for turn in turns if turn.fetch]
    needed = [turn.needs for turn in turns if turn.needs]

    assert (len(turns), len(sizes), len(set(needed))) == (175, 75, 20)
    assert 950 < min(sizes) < max(sizes) < 8100
    for value in needed:
        [place] = [place for place, turn in enumerate(turns) if value in turn.text + turn.reply + turn.result]
        assert place < 100


def test_the_group_is_the_same_every_time_and_lasts_a_week():
    events = conversations.group_week()

    assert events == conversations.group_week()
    assert 6.5 * DAY < sum(event.pause for event in events) < 7 * DAY
    assert 6000 < len(events) < 8000


async def test_the_model_reaches_the_tool_directly_or_by_search_as_it_is_offered(tmp_path):
    model, asked = Model(Clock(tmp_path / "clock")), message("user", "[10:00] Look it up.")
    model.open.append(Exchange(Turn("Look it up.", "Here.", fetch="roof 1"), 0))
    search = step("tool_search", {"query": "read"}, '{"tools": [{"name": "found_read"}]}')
    call = "call_tool", {"name": "found_read", "arguments": {"what": "roof 1"}}

    direct = await model.respond(request(asked, tools=["mcp__records__read"]))
    assert direct.calls == [("mcp__records__read", {"what": "roof 1"})]
    assert (await model.respond(request(asked))).calls[0][0] == "tool_search"
    assert (await model.respond(request(asked, *search))).calls == [call]
    assert (await model.respond(request(asked, *search, *step(*call, "rows")))).text == "Here."


async def test_a_request_that_nobody_asked_for_fails_the_trial(tmp_path):
    model = Model(Clock(tmp_path / "clock"))
    await model.respond(request(message("user", "Something else.")))

    with pytest.raises(Problem, match="Something else"):
        model.expect_no_strays()


def test_a_result_is_whole_when_it_is_only_escaped_and_not_when_it_is_shortened():
    result = '{"note": "first"}\nnext line\nlast line'

    def whole(shown):
        return Exchange(Turn("", "", result=result), 0, requests=[request(*step("read", {}, shown))]).saw_whole_result

    assert whole(json.dumps({"result": result}))
    assert not whole(result.replace("next line", "…"))


def test_a_summary_is_as_long_in_words_as_in_tokens_and_shorter_than_its_material():
    def length(instruction, material):
        return summary_length(request(message("user", "the " * material), system=instruction))

    assert length("Use at most 750 words.", 9000) == length("Target ~1000 tokens.", 9000) == 700
    assert length("Target ~1000 tokens.", 300) < 110


async def test_a_summary_ends_in_a_pause_that_is_longer_than_it_and_not_in_a_shorter_one(tmp_path):
    clock = Clock(tmp_path / "clock")
    summary = asyncio.create_task(Model(clock).respond(request(message("user", "the " * 900), model=SUMMARY_MODEL)))
    await asyncio.sleep(0)

    clock.jump_to(clock.now() + 2)
    await asyncio.sleep(0.01)
    assert not summary.done()
    clock.jump_to(clock.now() + 30)
    assert (await asyncio.wait_for(summary, 30)).text
