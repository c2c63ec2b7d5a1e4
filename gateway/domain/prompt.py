"""What a model is asked, in a form that names no provider's types."""

from dataclasses import dataclass, replace
from typing import Literal


@dataclass(frozen=True, slots=True)
class ToolSpec:
    name: str
    description: str
    parameters: str
    """A JSON Schema, kept as text so that its bytes never change."""


@dataclass(frozen=True, slots=True)
class ToolCall:
    id: str
    name: str
    arguments: str
    """A JSON object, as text."""


@dataclass(frozen=True, slots=True)
class Native:
    """The provider's own blocks for one of its replies: thinking, signatures and their order."""

    origin: str
    """Who made them. They are replayed to nobody else."""
    blocks: str
    """JSON, verbatim."""


@dataclass(frozen=True, slots=True)
class Image:
    file_id: int
    media_type: str


@dataclass(frozen=True, slots=True)
class UserMessage:
    text: str
    images: tuple[Image, ...] = ()


@dataclass(frozen=True, slots=True)
class AssistantMessage:
    text: str
    calls: tuple[ToolCall, ...] = ()
    native: Native | None = None
    standing: Literal["live", "cut", "finished"] = "finished"
    """live: of the running turn, with nothing before it changed. cut: of the running turn, from before a cut."""


@dataclass(frozen=True, slots=True)
class ToolMessage:
    call_id: str
    name: str
    text: str
    failed: bool = False


PromptMessage = UserMessage | AssistantMessage | ToolMessage


@dataclass(frozen=True, slots=True)
class Prompt:
    """Starts with a user's message. Every call is followed by its result, in the order of the calls."""

    system: str
    messages: tuple[PromptMessage, ...]
    tools: tuple[ToolSpec, ...] = ()
    settled: int = 0
    """How many messages will be the same once this turn has ended and its tool output has shrunk."""
    checkpoint: Native | None = None
    """The block that server-side compaction returned. Its maker is sent it before all messages."""
    checkpoint_text: str = ""
    """The same summary for any other model, which cannot read the block."""
    tokens: int = 0
    """Our estimate of the whole."""

    def readable_by(self, origin: str) -> "Prompt":
        if self.checkpoint is None or self.checkpoint.origin == origin:
            return self
        spelt_out = (UserMessage(self.checkpoint_text), AssistantMessage("Noted."), *self.messages)
        return replace(self, messages=spelt_out, settled=self.settled + 2, checkpoint=None)
