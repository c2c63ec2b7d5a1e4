"""What `pith status` prints."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from datetime import timedelta

from gateway.domain.problem import Problem
from gateway.ground import Ground
from gateway.queues import ROLES
from gateway.store import backlog
from gateway.store.backlog import Backlog
from pith.monitoring.processes import Process, running
from pith.monitoring.readings import Workforce, ask_postgres, ask_redis, workforce
from workers.models.figures import plural


@dataclass(frozen=True, slots=True)
class Snapshot:
    processes: Sequence[Process]
    workforce: Workforce
    backlog: Backlog

    @property
    def page(self) -> str | None:
        return next((process.page for process in self.processes if process.page), None)


async def take(ground: Ground) -> Snapshot:
    workers, waiting = await ask_redis(ground, workforce), await ask_postgres(ground, backlog.count)
    if workers is None or waiting is None:
        raise Problem(f"{'Postgres' if workers else 'Redis'} does not answer: `pith doctor` says more.")
    return Snapshot(running(ground.config.home), workers, waiting)


def as_json(found: Snapshot) -> str:
    processes = [{"host": p.host, "pid": p.pid, "parts": p.parts.split(", "), "url": p.url} for p in found.processes]
    whole = {"page": found.page, "processes": processes, **asdict(found.workforce), **asdict(found.backlog)}
    return json.dumps(whole, indent=2)


def as_text(found: Snapshot) -> str:
    waiting, force = found.backlog, found.workforce
    messages = f"{waiting.messages_waiting:,} waiting"
    if waiting.oldest_waiting_seconds is not None:
        age = timedelta(seconds=round(waiting.oldest_waiting_seconds))
        messages += f", the oldest for {age} in session {waiting.oldest_waiting_session}"
    if waiting.messages_set_aside:
        messages += f"; {waiting.messages_set_aside:,} set aside (see `pith inbox`)"
    rows = {
        "Processes": [f"{p.pid} on {p.host}: {p.parts}, at {p.url}" for p in found.processes] or ["none in this home"],
        "Workers": [
            f"{w.pid} on {w.host}: {', '.join(w.roles)} ({'busy' if w.busy else 'idle'})" for w in force.workers
        ]
        or ["none, so nothing is answered: run `pith up`"],
        "Queues": [
            f"{role}: {plural(force.queues[role], 'job')}, {plural(force.serving(role), 'worker')}" for role in ROLES
        ],
        "Messages": [messages],
        "Turns": [f"{waiting.turns_running:,} unfinished"],
        "Replies": [f"{waiting.replies_waiting:,} to deliver, {waiting.replies_set_aside:,} set aside"],
        "Page": [found.page] if found.page else [],
    }
    return "\n".join(
        f"{'' if number else heading:<11}{line}" for heading, lines in rows.items() for number, line in enumerate(lines)
    )
