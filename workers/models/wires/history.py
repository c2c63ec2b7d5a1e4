"""What every format needs in order to send a history, whichever provider made it."""

import base64
import hashlib
import re
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from importlib.resources import files

from pydantic_core import from_json

from gateway.domain.prompt import AssistantMessage, PromptMessage, ToolCall, ToolMessage, UserMessage
from workers.models.protocol import ModelError, Request

NO_THINKING = "null"
"""The blocks of a reply in which Claude chose not to think, as opposed to one whose thinking was lost."""
BLANK = "(empty)"
"""Stands for a text that some providers refuse to take empty."""
RESUME = files("workers.models.wires").joinpath("resume.txt").read_text(encoding="utf-8").strip()

PLAIN_ID = re.compile(r"[A-Za-z0-9_-]{1,40}")
SHORT_ID = re.compile(r".{1,40}")


class CallIds:
    """Ids that a provider accepts, each used once, and the same whenever the history before them is."""

    def __init__(self, accepted: re.Pattern[str] = PLAIN_ID) -> None:
        self._accepted = accepted.fullmatch
        self._seen: set[str] = set()
        self._open: deque[str] = deque()

    def of_call(self, call: ToolCall) -> str:
        given = call.id
        if given in self._seen or not self._accepted(given):
            given = "call_" + digest(f"{len(self._seen)} {given}")
        self._seen.add(given)
        self._open.append(given)
        return given

    def of_result(self, result: ToolMessage) -> str:
        return self._open.popleft() if self._open else result.call_id


def digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:32]


@lru_cache(maxsize=1024)
def tool_name(name: str) -> str:
    """A model may have called a tool by a name that no provider takes back."""
    return re.sub(r"[^A-Za-z0-9_-]", "_", name)[:64] or "unnamed"


@lru_cache(maxsize=1024)
def schema(parameters: str) -> object:
    return {"type": "object", "properties": {}, **from_json(parameters)}


def images(message: UserMessage, request: Request) -> Iterator[tuple[str, str]]:
    """The media type and base64 of each image that is at hand."""
    for image in message.images:
        if data := request.images.get(image.file_id):
            yield image.media_type, base64.b64encode(data).decode()


def filled(text: str) -> str:
    return BLANK if not text or text.isspace() else text


def thinking(message: AssistantMessage, origin: str) -> str | None:
    """The message's own blocks, if it has some and this model made them."""
    native = message.native
    return native.blocks if native and native.origin == origin and native.blocks != NO_THINKING else None


def refuse_compaction(request: Request) -> None:
    if request.compact:
        raise ModelError("Only Claude, with the provider anthropic, can compact a conversation on the server.")


@dataclass(frozen=True, slots=True)
class BoundThinking:
    """Which of Claude's thinking may be sent back, given that each block is bound to all that came before it.

    Blocks may be dropped from the front only. So they start after the last reply that cannot be sent as it was made:
    one of a finished turn, from before a cut, by another model, or repaired. Claude does not continue from tool results
    whose thinking is gone, so a user's text follows those.
    """

    start: int
    """Messages from this index on keep their thinking."""
    resume_after: int | None
    """The message that `RESUME` follows."""

    @classmethod
    def of(cls, messages: Sequence[PromptMessage], origin: str, *, strip: bool = False) -> "BoundThinking":
        for index in reversed(range(len(messages))):
            message = messages[index]
            if not isinstance(message, AssistantMessage):
                continue
            if strip or message.standing != "live" or not message.native or message.native.origin != origin:
                end = index + len(message.calls)
                next_turn = message.standing == "finished" and any(
                    isinstance(following, UserMessage) for following in messages[end + 1 : end + 2]
                )
                return cls(index + 1, end if message.calls and not next_turn else None)
        return cls(0, None)


def unbound(said: str) -> bool:
    """Whether Claude refused thinking because what came before it has changed."""
    return "bound to a different conversation" in said or "invalid `signature`" in said
