"""The lines, from settings; and sizes, from what the provider reported."""

import pytest

from gateway.domain.chat import Preferences
from gateway.domain.session import Measure
from gateway.settings.compression import CompressionSettings
from tests.unit.context.conversations import START, Conversation, limits_of, words
from workers.context.gauge import gauge_for
from workers.context.policy import limits_for
from workers.context.tokens import clip, count


@pytest.mark.parametrize(
    ("window", "settings", "trigger", "hard_line", "tail"),
    [
        (32_000, {}, 16_000, 27_200, 10_000),
        (200_000, {}, 80_000, 170_000, 10_000),
        (1_000_000, {}, 80_000, 240_000, 25_000),
        (1_000_000, {"threshold_tokens": None}, 500_000, 850_000, 25_000),
        (1_000_000, {"threshold_tokens": None, "tail_mode": "legacy"}, 500_000, 850_000, 100_000),
        (1_000_000, {"enabled": False}, 80_000, 850_000, 25_000),
        (100_000, {"model_thresholds": {"some": 0.2, "SOME-MODEL": 0.35, "other": 0.1}}, 35_000, 85_000, 10_000),
        (100_000, {"threshold": 0.9, "threshold_tokens": None, "hygiene_threshold": 0.6}, 60_000, 60_000, 10_000),
        (4096, {"hygiene_threshold": 0.95}, 2048, 3584, 10_000),
    ],
)
def test_the_lines_follow_the_settings(window, settings, trigger, hard_line, tail):
    limits = limits_of(window, **settings)
    assert (limits.trigger, limits.hard_line, limits.tail) == (trigger, hard_line, tail)


def test_the_default_trigger_stays_under_a_price_step_and_a_chosen_one_need_not():
    def trigger(**settings):
        return limits_for(CompressionSettings(**settings), Preferences(), "m", 1_000_000, price_step=64_000).trigger

    assert trigger() == 51_200
    assert trigger(threshold_tokens=90_000) == 90_000


def test_a_chat_can_choose_its_own_trigger():
    assert limits_for(CompressionSettings(), Preferences(threshold=0.1), "m", 200_000).trigger == 20_000


@pytest.mark.parametrize(("replaced", "budget"), [(3000, 2000), (30_000, 6000), (500_000, 10_000)])
def test_the_summary_budget_is_a_fifth_between_its_floor_and_its_ceiling(replaced, budget):
    assert limits_of(200_000).summary(replaced) == budget


def test_the_last_messages_are_protected_past_the_lean_tail_while_there_is_room():
    def kept(**settings):
        talk = Conversation(200_000, **settings)
        for _ in range(40):
            talk.ask(words(1000))
            talk.answer(words(1000))
        talk.compact()
        return len(talk.history.entries)

    assert kept(protect_last_n=0) == 9
    assert kept() == 20
    assert 20 < kept(protect_last_n=70) < 30


def test_a_report_counts_exactly_for_the_cut_that_it_measured_and_as_a_ratio_after():
    measure = Measure("m", cut_id=3, estimated=59_000, reported=89_000, cached=0, at=START)
    assert gauge_for(measure, "m", 3).size(60_000) == 90_500
    assert gauge_for(measure, "m", 4).size(14_000) == 21_000
    assert gauge_for(measure, "another model", 3).size(14_000) == 14_000


@pytest.mark.parametrize("text", [" " * 3_000_000, "<|endoftext|>" * 10, "a" * 500_000, "👩‍👩‍👧" * 1000], ids=len)
def test_odd_text_is_counted_and_clipped(text):
    assert count(text) > 10
    assert text.startswith(clip(text, 10).removesuffix("…"))
    assert count(clip(text, 10)) <= 10
