"""Reading a conversation from a file: all of it, or an error that says which line is wrong."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from pydantic import ValidationError

from gateway.domain.problem import Problem
from gateway.domain.prompt import ToolCall
from gateway.domain.text import decoded
from pith.sessions.lines import Line
from pith.sessions.shapes import Said
from workers.context.steps import vet
from workers.ending import UNKNOWN_OUTCOME

MAX_BYTES = 256 * 1024 * 1024
MAX_MESSAGES = 500_000

_NEXT_VALUE = re.compile(r"\S")


@dataclass(frozen=True, slots=True)
class Conversation:
    lines: list[Line]
    starts_at: int
    """How many of the lines came before /new."""
    left_out: int
    """System prompts and blank replies."""
    unfinished: int
    """Calls at the very end, which were given a result that says that their outcome is unknown."""


def read(path: Path) -> Conversation:
    pairing, starts_at, left_out = _Pairing(), 0, 0
    for number, (place, value) in enumerate(_messages(_text_of(path))):
        if number == MAX_MESSAGES:
            raise Problem(f"The file has more than {MAX_MESSAGES:,} messages, which is the most that Pith imports.")
        if value == {"event": "new"}:
            pairing.expect_no_result(place)
            starts_at = len(pairing.lines)
        elif line := _parsed(place, value).as_line():
            pairing.add(place, line)
        else:
            left_out += 1
    unfinished = pairing.close()
    if not pairing.lines:
        raise Problem(f"There is no message in {path}.")
    return Conversation(pairing.lines, starts_at, left_out, unfinished)


def _text_of(path: Path) -> str:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise Problem(f"{path} cannot be read: {error.strerror}.") from None
    if len(content) > MAX_BYTES:
        raise Problem(f"{path} is over {MAX_BYTES // 2**20} MB, which is the most that Pith imports.")
    return decoded(content, str(path))


def _values(text: str) -> Iterator[tuple[int, object]]:
    """Each JSON value, with the line on which it starts."""
    decoder, line, start, end = json.JSONDecoder(), 1, 0, 0
    while found := _NEXT_VALUE.search(text, end):
        line, start = line + text.count("\n", start, found.start()), found.start()
        try:
            value, end = decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            where = f"line {error.lineno}, column {error.colno}"
            raise Problem(f"Line {line}: this is not JSON ({error.msg.removesuffix(' at')} at {where}).") from None
        except (RecursionError, ValueError):
            raise Problem(f"Line {line}: this is nested too deeply, or holds too long a number.") from None
        yield line, value


def _messages(text: str) -> Iterator[tuple[str, object]]:
    """Each message with its place, whether they stand one a line, in a list, or in a list under `messages`."""
    listed = False
    for count, (line, value) in enumerate(_values(text)):
        held = value.get("messages") if isinstance(value, dict) else value
        if count and (listed or isinstance(held, list)):
            raise Problem(f"Line {line}: a second conversation starts here, and a file may hold only one.")
        if isinstance(held, list):
            listed = True
            yield from ((f"Message {number}", each) for number, each in enumerate(held, 1))
        else:
            yield f"Line {line}", value


def _parsed(place: str, value: object) -> Said:
    if not isinstance(value, dict):
        raise Problem(f'{place}: this is not a message, such as {{"role": "user", "content": "Hello"}}.')
    if value.get("function_call"):
        raise Problem(f"{place}: `function_call` is the retired form of `tool_calls`, and is not read.")
    try:
        return Said.model_validate(value)
    except ValidationError as error:
        fault = error.errors()[0]
        what = f"`{'.'.join(map(str, fault['loc']))}`" if fault["loc"] else "the message"
        why = "is missing" if fault["type"] == "missing" else re.sub("^(Value error,|Input|String) ", "", fault["msg"])
        raise Problem(f"{place}: {what} {why}.") from None


@dataclass
class _Pairing:
    """Puts each result behind its call, in the order of the calls."""

    lines: list[Line] = field(default_factory=list)
    _open: dict[str, ToolCall] = field(default_factory=dict)
    """The last message's calls, until all have their results."""
    _results: dict[str, Line] = field(default_factory=dict)
    _called_at: str = ""

    def add(self, place: str, line: Line) -> None:
        if line.role == "tool":
            if line.call_id not in self._open or line.call_id in self._results:
                raise Problem(f"{place}: this is the result of {line.call_id!r}, but no such call is waiting for one.")
            self._results[line.call_id] = line
            if len(self._results) == len(self._open):
                self.close()
            return
        self.expect_no_result(place)
        self._open = {call.id: _acceptable(call) for call in line.calls}
        if len(self._open) < len(line.calls):
            raise Problem(f"{place}: two of its calls have the same id.")
        self._called_at = place
        self.lines.append(replace(line, calls=tuple(self._open.values())))

    def expect_no_result(self, place: str) -> None:
        if missing := [call_id for call_id in self._open if call_id not in self._results]:
            raise Problem(f"{self._called_at}: the call {missing[0]!r} has no result before {place.lower()}.")

    def close(self) -> int:
        """Returns how many calls had no result, as in an export that was taken in the middle of a turn."""
        unknown, missing = Line("tool", UNKNOWN_OUTCOME, failed=True), len(self._open) - len(self._results)
        for call in self._open.values():
            self.lines.append(replace(self._results.get(call.id, unknown), author=call.name, call_id=call.id))
        self._open, self._results = {}, {}
        return missing


def _acceptable(call: ToolCall) -> ToolCall:
    """Providers refuse arguments that are not an object, so any others are kept inside one."""
    (vetted,) = vet([call], 0, (), cut_off=False)
    wrapped = json.dumps({"arguments": call.arguments}, ensure_ascii=False)
    return replace(vetted.call, id=call.id, arguments=wrapped if vetted.refusal else vetted.call.arguments)
