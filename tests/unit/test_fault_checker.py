"""The fault run's checker finds each kind of violation, and excuses only what is allowed."""

import pytest

from bench.faults.checker import check
from bench.faults.history import Fault, History, Request, Shown

ANA, BEN = 1, 2


def reply(serial, numbers, part=1, of=1, chat=0, **how):
    return Shown(f"chat{chat}-reply{serial} part {part} of {of} to {numbers}. Words.", **how)


def history(*shown, platform="telegram", **facts):
    requests = [Request(1, 0, ANA), Request(2, 0, BEN), Request(3, 0, ANA)]
    return History(requests, platforms={0: platform}, shown={0: list(shown)}, **{"stored": [1, 2, 3]} | facts)


SOUND = reply(1, "1 3"), reply(2, "2")


def test_a_requesters_further_message_may_share_their_reply_and_pass_anothers():
    assert not check(history(*SOUND)).violations


@pytest.mark.parametrize(
    ("broken", "promise"),
    [
        (history(reply(1, "1 3")), "lost"),
        (history(reply(1, "1 3"), reply(2, "2", finished=False)), "lost"),
        (history(reply(1, "1 3"), reply(2, "2", of=2)), "lost"),
        (history(*SOUND, chatter=[4]), "lost"),
        (history(*reversed(SOUND)), "out of order"),
        (history(reply(1, "1"), reply(2, "3"), reply(3, "2")), "out of order"),
        (history(reply(1, "1 3", 2, 2), reply(1, "1 3", 1, 2), reply(2, "2")), "out of order"),
        (history(*SOUND, reply(3, "3")), "answered twice"),
        (history(*SOUND, stored=[1, 2, 2, 3]), "stored twice"),
        (history(*SOUND, reply(2, "2", at=5)), "duplicate"),
        (history(*SOUND, reply(2, "2", unconfirmed=True), platform="discord"), "duplicate"),
        (history(*SOUND, tool_calls=["a", "b", "a"]), "tool run twice"),
        (history(reply(1, "1 3"), reply(2, "2", chat=9)), "leak"),
        (history(*SOUND, memory={"worker": list(range(100, 140))}), "memory grows"),
        (history(*SOUND, faults=[Fault("kill-worker", "workers", 1, 3, 4)], takeovers=[(4, 0, 12)]), "slow to resume"),
    ],
)
def test_a_broken_promise_is_named(broken, promise):
    assert list(check(broken).violations) == [promise]


@pytest.mark.parametrize(("killed", "at", "excused"), [(2, 50.2, True), (3, 50.2, False), (2, 55, False)])
def test_a_repeat_is_excused_only_if_the_gateway_that_sent_it_was_struck_just_then(killed, at, excused):
    shown = reply(1, "1 3"), reply(2, "2", at=50, host=2), reply(2, "2", at=70, host=3)
    verdict = check(history(*shown, faults=[Fault("kill-gateway", "gateways", at, at + 3, killed)]))
    assert (verdict.duplicates, not verdict.violations) == (excused, excused)
