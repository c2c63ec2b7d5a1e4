"""The rule that providers refuse a request for breaking: every call has its result, directly after it."""

from collections.abc import Sequence

from gateway.domain.entry import Entry
from gateway.domain.prompt import AssistantMessage, Prompt, ToolCall, ToolMessage, UserMessage


def unanswered(entries: Sequence[Entry]) -> tuple[ToolCall, ...]:
    """The calls at the end of a transcript that have no result yet."""
    for results, entry in enumerate(reversed(entries)):
        if entry.role != "tool":
            return entry.calls[results:]
    return ()


def is_well_formed(prompt: Prompt) -> bool:
    awaited: list[str] = []
    for message in prompt.messages:
        if isinstance(message, ToolMessage):
            if not awaited or awaited.pop(0) != message.call_id:
                return False
        elif awaited:
            return False
        elif isinstance(message, AssistantMessage):
            awaited = [call.id for call in message.calls]
    return not awaited and bool(prompt.messages) and isinstance(prompt.messages[0], UserMessage)
