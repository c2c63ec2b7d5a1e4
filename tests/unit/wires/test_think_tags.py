from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from workers.models.wires.think_tags import ThinkFilter


@pytest.mark.parametrize(
    ("written", "cut_short", "shown"),
    [
        ("\n<think>a `secret\n</think>\n\nYes.", False, "Yes."),
        ("One <thought>secret</thought>two <thinking>secret</thinking>three", False, "One two three"),
        ("<think>never closed", False, ""),
        ("Yes. <think>cut off", True, "Yes. "),
        ("Some models write <think> first.", False, None),
        ("Use `<think>x</think>` or\n```\n<think>\n</think>\n```", False, None),
        ("a < b, <b>bold</b> and <thin", False, None),
    ],
)
@given(cuts=st.sets(st.integers(0, 70)))
def test_thinking_is_removed_and_text_kept_wherever_the_stream_is_cut(written, cut_short, shown, cuts):
    streamed = []
    text = ThinkFilter(streamed.append)
    edges = [0, *sorted(cuts), None]
    for start, end in pairwise(edges):
        text.add(written[start:end])

    assert text.finish(cut_short=cut_short) == "".join(streamed) == (written if shown is None else shown)
