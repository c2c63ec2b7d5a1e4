"""Conversations in files, as Pith and others write them and as people save them."""

import json

import pytest

from gateway.domain.problem import Problem
from pith.sessions import reading
from workers.ending import UNKNOWN_OUTCOME


def call(call_id, arguments="{}"):
    return {"id": call_id, "type": "function", "function": {"name": "look", "arguments": arguments}}


ASK = {"role": "user", "content": "Wo ist 成都?"}
CALLS = {"role": "assistant", "content": None, "tool_calls": [call("a"), call("b")]}
A, B = ({"role": "tool", "tool_call_id": name, "content": f"result {name}"} for name in "ab")
ANSWER = {"role": "assistant", "content": "In Sichuan."}
TALK = [ASK, CALLS, A, B, ANSWER]


def jsonl(messages):
    return "".join(json.dumps(message, ensure_ascii=False) + "\n" for message in messages)


@pytest.fixture
def read(tmp_path):
    def read(content):
        (tmp_path / "talk").write_bytes(content if isinstance(content, bytes) else content.encode())
        return reading.read(tmp_path / "talk")

    return read


@pytest.mark.parametrize(
    "content",
    [
        json.dumps(TALK, indent=2),
        json.dumps({"model": "any", "messages": TALK}),
        "\ufeff" + jsonl(TALK).replace("\n", "\r\n\r\n"),
        jsonl(TALK).encode("utf-16"),
        jsonl([{"Role": "USER", "Content": [{"type": "text", "text": "Wo ist 成都?"}]}, CALLS, B, A, ANSWER]),
    ],
)
def test_however_a_conversation_is_laid_out_or_saved_it_reads_the_same(read, content):
    assert [(line.role, line.text, line.call_id) for line in read(content).lines] == [
        ("user", "Wo ist 成都?", ""),
        ("assistant", "", ""),
        ("tool", "result a", "a"),
        ("tool", "result b", "b"),
        ("assistant", "In Sichuan.", ""),
    ]


@pytest.mark.parametrize(
    ("content", "error"),
    [
        (jsonl([ASK, CALLS, A, ANSWER]), "Line 2: the call 'b' has no result before line 4"),
        (jsonl([ASK, A]), "Line 2: this is the result of 'a', but no such call"),
        (jsonl([ASK, CALLS, A, A]), "Line 4: this is the result of 'a'"),
        (json.dumps([ASK, CALLS, B, ASK]), "Message 2: the call 'a' has no result before message 4"),
        (jsonl([ASK, {"role": "assistant", "tool_calls": [call("a"), call("a")]}]), "Line 2: two of its calls"),
        (jsonl([ASK]) + '\n{"role": "user", "content": "cut o', "Line 3: this is not JSON"),
        (jsonl([ASK, {"role": "narrator", "content": "x"}]), "Line 2: `role` should be 'user'"),
        (jsonl([{"role": "user", "body": "x"}]), "Line 1: the message has no `text` or `content`"),
        (jsonl([ASK | {"at": "2026-01-02 10:00"}]), "Line 1: `at` should say its time zone"),
        (jsonl([{"role": "user", "content": [{"type": "tool_use"}]}]), "Line 1: `content` has a part that is not"),
        (jsonl([{"messages": TALK}] * 2), "Line 2: a second conversation"),
        (jsonl([ASK, 7]), "Line 2: this is not a message"),
        ("[" * 100_000, "Line 1: this is nested too deeply"),
        ('{"role": "user", "content": "é"}'.encode("latin-1"), "not UTF-8"),
        ("\n", "There is no message"),
    ],
    ids=lambda value: value[:30],
)
def test_a_file_that_is_wrong_says_where(read, content, error):
    with pytest.raises(Problem, match=error):
        read(content)


def test_what_no_provider_would_take_is_mended_or_left_out_and_counted(read):
    broken = {"role": "assistant", "tool_calls": [call("a", '{"q": ')]}
    blank, system = {"role": "assistant", "content": " "}, {"role": "system", "content": "Be brief."}
    found = read(json.dumps([system, {"role": "user", "content": "a\x00\ud800"}, blank, broken]))
    request, calling, result = found.lines
    assert request.text == "a\ufffd\ufffd"
    assert json.loads(calling.calls[0].arguments) == {"arguments": '{"q": '}
    assert (result.text, result.failed) == (UNKNOWN_OUTCOME, True)
    assert (found.left_out, found.unfinished) == (2, 1)


@pytest.mark.parametrize(("limit", "error"), [("MAX_MESSAGES", "more than 4 messages"), ("MAX_BYTES", "is over")])
def test_a_file_past_a_limit_is_refused(read, monkeypatch, limit, error):
    monkeypatch.setattr(reading, limit, 4)
    with pytest.raises(Problem, match=error):
        read(jsonl(TALK))
