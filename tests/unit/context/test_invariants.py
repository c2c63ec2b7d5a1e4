"""The rules that every view obeys, whatever the conversation and wherever it is compacted."""

from hypothesis import given, settings
from pydantic import TypeAdapter

from gateway.domain.cut import Cut
from gateway.domain.entry import Entry
from gateway.domain.prompt import ToolMessage
from tests.unit.context.conversations import Conversation, play, recount, scripts, windows
from workers.context.boundaries import required
from workers.context.forms import body
from workers.context.pairing import is_well_formed
from workers.context.view import History

quick = settings(max_examples=25)


def views(window, script):
    """The conversation each time the model is asked, compacted whenever it has reached the trigger."""
    conversation = Conversation(window, shared=True)
    for _ in play(conversation, script):
        if conversation.history.tokens >= conversation.limits.trigger:
            conversation.compact()
        yield conversation


@quick
@given(windows, scripts)
def test_it_fits_the_window_with_room_for_the_reply(window, script):
    for conversation in views(window, script):
        assert recount(conversation.history.prompt()) <= conversation.limits.hard_line < window - 500


@quick
@given(windows, scripts)
def test_the_stored_counts_never_understate_it(window, script):
    for conversation in views(window, script):
        assert recount(conversation.history.prompt()) <= conversation.history.tokens


@quick
@given(windows, scripts)
def test_calls_and_results_pair_up(window, script):
    for conversation in views(window, script):
        assert is_well_formed(conversation.history.prompt())


@quick
@given(windows, scripts)
def test_the_open_requests_are_verbatim_and_the_summary_is_never_last(window, script):
    for conversation in views(window, script):
        messages = conversation.history.prompt().messages
        assert "SUMMARY" not in messages[-1].text
        for entry in conversation.all:
            if entry.is_request and entry.turn == conversation.turn:
                cut_to_fit = (
                    conversation.history.cut.clip and f"[cut to fit; expand {entry.seq}]" in conversation.shown()
                )
                assert body(entry) in conversation.shown() or cut_to_fit


@quick
@given(windows, scripts)
def test_results_that_the_model_has_yet_to_read_are_never_pruned(window, script):
    for conversation in views(window, script):
        last = conversation.history.prompt().messages[-1]
        if isinstance(last, ToolMessage):
            assert last.text.startswith("result")


@quick
@given(windows, scripts)
def test_every_entry_is_in_the_view_or_behind_a_pointer(window, script):
    for conversation in views(window, script):
        history, shown = conversation.history, conversation.shown()
        for entry in conversation.all:
            if entry.seq < history.cut.tail_from:
                assert f"Messages #1 to #{history.cut.tail_from - 1}" in shown
            else:
                assert entry.text in shown or f"expand {entry.seq}" in shown


@quick
@given(windows, scripts)
def test_the_same_state_gives_the_same_bytes_once_stored_and_read_back(window, script):
    *_, conversation = views(window, script)
    stored = TypeAdapter(tuple[Cut, tuple[Entry, ...]])
    history = conversation.history
    read_back = History(*stored.validate_json(stored.dump_json((history.cut, history.entries), exclude_defaults=True)))
    assert read_back.prompt() == history.prompt()


@quick
@given(windows, scripts)
def test_between_cuts_what_is_settled_never_changes(window, script):
    cut, before = None, ()
    for conversation in views(window, script):
        prompt = conversation.history.prompt()
        sent = [(type(message), message.text, getattr(message, "calls", ())) for message in prompt.messages]
        if conversation.history.cut is cut:
            assert sent[: len(before)] == before
        cut, before = conversation.history.cut, sent[: prompt.settled]


@quick
@given(windows, scripts)
def test_a_compaction_leaves_at_most_45_percent_of_the_trigger(window, script):
    conversation = Conversation(window, shared=True)
    limits = conversation.limits
    for _ in play(conversation, script):
        if conversation.history.tokens >= limits.trigger:
            unyielding = sum(entry.tokens + 32 for entry in required(conversation.history, limits))
            plan = conversation.compact()
            unyielding += conversation.prefix.tokens + 110 + (plan.head.tokens if plan.head else 0)
            assert conversation.history.tokens <= max(0.45 * limits.trigger, unyielding + limits.trigger / 20)
