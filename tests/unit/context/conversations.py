"""Conversations for the tests of the pure context: built by hand, or drawn at random."""

import json
from dataclasses import replace
from datetime import UTC, datetime, timedelta

from hypothesis import strategies as st

from gateway.domain.chat import Address, Preferences, Speaker
from gateway.domain.cut import Cut, Prefix, Section
from gateway.domain.entry import Entry
from gateway.domain.message import Message
from gateway.domain.prompt import AssistantMessage, Image, ToolCall, UserMessage
from gateway.domain.summary import Summary
from gateway.settings.compression import CompressionSettings
from workers.context.entries import replied, returned, said
from workers.context.plan import plan_for
from workers.context.policy import limits_for
from workers.context.summary import section, within
from workers.context.tokens import IMAGE_TOKENS, clip, count
from workers.context.view import History

START = datetime(2027, 1, 2, 9, 0, tzinfo=UTC)


def limits_of(window, **settings):
    return limits_for(CompressionSettings(**settings), Preferences(), "some-model", window)


def words(tokens, label="w"):
    return f"{label} " + "the " * tokens


class Conversation:
    """Does to a history what the workers do, with no I/O."""

    def __init__(self, window=32_000, shared=False, system_tokens=150, **settings):
        self.limits = limits_of(window, **settings)
        self.prefix = Prefix((Section("system", words(system_tokens), system_tokens + 6),))
        self.history = History(Cut(prefix=self.prefix), ())
        self.address = Address("telegram", "1", shared=shared)
        self.all = []
        self.turn = 0

    @property
    def seq(self):
        return len(self.all) + 1

    def add(self, entry):
        self.all.append(entry)
        self.history = self.history.plus(entry)
        return entry

    def _message(self, text, name):
        return Message(self.address, str(self.seq), Speaker(name, name), text, START + timedelta(hours=self.seq))

    def ask(self, text, name="ana", images=0):
        self.turn = self.turn or self.seq
        attached = tuple(Image(n, "image/jpeg") for n in range(images))
        return self.add(said(self.seq, self.turn, self._message(text, name), UTC, self.limits, attached))

    def chatter(self, text, name="bo"):
        return self.add(said(self.seq, 0, self._message(text, name), UTC, self.limits))

    def step(self, *results, arguments=None):
        calls = tuple(
            ToolCall(f"c{self.seq}_{n}", "read", json.dumps(arguments or {"n": n})) for n in range(len(results))
        )
        self.add(replied(self.seq, self.turn, START, "", calls))
        for call, text in zip(calls, results, strict=True):
            bare = Entry(self.seq, "tool", text, START, author="read", turn=self.turn, call_id=call.id)
            self.add(returned(bare, self.history, self.limits.result_page(len(calls))))

    def answer(self, text):
        self.add(replied(self.seq, self.turn, START, text))
        self.turn = 0

    def plan(self):
        return plan_for(self.history, self.prefix, 0, self.limits, 1, sum(entry.tokens for entry in self.all))

    def compact(self):
        """With a summary and anchors that use all the room that they are given."""
        plan = self.plan()
        long = Summary(1, plan.tail_from - 1, text=words(20_000, "SUMMARY"), tokens=20_002)
        anchors = clip(words(5000), plan.anchor_tokens)
        record = (section("summary", within([long], plan.summary_tokens)), section("anchors", anchors))
        self.history = plan.carry_out(plan.tail_from, record, replace(self.history.cut, reason="trigger"))
        return plan

    def shown(self):
        return "\n".join(message.text for message in self.history.prompt().messages)


def recount(prompt):
    """A prompt's size, counted from its own text and not from anything stored."""
    total = count(prompt.system)
    for message in prompt.messages:
        total += 4 + count(message.text)
        if isinstance(message, AssistantMessage):
            total += sum(count(call.name) + count(call.arguments) for call in message.calls)
        if isinstance(message, UserMessage):
            total += IMAGE_TOKENS * len(message.images)
    return total


_sizes = st.sampled_from([1, 8, 30, 120, 400, 900, 2500, 7000, 30_000])
_turns = st.tuples(
    st.lists(st.sampled_from([1, 20, 60, 700]), max_size=6),
    st.lists(_sizes, min_size=1, max_size=2),
    st.lists(st.lists(_sizes, min_size=1, max_size=4), max_size=5),
    st.sampled_from([2, 60, 500]),
)
scripts = st.lists(_turns, min_size=1, max_size=8)
windows = st.sampled_from([4096, 8192, 32_000, 200_000])


def play(conversation, script):
    """Yields at each moment when the model would be asked."""
    for chatter, requests, steps, answer in script:
        for size in chatter:
            conversation.chatter(words(size, f"chatter{conversation.seq}"))
        for size in requests:
            conversation.ask(words(size, f"request{conversation.seq}"))
        yield
        for results in steps:
            conversation.step(*(words(size, f"result{conversation.seq}.{n}") for n, size in enumerate(results)))
            yield
        conversation.answer(words(answer, f"answer{conversation.seq}"))
