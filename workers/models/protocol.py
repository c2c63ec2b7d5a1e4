"""What every wire format does, and the ways in which a call can fail."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Literal, Protocol

from gateway.domain.problem import Problem
from gateway.domain.prompt import Native, Prompt, ToolCall

CacheLifetime = Literal["5m", "1h"]


@dataclass(frozen=True, slots=True)
class Request:
    prompt: Prompt
    max_tokens: int
    """For the reply, thinking included."""
    cache_key: str = ""
    """The same for every request of a session. Empty for a prompt that will not come again: cache nothing."""
    cache_lifetime: CacheLifetime = "5m"
    images: Mapping[int, bytes] = field(default_factory=dict)
    """The prompt's images by file id. One that is missing is left out."""
    compact: bool = False
    """Ask for server-side compaction in place of a reply: its summary as `text`, its block as `native`."""


@dataclass(frozen=True, slots=True)
class Usage:
    input: int = 0
    """The whole prompt, including what was read from the cache or written to it."""
    cache_read: int = 0
    cache_write: int = 0
    cache_write_long: int = 0
    """The part of `cache_write` that has the longer lifetime."""
    output: int = 0
    cost: Decimal | None = None
    """In dollars, where the provider says."""


@dataclass(frozen=True, slots=True)
class Completion:
    text: str
    """Never includes thinking."""
    calls: tuple[ToolCall, ...] = ()
    """As the model wrote them: arguments may be broken, and ids empty or used before."""
    native: Native | None = None
    stop: Literal["done", "length", "refusal"] = "done"
    usage: Usage | None = None

    @property
    def fresh_tokens(self) -> int:
        """What was read uncached, and written."""
        return self.usage.input - self.usage.cache_read + self.usage.output if self.usage else 0


class ModelError(Problem):
    """The call failed, and the same call would fail again."""

    usage: Usage | None = None
    """What the provider had counted by then, if it said."""


class Transient(ModelError):
    """A timeout, a cut stream, an overloaded server or a rate limit."""

    def __init__(self, sentence: str, retry_after: float | None = None) -> None:
        super().__init__(sentence)
        self.retry_after = retry_after


class Overflow(ModelError):
    """The prompt does not fit. The numbers are given only if the provider stated them."""

    def __init__(self, window: int | None = None, prompt_tokens: int | None = None) -> None:
        super().__init__("The conversation does not fit the model's window.")
        self.window = window
        self.prompt_tokens = prompt_tokens


class OutputTooLarge(ModelError):
    """The prompt fits, but `max_tokens` is more than the model can give."""

    def __init__(self, most: int | None = None, window: int | None = None) -> None:
        super().__init__("The model cannot write a reply as long as was asked for.")
        self.most = most
        self.window = window


@dataclass(frozen=True, slots=True)
class Description:
    """What a provider says of a model. `None` where it does not say."""

    window: int | None = None
    max_output: int | None = None
    serial: bool = field(default=False, compare=False)
    """It runs on one machine, where a call queues behind all that came before it."""


class Wire(Protocol):
    """One model at one endpoint. It makes one attempt: retries and accounts are kept elsewhere."""

    async def complete(self, request: Request, on_text: Callable[[str], None]) -> Completion:
        """Stream a reply, passing each new piece of its text to `on_text`. Raises only `ModelError`."""

    async def describe(self) -> Description:
        """Raises `ModelError` if the endpoint cannot be reached or refuses the key."""

    async def close(self) -> None: ...
