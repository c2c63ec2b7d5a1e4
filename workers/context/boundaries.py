"""Where the head ends and the tail begins, so that no call is parted from its result and no open request is lost."""

from dataclasses import replace

from gateway.domain.cut import Head
from gateway.domain.entry import Entry
from workers.context.forms import show
from workers.context.policy import Limits
from workers.context.redact import redact
from workers.context.tokens import MESSAGE_TOKENS, clip, count
from workers.context.view import ASIDE_TOKENS, History


def head_of(history: History, start_seq: int, limits: Limits) -> tuple[Head | None, int]:
    """The first request and its answer, and the seq of that answer. Only a session's first compaction can find them."""
    if history.cut.tail_from > start_seq:
        return history.cut.head, 0
    reply = next((entry for entry in history.entries if entry.ends_turn), None)
    request = reply and next((entry for entry in history.entries if entry.seq == reply.turn), None)
    if not reply or not request:
        return None, 0
    each = min(200, limits.target // 25)
    asked, answered = (clip(redact(show(replace(e, quote=""), "pruned").text), each) for e in (request, reply))
    return Head(asked, answered, count(asked) + count(answered) + 2 * MESSAGE_TOKENS), reply.seq


def required(history: History, limits: Limits) -> tuple[Entry, ...]:
    """What no compaction may take: the open requests, the newest ones, and results that the model has yet to read."""
    requests = [entry for entry in history.entries if entry.is_request]
    seqs = {entry.seq for entry in requests[-limits.min_requests :]}
    seqs |= {entry.seq for entry in requests if entry.seq >= history.live_from}
    unread = _unread_from(history)
    return tuple(entry for entry in history.entries if entry.seq in seqs or entry.seq >= unread)


def _unread_from(history: History) -> float:
    last = next((entry for entry in reversed(history.entries) if entry.role == "assistant"), None)
    return last.seq if last and last.calls else float("inf")


def tail_start(history: History, limits: Limits, room: int) -> int:
    """Where the tail begins, when it may hold `room` tokens besides what is required."""
    must_stay = {entry.seq for entry in required(history, limits)}
    start = max(history.cut.tail_from, history.entries[-1].seq + 1 if history.entries else 0)
    tokens, optional, day = 0, 0, ""
    for messages, entry in enumerate(reversed(history.entries), start=1):
        if entry.seq < history.cut.tail_from:
            break
        cost = history.cost(entry)
        if entry.day and entry.day != day:
            day, cost = entry.day, cost + ASIDE_TOKENS
        tokens += cost
        if entry.seq not in must_stay:
            optional += cost
            if optional > room or (tokens > limits.tail and messages > limits.protect_last_n):
                break
        if entry.role != "tool":
            start = entry.seq
    return start


def start_at_or_before(history: History, seq: int) -> int:
    """The latest place for the tail to begin that leaves out nothing from `seq` on."""
    following = next((entry for entry in history.entries if entry.seq >= seq), None)
    if following is not None and following.role == "tool":
        seq = max(entry.seq for entry in history.entries if entry.seq < seq and entry.role == "assistant")
    return max(seq, history.cut.tail_from)
