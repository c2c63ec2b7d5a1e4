"""Facts to plant, questions about them, and turns that need no past, from the model-labelled sets in `planted/`.

Half 0 is tuned on and half 1 is held out. Square brackets mark the answer. A statement with "=>" is a request and what
a tool returned for it. The tuning half also has patterns, which are filled in many times to give look-alike facts.
"""

import json
import random
import re
import uuid
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from bench.recall_sessions import said
from gateway.domain.entry import Entry
from gateway.domain.prompt import ToolCall

_SETS = [Path(__file__).parent / "planted" / name for name in ("tuning", "held_out")]
_THINGS = "lamp kettle bicycle printer sofa router drone heater scanner tent blender mattress".split()  # noqa: SIM905
_FETCHED_THINGS = "camera desk piano toaster kayak monitor fridge stroller guitar wardrobe".split()  # noqa: SIM905
_ANSWER = re.compile(r"\[(.+)\]")
_CHOICES = ("Postgres", "MySQL", "SQLite", "MongoDB", "Cassandra", "DynamoDB", "ClickHouse", "CouchDB", "MariaDB")


@dataclass(frozen=True)
class Fact:
    entries: list[Entry]
    question: str
    answer: str
    correction: tuple[Entry, ...] = ()
    """A message and its reply, for each time that the fact is corrected."""
    delay: int = 0
    """The entries that pass before each correction."""


def value(kind: str, rng: random.Random) -> str:
    n, tag = rng.randrange(10_000, 99_999), f"{rng.getrandbits(40):010x}"
    return {
        "order": f"ORD-{n}",
        "ticket": rng.choice([f"SUP-{n}", f"#{n}", f"INC00{n}"]),
        "code": "".join(rng.choices("ABCDEFGHJKLMNPQRSTUVWXYZ23456789", k=7)),
        "url": f"https://files.example.com/d/{tag}?v={n}",
        "email": f"desk{n}@example.org",
        "phone": f"+44 20 7{n // 100} {n % 10_000:04}",
        "path": f"/srv/data/{n}/{tag}.csv",
        "hash": tag,
        "uuid": str(uuid.UUID(int=rng.getrandbits(128))),
        "amount": f"${n // 100}.{n % 100:02}",
        "version": f"{n // 10_000}.{n // 100 % 100}.{n % 100}",
        "address": f"10.{n // 1000}.{n // 10 % 100}.{n % 250}",
        "date": f"20{30 + n % 50}-{n % 12 + 1:02}-{n % 28 + 1:02}",
        "choice": f"{rng.choice(_CHOICES)}{''.join(rng.choices('abcdefghijklmnop', k=3))}",
    }[kind]


def _rows(half: int, name: str) -> list[list[str]]:
    return [line.split("\t") for line in (_SETS[half] / name).read_text(encoding="utf-8").splitlines()[1:]]


def _exchange(text: str, author: str = "", message_id: str = "") -> list[Entry]:
    message = replace(said("user", _ANSWER.sub(r"\1", text), author), message_id=message_id)
    return [message, said("assistant", "Noted.")]


def _tool_use(request: str, output: str) -> list[Entry]:
    return [
        said("user", request),
        replace(said("assistant", ""), calls=(ToolCall("call", "run", "{}"),)),
        replace(said("tool", output, "run"), call_id="call"),
        said("assistant", "That is done."),
    ]


def told(half: int, rng: random.Random) -> Iterator[Fact]:
    for question, statement in _rows(half, "identifiers.tsv"):
        yield Fact(_exchange(statement), question, *_ANSWER.findall(statement))
    for kind, statement, question in () if half else _rows(half, "identifier_patterns.tsv"):
        for thing in rng.sample(_THINGS[:6], 2):
            answer = value(kind, rng)
            yield Fact(_exchange(statement.format(thing=thing, value=answer)), question.format(thing=thing), answer)


def fetched(half: int, rng: random.Random) -> Iterator[Fact]:
    for kind, request, form, label, question in _rows(half, "fetched.tsv"):
        for thing in rng.sample(_FETCHED_THINGS, 3):
            answer = value(kind, rng)
            entries = _tool_use(request.format(thing=thing), _output(form, label, answer, rng))
            yield Fact(entries, question.format(thing=thing), answer)


def _output(form: str, label: str, answer: str, rng: random.Random) -> str:
    """Never names the thing: only the request does."""
    if form == "table":
        return f"| status | {label} | updated |\n|---|---|---|\n| done | {answer} | {value('date', rng)} |"
    if form == "json":
        events = [{"step": step, "ok": True, "trace": value("hash", rng)} for step in range(rng.randrange(30))]
        return json.dumps({"status": "ok", "events": events, label: answer, "retries": 0}, indent=rng.choice([None, 2]))
    lines = [f"12:{n // 60:02}:{n % 60:02} INFO step {n} took {rng.randrange(900)} ms" for n in range(200)]
    lines.insert(rng.randrange(200), f"12:01:00 INFO {label} {answer}")
    return "\n".join(lines)


def corrected(half: int, rng: random.Random) -> Iterator[Fact]:
    """What a user said, and one message corrected."""
    yield from (fact for fact in _corrections(half) if _is_plain(fact))
    for kind, statement, correction, delay, question in () if half else _rows(half, "correction_patterns.tsv"):
        for thing in rng.sample(_THINGS[6:], 2):
            words = {"thing": thing, "value": value(kind, rng), "new": value(kind, rng)}
            first, second = (_exchange(text.format(**words)) for text in (statement, correction))
            yield Fact(first, question.format(**words), words["new"], tuple(second), int(delay) - 2)


def corrected_otherwise(half: int, _: random.Random) -> Iterator[Fact]:
    """What was corrected twice, and what a tool returned and a user corrected."""
    return (fact for fact in _corrections(half) if not _is_plain(fact))


def _is_plain(fact: Fact) -> bool:
    return len(fact.entries) == len(fact.correction) == 2


def _corrections(half: int) -> Iterator[Fact]:
    for place, (how, turns, question, statement, *corrections) in enumerate(_rows(half, "corrections.tsv")):
        author, message_id = "Robin" if how == "other" else "", f"edited-{place}" if how == "edit" else ""
        entries = _tool_use(*statement.split(" => ")) if how == "tool" else _exchange(statement, "", message_id)
        later = tuple(entry for text in corrections for entry in _exchange(text, author, message_id))
        yield Fact(entries, question, *_ANSWER.findall(corrections[-1]), later, 2 * (int(turns) - 1))


def quiet(half: int) -> list[str]:
    return (_SETS[half] / "quiet.txt").read_text(encoding="utf-8").splitlines()
