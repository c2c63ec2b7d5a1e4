"""Why a model is called, and for whom."""

from dataclasses import dataclass
from typing import Literal

from gateway.domain.chat import Speaker
from gateway.domain.session import Session

Purpose = Literal["reply", "summary", "delegate", "eval", "transcription"]


@dataclass(frozen=True, slots=True)
class Errand:
    session: Session
    purpose: Purpose
    speaker: Speaker | None = None
    """Who pays. `None` for background work, which counts against the chat and the members' share."""
    max_tokens: int | None = None
    """Either way, it is lowered to what the model can write and the window can hold."""
    cache_key: str | None = None
    """`None`: the session's own where the prompt is its view, and otherwise empty, which caches nothing."""
    background: bool = False
    """Nobody waits for it."""
    compact: bool = False
    """Ask for server-side compaction in place of a reply."""

    @property
    def key(self) -> str:
        if self.cache_key is not None:
            return self.cache_key
        return f"pith-session-{self.session.id}" if self.purpose == "reply" or self.compact else ""
