"""What the recall benchmarks share: a private database, sessions in it, and public conversations to fill them."""

import json
import re
import tempfile
import uuid
from collections.abc import AsyncIterator, Iterable, Iterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from itertools import islice
from pathlib import Path

from gateway.domain.chat import Address
from gateway.domain.entry import Entry, Role
from gateway.domain.prompt import ToolCall
from gateway.domain.session import Session
from gateway.store import sessions, transcript
from gateway.store.database import Database
from gateway.store.migrate import migrate
from pith.services import private_services

EPOCH = datetime(2024, 1, 1, tzinfo=UTC)


@asynccontextmanager
async def database() -> AsyncIterator[Database]:
    with (
        tempfile.TemporaryDirectory(prefix="pith-bench-") as home,
        private_services(Path(home), None, None, durable=False) as urls,
    ):
        await migrate(urls.database)
        async with Database.open(urls.database) as db:
            yield db


def said(role: Role, text: str, author: str = "") -> Entry:
    return Entry(0, role, text, EPOCH, author or {"user": "Sam"}.get(role, ""), turn=1)


def numbered(entries: Iterable[Entry]) -> Iterator[Entry]:
    turn = 0
    for seq, entry in enumerate(entries, 1):
        turn = seq if entry.is_request else turn
        at = entry.at + timedelta(minutes=3 * seq) if entry.at == EPOCH else entry.at
        yield replace(entry, seq=seq, turn=entry.turn and turn, at=at)


async def session_of(db: Database, entries: Iterable[Entry]) -> Session:
    rest, last = numbered(entries), 0
    async with db.connect() as connection:
        session = await sessions.ensure(connection, Address("terminal", uuid.uuid4().hex))
        while batch := list(islice(rest, 2000)):
            await transcript.append(connection, session.id, batch)
            last = batch[-1].seq
    return replace(session, last_seq=last)


@dataclass(frozen=True)
class Question:
    text: str
    evidence: frozenset[int]
    chat: int
    category: int


def locomo(data: Path) -> tuple[list[Entry], list[Question]]:
    """Its chats one after another, as a group's messages, and the questions whose evidence exists."""
    entries: list[Entry] = []
    questions = []
    for index, chat in enumerate(json.loads((data / "locomo/locomo.json").read_text())):
        talk, seqs = chat["conversation"], {}
        for name in sorted((key for key in talk if re.fullmatch(r"session_\d+", key)), key=lambda key: int(key[8:])):
            at = datetime.strptime(talk[f"{name}_date_time"], "%I:%M %p on %d %B, %Y").replace(tzinfo=UTC)
            for message in talk[name]:
                entries.append(Entry(0, "user", message["text"], at, message["speaker"]))
                seqs[message["dia_id"]] = len(entries)
        questions += [
            Question(qa["question"], frozenset(seqs[key] for key in qa["evidence"]), index, qa["category"])
            for qa in chat["qa"]
            if qa["evidence"] and seqs.keys() >= set(qa["evidence"])
        ]
    return entries, questions


def agent_runs(path: Path, field: str) -> list[list[Entry]]:
    """Runs that are lists of OpenAI messages."""
    return [[_entry(m) for m in run[field] if m["role"] != "system"] for run in json.loads(path.read_text())]


def _entry(message: dict) -> Entry:
    calls = tuple(
        ToolCall(call["id"], call["function"]["name"], call["function"]["arguments"])
        for call in message.get("tool_calls") or ()
    )
    entry = said(message["role"], message.get("content") or "", message.get("name") or "")
    return replace(entry, calls=calls, call_id=message.get("tool_call_id") or "")


def irc(data: Path) -> list[Entry]:
    lines = (line for log in sorted(data.glob("irc/*.raw.txt")) for line in log.read_text().splitlines())
    matches = (re.match(r"\[\d\d:\d\d\] <(\S+)> (.+)", line) for line in lines)
    return [Entry(0, "user", match[2], EPOCH, match[1]) for match in matches if match]


def chinese(data: Path) -> list[dict]:
    return [dialogue for path in sorted(data.glob("chinese/*.json")) for dialogue in json.loads(path.read_text())]


def backgrounds(data: Path) -> dict[str, list[Entry]]:
    """Conversations of every kind, to bury facts in."""
    talk = [message["message"] for dialogue in chinese(data) for message in dialogue["messages"]]
    return {
        "locomo": [said(("user", "assistant")[i % 2], entry.text) for i, entry in enumerate(locomo(data)[0])],
        "tau-bench": [entry for run in agent_runs(data / "tau-bench/gpt-4o-airline.json", "traj") for entry in run],
        "swe-runs": [entry for run in agent_runs(data / "swe-runs/openhands.json", "messages") for entry in run],
        "irc": irc(data),
        "chinese": [said(("user", "assistant")[i % 2], text) for i, text in enumerate(talk)],
    }
