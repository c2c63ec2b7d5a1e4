"""Facts to plant and talk to bury them in, made up from a seed."""

import json
import re
import tomllib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from importlib.resources import files
from itertools import count, cycle, islice
from random import Random
from typing import Literal

from pydantic import TypeAdapter

from gateway.domain.chat import OPERATOR
from gateway.domain.prompt import ToolCall
from pith.sessions.lines import Line

Source = Literal["message", "tool output", "corrected"]
Exchange = tuple[Line, ...]
"""A request, and all that answers it."""


@dataclass(frozen=True, slots=True)
class _Template:
    kind: str
    told: str
    asked: str
    tool: str = ""
    label: str = ""
    corrected: str = ""


@dataclass(frozen=True, slots=True)
class _Stock:
    subjects: list[str]
    facts: list[_Template]
    words: dict[str, list[str]]
    talk: dict[str, list[str]]


_STOCK = TypeAdapter(_Stock).validate_python(
    tomllib.loads(files("pith.evaluation").joinpath("facts.toml").read_text(encoding="utf-8"))
)


@dataclass(frozen=True, slots=True)
class Fact:
    kind: str
    source: Source
    question: str
    value: str
    """The right answer. No other fact has it."""
    telling: Exchange
    correction: Exchange = ()
    outdated: str = ""
    """What the correction replaces."""


def holds(text: str, value: str) -> bool:
    """Whether the value stands whole in the text, whatever its letter case, spacing and punctuation.

    A version may have gained a "v".
    """
    runs = re.findall(r"[^\W\d_]+|\d", value)
    pattern = r"[\W_]{0,3}".join(runs)
    return re.search(rf"(?<![a-z0-9])v?{pattern}(?![a-z0-9])", text, re.IGNORECASE) is not None


def facts(number: int, dice: Random, log_lines: int) -> list[Fact]:
    """`log_lines` is about how long a tool's output is."""
    subjects = {template: dice.sample(_STOCK.subjects, len(_STOCK.subjects)) for template in _STOCK.facts}
    used: set[str] = set()

    def fresh(kind: str) -> str:
        while (value := _value(kind, dice)) in used:
            pass
        used.add(value)
        return value

    def fact(template: _Template) -> Fact:
        kind, subject, value = template.kind, subjects[template].pop(), fresh(template.kind)
        question, told = template.asked.format(subject=subject), template.told.format(subject=subject, value=value)
        if template.tool:
            output = _output(dice, log_lines, (template.label, value))
            return Fact(kind, "tool output", question, value, _with_tool(told, template.tool, output, dice))
        if template.corrected:
            new = fresh(kind)
            correction = _exchange(template.corrected.format(subject=subject, value=new), "Understood.")
            return Fact(kind, "corrected", question, new, _exchange(told, "Noted."), correction, value)
        return Fact(kind, "message", question, value, _exchange(told, "Noted."))

    return [fact(template) for template in islice(cycle(_STOCK.facts), number)]


def talk(dice: Random, log_lines: int) -> Iterator[Exchange]:
    """Without end. Its tools' output has identifiers of its own, which compete with the facts for room."""
    stock = _STOCK.talk
    for turn in count():
        words = {"topic": dice.choice(stock["topics"]), "n": dice.randint(2, 12)}
        if turn % 6 == 5:
            yield _with_tool(dice.choice(stock["lookups"]).format(**words), "history", _output(dice, log_lines), dice)
        else:
            reply = " ".join(dice.sample(stock["sentences"], dice.randint(2, 8)))
            yield _exchange(dice.choice(stock["requests"]).format(**words), reply.format(**words))


def _exchange(request: str, reply: str, between: Sequence[Line] = ()) -> Exchange:
    return Line("user", request, author=OPERATOR.name, author_id=OPERATOR.id), *between, Line("assistant", reply)


def _with_tool(request: str, tool: str, output: str, dice: Random) -> Exchange:
    """The reply does not repeat the output, so what is in it is nowhere else."""
    call = ToolCall(f"call_{_hex(dice, 12)}", tool, "{}")
    step = Line("assistant", "", calls=(call,)), Line("tool", output, author=tool, call_id=call.id)
    return _exchange(request, "Done, and nothing went wrong.", step)


def _output(dice: Random, lines: int, planted: tuple[str, str] | None = None) -> str:
    """As JSON or as a log, with what is planted anywhere in it."""
    rows: list[dict[str, object]] = [
        {"step": dice.choice(_STOCK.talk["steps"]), "job": _hex(dice, 8), "ms": dice.randint(3, 900)}
        for _ in range(dice.randint(1, lines * 2))
    ]
    if planted:
        rows.insert(dice.randint(0, len(rows)), dict([planted]))
    if dice.random() < 0.5:
        return json.dumps({"status": "ok", "events": rows})
    return "\n".join("INFO " + " ".join(f"{name}={value}" for name, value in row.items()) for row in rows)


def _hex(dice: Random, length: int) -> str:
    return "".join(dice.choices("0123456789abcdef", k=length))


def _value(kind: str, dice: Random) -> str:
    words, number = _STOCK.words, dice.randint(10_000, 99_999)
    return {
        "order id": f"ORD-{number}",
        "tracking code": f"RX{number}{dice.randint(1000, 9999)}GB",
        "phone number": f"+1 {dice.randint(201, 989)} 555 01{dice.randint(10, 99)}",
        "person": f"{dice.choice(words['first_names'])} {dice.choice(words['last_names'])}",
        "commit": _hex(dice, 10),
        "decision": dice.choice(words["colours"]),
        "link": f"https://docs.example.com/d/{_hex(dice, 8)}",
        "amount": f"${number // 100}.{number % 100:02}",
        "ticket": f"CASE-{number}",
        "email address": f"cover{number}@example.org",
        "file path": f"/var/archive/{_hex(dice, 6)}/records-{number}.tar",
        "version": f"{dice.randint(2, 9)}.{dice.randint(10, 49)}.{dice.randint(10, 99)}",
        "place": dice.choice(words["places"]),
        "ip address": f"10.{dice.randint(10, 250)}.{dice.randint(10, 250)}.{dice.randint(10, 250)}",
    }[kind]
