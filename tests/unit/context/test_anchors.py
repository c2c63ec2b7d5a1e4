import pytest
from hypothesis import given
from hypothesis import strategies as st

from workers.context import tokens
from workers.context.anchors import find, identifiers

KINDS = {
    "id": ["ORD-48213", "mia_li_3668", "ZFA04Y", "#4521", "112-1234567-1234567"],
    "url": ["https://example.com/a?b=1"],
    "email": ["sam.lee@example.org"],
    "hash": ["9fceb02", "123e4567-e89b-12d3-a456-426614174000"],
    "phone": ["+44 20 7946 0958", "(415) 555-0132"],
    "version": ["v2.3.1", "1.10.0-rc1"],
    "address": ["10.0.0.1:8080"],
    "path": ["/srv/app/main.py", "src/lib/a.ts", "report.pdf", "C:\\Users\\sam\\a.txt"],
    "amount": ["$1,200.50", "30 €", "2900万元"],
    "date": ["2024-05-01", "May 20th", "3 de marzo", "2004年6月25日"],
    "account": ["DE89 3704 0044 0532 0130 00"],
    "number": ["48213"],
}


@pytest.mark.parametrize("frame", ["It is {}.", '"field": "{}",', "号码是{}，谢谢", "номер ({})"])
@pytest.mark.parametrize(("kind", "value"), [(kind, value) for kind in KINDS for value in KINDS[kind]])
def test_an_identifier_is_found_whole_in_any_surroundings(frame, kind, value):
    assert [(anchor.kind, anchor.value) for anchor in find(frame.format(value))] == [(kind, value)]


def test_plain_prose_has_none():
    assert not list(find("We may march 5km and/or rest, e.g. on the 10th day. It's a well-known walk."))


def test_the_one_id_in_a_long_log_comes_before_its_repeated_ones():
    lines = [f"INFO request req-{1000 + n} served" for n in range(400)]
    lines[250] = "WARN rollback of deployment dpl_8Xk2 with password=hunter2x9"
    line = identifiers("\n".join(lines), 30)
    assert "deployment dpl_8Xk2" in line
    assert "hunter" not in line


def test_a_diff_is_known_by_its_files():
    diff = "".join(f"+++ b/src/part{n}.py\n+x = 'ORD-{n}000'\n+y = 'ORD-{n}001'\n" for n in range(4))
    line = identifiers(diff, 50)
    assert all(f"src/part{n}.py" in line for n in range(4))


@given(st.lists(st.sampled_from([v for vs in KINDS.values() for v in vs]) | st.text(max_size=9)), st.integers(0, 80))
def test_identifiers_keep_to_one_line_and_to_their_budget(parts, budget):
    line = identifiers(" ".join(parts), budget)
    assert tokens.count(line) <= budget
    assert "\n" not in line
