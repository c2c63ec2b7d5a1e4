"""A compaction as a decision: what goes, what stays, and how much room each part gets."""

from dataclasses import dataclass, replace

from gateway.domain.cut import Cut, Head, Prefix, Section
from workers.context.boundaries import head_of, required, start_at_or_before, tail_start
from workers.context.policy import Limits
from workers.context.view import ASIDE_TOKENS, RECORD_TOKENS, History

_SUMMARY_SHARE, _ANCHOR_SHARE = 0.4, 0.15
"""Of the room that is left by what cannot yield. The tail has the rest."""

_MOST_ANCHORS = 1200
_HEADINGS = 30  # tokens


@dataclass(frozen=True)
class Plan:
    history: History
    prefix: Prefix
    head: Head | None
    head_ends: int
    must_stay: tuple[int, ...]
    tail_from: int
    summary_tokens: int
    anchor_tokens: int
    pin_tokens: int
    span_tokens: int
    """Unsummarised history is summarised ahead of need in pieces of this size, which the tail has room for."""
    clip: int | None
    riders_from: int

    def start_given(self, summarised_through: int) -> int:
        """Where the tail can begin while the summaries reach only this far."""
        return min(self.tail_from, start_at_or_before(self.history, summarised_through + 1))

    def carry_out(self, tail_from: int, record: tuple[Section, ...], cut: Cut) -> History:
        """Head, record and tail. Anything between `tail_from` and the planned tail stays, pruned."""
        return self.history.recut(
            replace(
                cut,
                prefix=self.prefix,
                head=self.head if self.head_ends < tail_from else None,
                record=record,
                kept=tuple(seq for seq in self.must_stay if seq < tail_from),
                tail_from=tail_from,
                pruned_through=max(self.history.cut.pruned_through, self.tail_from - 1),
                clip=self.clip,
                riders_from=self.riders_from,
                withheld=frozenset(
                    seq for seq in self.history.cut.withheld if seq >= tail_from or seq in self.must_stay
                ),
            )
        )


def plan_for(history: History, prefix: Prefix, pin_tokens: int, limits: Limits, start_seq: int, said: int) -> Plan:
    """`said` is the size of all that the session has said since `start_seq`, in the view or not."""
    must_stay = required(history, limits)
    head, head_ends = head_of(history, start_seq, limits)
    standing = prefix.tokens + pin_tokens + RECORD_TOKENS + _HEADINGS + (head.tokens if head else 0)
    # The last answer's excerpts stay, for a question that follows on from it.
    riders_from = next((entry.turn for entry in reversed(history.entries) if entry.ends_turn), history.cut.riders_from)
    unclipped = History(replace(history.cut, clip=None, riders_from=riders_from), history.entries)
    sizes = [unclipped.cost(entry) + 2 * ASIDE_TOKENS * entry.is_request for entry in must_stay]

    # When what cannot yield is past the target by itself, the past still gets a little room.
    room = max(limits.target - standing - sum(sizes), limits.trigger // 20)
    summary = min(limits.summary(said - limits.tail), int(room * _SUMMARY_SHARE))
    anchors = min(_MOST_ANCHORS, int(room * _ANCHOR_SHARE))
    tail = room - summary - anchors
    return Plan(
        history,
        prefix,
        head,
        head_ends,
        must_stay=tuple(entry.seq for entry in must_stay),
        tail_from=tail_start(unclipped, limits, tail),
        summary_tokens=summary,
        anchor_tokens=anchors,
        pin_tokens=limits.pins,
        span_tokens=max(int(tail * 0.6), limits.trigger // 10),
        clip=_clip_to_fit(sizes, limits.hard_line - standing - room),
        riders_from=riders_from,
    )


def _clip_to_fit(sizes: list[int], room: int) -> int | None:
    """The largest cap under which these entries fit, or `None` if they fit whole."""
    if sum(sizes) <= room:
        return None
    left = len(sizes)
    for size in sorted(sizes):
        if size * left > room:
            break
        room, left = room - size, left - 1
    return max(room // max(left, 1) - 4 * ASIDE_TOKENS, ASIDE_TOKENS)
