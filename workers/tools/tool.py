"""What a tool is. A module of this package that defines one as `TOOL` is found by itself."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Generic, TypeVar

from pydantic import BaseModel, ConfigDict

from gateway.domain.chat import Speaker
from gateway.domain.prompt import ToolSpec
from gateway.domain.session import Session

if TYPE_CHECKING:
    from workers.runtime import Runtime


@dataclass(frozen=True, slots=True)
class Scope:
    """Whose call this is. It comes from the message, never from the model, and bounds all that a tool reads."""

    runtime: "Runtime"
    session: Session
    requester: Speaker
    offered: tuple[ToolSpec, ...]
    """The tools in the prompt."""
    page_tokens: int
    """The most that a result can show whole."""
    delegated: bool = False
    """The caller is a subagent."""


@dataclass(frozen=True, slots=True)
class Result:
    text: str
    failed: bool = False
    sources: tuple[int, ...] = ()
    """The entries that it quotes."""
    skill: str = ""
    """The skill whose text it is."""


class Arguments(BaseModel):
    """A tool's parameters. A field's docstring is what the model is told of it."""

    model_config = ConfigDict(use_attribute_docstrings=True, coerce_numbers_to_str=True)


A = TypeVar("A", bound=Arguments)


@dataclass(frozen=True)
class Tool(Generic[A]):
    name: str
    description: str
    arguments: type[A]
    run: Callable[[Scope, A], Awaitable[Result]]
    """A `Problem` that it raises becomes a failed result."""
    read_only: bool | Callable[[A], bool] = True
    """Such calls may run side by side."""
    priority: int = 5
    """On a small window, tools with higher numbers are left out first."""
    seconds: float | None = 900
    """How long a call may take. `None` is for a tool that is bounded in some other way."""
