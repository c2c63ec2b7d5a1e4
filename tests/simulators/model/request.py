"""A request as the simulator understood it, the same for every format, and the rules that all formats share."""

import json
import math
import re
from dataclasses import dataclass, field
from decimal import Decimal
from functools import cache
from itertools import accumulate
from typing import NamedTuple

import tiktoken

from tests.simulators.model.script import Fail

MESSAGE_OVERHEAD = 5
IMAGE_TOKENS = 1100
MEDIA_TYPES = ("image/jpeg", "image/png", "image/gif", "image/webp")
NAME = re.compile(r"[a-zA-Z0-9_-]{1,64}")


class Call(NamedTuple):
    id: str
    name: str
    arguments: str


@dataclass(frozen=True, slots=True)
class Message:
    """One user's text, one reply or one tool result, however the format groups them."""

    role: str
    text: str
    calls: tuple[Call, ...]
    call_id: str | None
    images: tuple[str, ...]
    """Their media types."""
    thinking: str | None
    tokens: int
    digest: int = field(repr=False)
    plain_digest: int = field(repr=False)
    """Without the thinking."""


@dataclass
class ModelRequest:
    format: str
    """chat, responses or messages."""
    model: str
    system: str
    tools: list[dict]
    """Each has a name, a description and parameters."""
    messages: list[Message]
    max_tokens: int | None
    stream: bool
    breakpoints: dict[int, int] = field(default_factory=dict)
    """Lifetimes in seconds, by how many messages each covers. 0 is the end of the system prompt."""
    cache_key: str | None = None
    settings: str = ""
    """Thinking and effort, on which the cache of the messages depends."""
    compact: bool = False
    prompt_tokens: int = 0
    cached_tokens: int = 0
    written_tokens: int = 0
    written_long_tokens: int = 0
    output_tokens: int = 0
    dropped: int = 0
    """How many messages Ollama left out without a word."""
    cost: Decimal | None = None
    url: str = ""
    body: dict | None = field(default=None, repr=False)
    headers: dict | None = field(default=None, repr=False)
    at: float = 0
    """On the simulator's clock, which a test can advance."""
    received: float = 0
    answered: float | None = None
    """These two are `time.monotonic()`."""

    @property
    def tool_names(self):
        return [tool["name"] for tool in self.tools]

    @property
    def text(self):
        """Everything that the model was shown, bar tools and calls."""
        return "\n".join([self.system, *(message.text for message in self.messages)])

    def prefixes(self, *, thinking=True):
        """A digest of the prompt up to each message boundary, starting with tools and system alone."""
        digests = [m.digest for m in self.messages] if thinking else [m.plain_digest for m in self.messages]
        root = hash((json.dumps(self.tools), self.system))
        return list(accumulate(digests, lambda before, digest: hash((before, digest)), initial=root))


@dataclass
class Refusal:
    reason: str
    status: int
    request: ModelRequest | None = field(repr=False)
    """`None` if it could not be read."""


class Refuse(Exception):
    def __init__(self, message, status=400, **details):
        super().__init__(message)
        self.fail = Fail(status, message, **details)


def require(condition, message, **details):
    if not condition:
        raise Refuse(message, **details)


def allow_only(thing, names, where):
    for name in thing:
        require(name in names, f"Unknown or unsupported parameter in {where}: '{name}'.")


def image_of(url):
    found = re.match(r"data:([\w/]+);base64,.", url)
    require(found and found[1] in MEDIA_TYPES, "Invalid image data.")
    return found[1], hash(url)


def check_pairing(messages):
    """Results follow their calls directly, and there are no others."""
    waiting = set()
    for message in messages:
        if message.role == "tool":
            if message.call_id not in waiting:
                raise Refuse(f"The tool result for {message.call_id} answers no call in the previous message.")
            waiting.remove(message.call_id)
        elif waiting:
            break
        elif message.calls:
            waiting = {call.id for call in message.calls}
            require(len(waiting) == len(message.calls) and "" not in waiting, "Tool call ids must be unique.")
    require(not waiting, f"Tool calls were found without results directly after them: {sorted(waiting)}.")


def open_turn(messages):
    """The indexes of the replies since a user last spoke."""
    replies = []
    for index in reversed(range(len(messages))):
        if messages[index].role == "user":
            break
        if messages[index].role == "assistant":
            replies.append(index)
    return replies[::-1]


@cache
def encoding():
    return tiktoken.get_encoding("cl100k_base_offline")


class Tokenizer:
    """Counts each distinct message once, so that a long conversation is cheap to send again and again."""

    def __init__(self, scale):
        self._scale = scale
        self._messages = {}

    def count(self, text):
        encode = encoding().encode_ordinary  # In slices, since it is quadratic in the length of one word.
        return math.ceil(self._scale * sum(len(encode(text[i : i + 5000])) for i in range(0, len(text), 5000)))

    def message(self, role, text, calls=(), call_id=None, images=(), thinking=None):
        key = (role, text, calls, call_id, images, thinking)
        known = self._messages.get(key)
        if known is None:
            for call in calls:
                require(NAME.fullmatch(call[1]), f"Invalid tool name in a call: {call[1]!r}.")
            written = "".join([text, thinking or "", *(f" {name} {arguments} id" for _, name, arguments in calls)])
            tokens = MESSAGE_OVERHEAD + self.count(written) + IMAGE_TOKENS * len(images)
            calls, kinds = tuple(map(Call._make, calls)), tuple(kind for kind, _ in images)
            known = Message(role, text, calls, call_id, kinds, thinking, tokens, hash(key), hash(key[:-1]))
            self._messages[key] = known
        return known

    def sizes(self, request):
        """The prompt's size at each message boundary."""
        fixed = self.message("system", request.system).tokens
        if request.tools:
            fixed += self.message("tools", json.dumps(request.tools, ensure_ascii=False)).tokens
        return list(accumulate((message.tokens for message in request.messages), initial=fixed))
