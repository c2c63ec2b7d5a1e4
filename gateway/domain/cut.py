"""A stored decision about what the model is shown."""

from dataclasses import dataclass
from typing import Literal

from gateway.domain.prompt import Native, ToolSpec

SectionName = Literal["system", "instructions", "persona", "skills", "memory", "summary", "pins", "anchors"]
Reason = Literal["start", "prefix", "early", "trigger", "hygiene", "overflow", "manual", "undo", "repair", "erasure"]
COMPACTIONS: tuple[Reason, ...] = ("early", "trigger", "hygiene", "overflow", "manual")
"""The reasons of the cuts that remove something from the view."""


@dataclass(frozen=True, slots=True)
class Section:
    """A named piece of standing text. Its first line is its heading, and each further line one item."""

    name: SectionName
    text: str
    tokens: int


@dataclass(frozen=True, slots=True)
class Prefix:
    """What stands before the conversation."""

    sections: tuple[Section, ...] = ()
    tools: tuple[ToolSpec, ...] = ()
    tool_tokens: int = 0

    @property
    def tokens(self) -> int:
        return self.tool_tokens + sum(section.tokens for section in self.sections)


@dataclass(frozen=True, slots=True)
class Head:
    """The opening exchange, shortened."""

    request: str
    reply: str
    tokens: int


@dataclass(frozen=True, slots=True)
class Cut:
    reason: Reason = "start"
    made_at: int = 0
    """The last seq when it was made."""
    prefix: Prefix = Prefix()
    live_from: int = 0
    """The first seq after the last finished turn, when it was made."""
    news_from: int = 0
    """The first entry whose news is shown. What earlier ones told is in the prefix, or no longer true."""
    head: Head | None = None
    record: tuple[Section, ...] = ()
    """What stands for the rest of the past: summary, pins and anchors."""
    kept: tuple[int, ...] = ()
    """Requests from before the tail that stay word for word."""
    tail_from: int = 1
    pruned_through: int = 0
    """Up to this seq, tool output and long arguments are pointers, and images and riders are gone."""
    riders_from: int = 0
    """The first entry whose rider is shown. Earlier ones have been answered, and recall can bring them again."""
    clip: int | None = None
    """A last resort: the most tokens that an entry from before the cut may show."""
    withheld: frozenset[int] = frozenset()
    """Entries without which the provider took a request that it had refused."""
    dropped_skills: tuple[str, ...] = ()
    checkpoint: Native | None = None
    """The provider's own summary, where the engine is server-side compaction."""
    digested: bool = False
    """Part of the summary is a digest made with no model, to be replaced."""
    undo_to: int | None = None
    """The cut that stood before the last compaction."""

    def section(self, name: SectionName) -> Section | None:
        return next((section for section in (*self.prefix.sections, *self.record) if section.name == name), None)
