"""One run, from an empty folder to its history."""

import asyncio
import json
import re
import time
from collections import defaultdict
from dataclasses import dataclass

from bench.faults import faults
from bench.faults.cluster import Cluster, query
from bench.faults.history import LABEL, PARAGRAPH, REQUEST, History
from bench.faults.network import host_number, lay_bridges
from bench.faults.outside import outside

_SETTLING_SECONDS = 300
_QUIET_SECONDS = 20
"""With nothing left to do for this long, what is still missing is lost."""
_OWED = "SELECT FROM sessions WHERE due IS NOT NULL UNION ALL SELECT FROM outbox WHERE problem IS NULL"


@dataclass(frozen=True)
class Plan:
    messages: int
    chats: int
    faults: int
    seconds: float
    kinds: tuple[str, ...] = tuple(faults.KINDS)
    slow_share: float = 0.1
    tool_seconds: float = 0.3
    weighs_memory: bool = False
    without: str | None = None


async def run(plan, seed, folder):
    history = History()
    lay_bridges()
    cluster = Cluster(folder, plan.without)
    async with outside(seed, history, folder, plan) as world:
        world.write_home(cluster.home)
        await asyncio.wait_for(cluster.start(), 120)
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(world.talk(plan.messages, plan.seconds))
            tasks.create_task(faults.inject(seed, cluster, world, plan.kinds, plan.faults, plan.seconds))
            if plan.weighs_memory:
                tasks.create_task(_weigh(cluster, history, plan.seconds))
        await _settle(history)
        await asyncio.gather(*(process.stop() for process in cluster.pith))
        world.observe()
    history.mishaps = [mishap for process in cluster.pith for mishap in process.mishaps]
    await _read_database(history)
    await asyncio.gather(cluster.postgres.stop(), cluster.redis.stop())
    return history


async def _weigh(cluster, history, seconds):
    for _ in range(120):
        await asyncio.sleep(seconds / 120)
        for process in cluster.pith:
            history.memory.setdefault(process.name, []).append(process.megabytes)


async def _settle(history):
    sent = len(history.requests) + len(history.chatter)
    began = busy_at = time.monotonic()
    while time.monotonic() < min(began + _SETTLING_SECONDS, busy_at + _QUIET_SECONDS):
        [(taken,)] = await query("SELECT count(*) FROM entries WHERE role = 'user'")
        if await query(_OWED):
            busy_at = time.monotonic()
        elif taken >= sent and not await query("SELECT FROM sketches"):
            return
        await asyncio.sleep(0.25)


async def _read_database(history):
    requests = defaultdict(list)
    for row in await query("SELECT session_id, turn, role, entry FROM entries ORDER BY session_id, seq"):
        entry = json.loads(row.entry)
        text, turn = entry.get("text", ""), requests[row.session_id, row.turn]
        if row.role == "user":
            history.stored += map(int, re.findall(r"chat\d+-(?:ask|say)(\d+)", text))
            turn.append(text)
        elif row.role == "assistant" and not entry.get("calls") and not PARAGRAPH.match(text):
            asked = " ".join(turn)
            history.notices.append((int(LABEL.search(asked)[1]), text, [int(n) for n in REQUEST.findall(asked)]))
    aside = "SELECT key FROM inbox WHERE state = 'aside' UNION ALL SELECT problem FROM outbox WHERE problem IS NOT NULL"
    history.set_aside = [cause for (cause,) in await query(aside)]
    history.stale_writes = [
        f"host {host_number(row.host)} wrote {row.written} of session {row.session_id}"
        for row in await query("SELECT * FROM audit.stale")
    ]
    takeovers = """SELECT old.host, old.at AS taken, new.at FROM audit.takes new
        JOIN audit.takes old ON (old.session_id, old.fence + 1) = (new.session_id, new.fence) WHERE new.abandoned"""
    history.takeovers = [(host_number(host), taken, retaken) for host, taken, retaken in await query(takeovers)]
    compactions = "SELECT count(*) FROM cuts WHERE reason IN ('early', 'trigger', 'hygiene', 'overflow')"
    [(history.compactions,)] = await query(compactions)
