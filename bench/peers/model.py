"""The part that the simulated model plays, by the same rules for every system, and the bill for it.

It speaks Chat Completions. Its cache is automatic, costs nothing to write, lasts five minutes and matches whole
messages. A million tokens cost $3 fresh, $0.30 cached and $15 written; the summary model costs a third of that.
Like OpenAI's, it refuses a prompt that leaves no room for the output asked for. Hermes asks for 65,536 tokens, so it
is refused, and compacts, at 134K, before its own threshold of 150K.

- A turn gets its scripted reply. If it needs the tool, the model first calls it directly or, where the system offers
  only a search for tools, searches and then calls what it found. It does not open a result that was shortened.
- A summary takes 8 s and is prose with no identifiers. It is 70% of the length that was asked for, or 600 tokens if
  none was, but never more than a third of the material or 3,000 tokens.
- A title is a few words, and a review of memory or skills finds nothing to save, which is its cheapest outcome.
- Any other request fails the trial.
"""

import json
import re
from dataclasses import dataclass, field
from decimal import Decimal

from bench.peers.clock import Clock
from bench.peers.conversations import Turn
from bench.peers.prose import Writer
from gateway.domain.problem import Problem
from tests.simulators.model import ModelRequest, Price, Say

CHAT_MODEL, SUMMARY_MODEL = "chat-model", "summary-model"
WINDOW = 200_000
PRICES = {CHAT_MODEL: Price("3", "15", "0.3"), SUMMARY_MODEL: Price("1", "5", "0.1")}
SUMMARY_SECONDS = 8
SERVER, TOOL = "records", "read"

_CHECKPOINT = "Create a compact replacement checkpoint"
_SIDE_CALLS = {
    "Generate a short, descriptive title": "Plans and practical questions",
    "Review the conversation above and": "Nothing to save.",
    "You are running Dream": "Nothing to save.",
}
_LENGTH = re.compile(r"at most (?P<words>\d+) words|Target ~(?P<tokens>\d+) tokens")


@dataclass(eq=False)
class Exchange:
    """A turn as it went. Times are `time.monotonic()`."""

    turn: Turn
    sent: float
    shown: float = 0
    requests: list[ModelRequest] = field(default_factory=list)
    replied: bool = False

    @property
    def wait(self) -> float:
        return self.shown - self.sent

    @property
    def added(self) -> float:
        """The wait, less the time that the turn's requests spent with the model."""
        return self.wait - sum(request.answered - request.received for request in self.requests)

    @property
    def saw_whole_result(self) -> bool:
        results = (message.text for message in self.requests[-1].messages[-3:] if message.role == "tool")
        return any(letters(self.turn.result) in letters(result) for result in results)

    @property
    def saw_what_it_needs(self) -> bool:
        return self.turn.needs in self.requests[0].text


class Model:
    def __init__(self, clock: Clock, delay: float = 0) -> None:
        self._clock, self._delay, self._writer = clock, delay, Writer("summaries")
        self.open: list[Exchange] = []
        self.turns: list[ModelRequest] = []
        self.summaries: list[ModelRequest] = []
        self.side_calls: list[ModelRequest] = []
        self.resent: list[Turn] = []
        """Messages that seemed to be dropped. One that was only slow comes a second time."""
        self._strays: list[str] = []

    async def respond(self, request: ModelRequest) -> Say:
        newest = _since_last_reply(request)
        if request.model == SUMMARY_MODEL or _CHECKPOINT in newest:
            self.summaries.append(request)
            await self._clock.sleep(SUMMARY_SECONDS)
            return Say(self._writer.passage("note", summary_length(request)))
        for sign, answer in _SIDE_CALLS.items():
            if sign in newest or sign in request.system:
                self.side_calls.append(request)
                return Say(answer, delay=self._delay)
        if not (asked := [exchange for exchange in self.open if exchange.turn.text in newest]):
            if not any(turn.text in newest for turn in self.resent):
                self._strays.append(newest[-300:])
            return Say("I do not follow.")
        exchange = max(asked, key=lambda exchange: (len(exchange.turn.text), not exchange.replied))
        exchange.requests.append(request)
        self.turns.append(request)
        if exchange.turn.fetch and (call := _next_call(request, exchange.turn.fetch)):
            return Say(calls=[call], delay=self._delay)
        exchange.replied = True
        return Say(exchange.turn.reply, delay=self._delay)

    def expect_no_strays(self) -> None:
        if self._strays:
            raise Problem(f"It asked the model for something unforeseen: {self._strays[0]!r}.")

    def bill(self) -> dict[str, float]:
        """Dollars. The first three are the turns' own calls."""
        price, million = PRICES[CHAT_MODEL], Decimal(1_000_000)
        turns = [request for request in self.turns if request.cost is not None]
        parts = {
            "cached reads": sum(r.cached_tokens for r in turns) * Decimal(price.cache_read) / million,
            "fresh input": sum(r.prompt_tokens - r.cached_tokens for r in turns) * Decimal(price.input) / million,
            "output": sum(r.output_tokens for r in turns) * Decimal(price.output) / million,
            "summaries": sum(r.cost or 0 for r in self.summaries),
            "side calls": sum(r.cost or 0 for r in self.side_calls),
        }
        return {name: float(dollars) for name, dollars in parts.items()}


def letters(text: str) -> str:
    """What is left of a text however it was escaped, as JSON or for Telegram."""
    return re.sub(r"\\+n|[\W_]+?", "", text)


def summary_length(request: ModelRequest) -> int:
    wanted = 600.0
    if asked := _LENGTH.search(request.text):
        wanted = 0.7 * (int(asked["tokens"]) if asked["tokens"] else int(asked["words"]) * 4 / 3)
    return round(min(wanted, sum(message.tokens for message in request.messages) / 3, 3000))


def _since_last_reply(request: ModelRequest) -> str:
    texts = []
    for message in reversed(request.messages):
        if message.role == "assistant" and not message.calls:
            break
        if message.role == "user":
            texts.append(message.text)
    return "\n".join(reversed(texts))


def _next_call(request: ModelRequest, what: str) -> tuple[str, dict[str, object]] | None:
    last = next((message for message in reversed(request.messages) if message.role == "assistant"), None)
    made = last.calls[0] if last and last.calls else None
    if made and what in made.arguments:
        return None
    if (direct := f"mcp__{SERVER}__{TOOL}") in request.tool_names:
        return direct, {"what": what}
    if not made:
        return "tool_search", {"query": f"{SERVER} {TOOL}"}
    found = next(message for message in reversed(request.messages) if message.call_id == made.id)
    return "call_tool", {"name": json.loads(found.text)["tools"][0]["name"], "arguments": {"what": what}}
