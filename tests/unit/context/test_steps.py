"""Tool calls before they are recorded, and the guards on a turn."""

from gateway.domain.prompt import ToolCall
from gateway.domain.session import Turn
from tests.unit.context.conversations import Conversation
from workers.context.steps import reason_to_pause, vet


def test_ids_that_are_empty_or_used_before_are_replaced():
    talk = Conversation()
    talk.ask("go")
    talk.step("one")
    calls = [ToolCall(id, "read", "") for id in (talk.all[1].calls[0].id, "", "fresh", "fresh")]
    vetted = vet(calls, 4, talk.all, cut_off=False)
    assert [each.call.id for each in vetted] == ["call_4_1", "call_4_2", "fresh", "call_4_4"]
    assert {(each.call.arguments, each.refusal) for each in vetted} == {("{}", "")}


def test_a_call_that_was_cut_off_is_never_run_even_if_it_parses():
    whole, cut = vet([ToolCall("a", "read", '{"n": 1}'), ToolCall("b", "write", "{}")], 2, (), cut_off=True)
    assert not whole.refusal
    assert "cut off" in cut.refusal


def test_broken_arguments_are_refused_and_not_stored():
    for arguments in ('{"text": "unfini', "[1]", "[" * 100_000):
        (vetted,) = vet([ToolCall("a", "write", arguments)], 2, (), cut_off=False)
        assert vetted.refusal
        assert vetted.call.arguments == "{}"


def test_the_same_call_with_the_same_result_stops_even_an_unlimited_turn():
    talk = Conversation()
    talk.ask("go")
    turn = Turn(1, None, steps=1000)
    for n in range(30):
        talk.step(f"progress {n}")
    for _ in range(6):
        assert reason_to_pause(turn, talk.all, "unlimited") is None
        talk.step("stuck")
    assert "the same tool call" in reason_to_pause(turn, talk.all, "unlimited")


def test_steps_time_and_tokens_are_limited_by_default():
    assert "90 tool steps" in reason_to_pause(Turn(1, None, steps=90), (), 90)
    assert "an hour" in reason_to_pause(Turn(1, None, seconds=3600), (), 90)
    assert "tokens" in reason_to_pause(Turn(1, None, spent_tokens=5_000_000), (), 90)
