"""Where a prompt's cache breakpoints go, besides the one after the system prompt."""

from collections.abc import Sequence

from gateway.domain.prompt import AssistantMessage, PromptMessage
from workers.models.protocol import Request
from workers.models.wires.history import NO_THINKING

Breakpoints = dict[int, bool]
"""By the index of a user's message or a tool result: whether it gets the longer lifetime."""

STEPS_IN_LOOK_BACK = 4
"""How many tool steps surely lie within the 20 blocks that Claude searches before a breakpoint."""


def breakpoints(request: Request, *, looks_back: bool) -> Breakpoints:
    """At the end, at the last message that will outlast this turn, and where the latest turn began.

    The last is how a new turn finds what the one before it left in the cache, however many steps lie between.
    A provider that does not look back from a breakpoint also gets one where the previous request ended.
    """
    messages = request.prompt.messages
    if not request.cache_key or not messages:
        return {}
    replies = _latest_turn(messages)
    settled = request.prompt.settled or len(messages)
    running = [(index, reply) for index, reply in replies if reply.standing != "finished"]
    for index, reply in running:
        if reply.standing == "cut" or (reply.native and reply.native.blocks != NO_THINKING):
            settled = min(settled, index)  # Its thinking, or the note that stands for it, goes when the turn ends.
            break
    # What is compacted is never sent again, so it is read from the cache but not written to it.
    ends = [] if request.compact else [min(settled, len(messages)), len(messages)]
    starts = [index for index, _ in replies]
    if starts and not looks_back:
        ends += [starts[0], starts[-1]]
    elif starts:
        ends.append(starts[0] if running else starts[: STEPS_IN_LOOK_BACK + 1][-1])
    marks = {}
    for end in ends:
        while end and isinstance(messages[end - 1], AssistantMessage):
            end -= 1
        if end:
            marks[end - 1] = request.cache_lifetime == "1h" and end <= settled
    return marks


def _latest_turn(messages: Sequence[PromptMessage]) -> list[tuple[int, AssistantMessage]]:
    """The replies of the last turn that has any, with their indexes."""
    replies: list[tuple[int, AssistantMessage]] = []
    for index in reversed(range(len(messages))):
        message = messages[index]
        if isinstance(message, AssistantMessage):
            earlier_turn = replies and (replies[-1][1].standing != "finished" or not message.calls)
            if earlier_turn and message.standing == "finished":
                break
            replies.append((index, message))
    return replies[::-1]


def cache_control(long: bool) -> dict[str, str]:
    """Claude's form of a breakpoint."""
    return {"type": "ephemeral", "ttl": "1h"} if long else {"type": "ephemeral"}
