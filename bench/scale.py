"""How Pith holds up at size, through the real commands and with its own Postgres and Redis.

    python -m bench.scale [SCENARIO ...]

`stored` needs about 6 GB of disk.
"""

import asyncio
import sys
import time
from collections import Counter, defaultdict
from itertools import product
from statistics import median, quantiles

import psutil
import psycopg
import uvloop

from bench.stage import stage, wait_before_model
from pith.services import private_services
from tests.simulators.model import Say
from tests.simulators.world import ADMIN, World

REPLY = "It depends on how the service was set up, but in most cases you can restart it safely. " * 5


def cpu_seconds(world: World) -> Counter:
    spent = Counter()
    for command in world.processes:
        if command.process.returncode is None:
            for process in (psutil.Process(command.process.pid), *world.descendants(command)):
                name = process.name()
                spent[name if name in ("postgres", "redis-server") else "pith"] += sum(process.cpu_times()[:4])
    return spent


async def crowd_talks(world: World, users: range, turns: int) -> str:
    waits = []

    async def talk(user: int) -> None:
        for turn in range(turns):
            start = time.monotonic()
            await world.ask(f"Can I restart service {turn} now?", world.tg.private(user), timeout=600)
            waits.append(time.monotonic() - start)

    await world.ask("Hello.")
    before, start = cpu_seconds(world), time.monotonic()
    await asyncio.gather(*map(talk, users))
    seconds, spent = time.monotonic() - start, cpu_seconds(world) - before
    each = ", ".join(f"{name} {1000 * cpu / len(waits):.1f}" for name, cpu in sorted(spent.items()))
    return (
        f"{len(waits) / seconds:.0f} turns a second; median wait {median(waits):.1f} s, "
        f"95% within {quantiles(waits, n=20)[-1]:.1f} s; CPU ms a turn: {each}"
    )


def open_to(world: World, users: range) -> None:
    world.configure(telegram={"allowed_users": list(users)})
    world.answer = lambda request: Say(REPLY, delay=1, chunk=100)


async def crowd() -> None:
    """2,000 chats write at the same moment, twice each, to a model that takes 1 s."""
    async with stage(200_000, 0) as world:
        open_to(world, users := range(1000, 3000))
        pith = await world.start("up")
        report = await crowd_talks(world, users, 2)
        print(f"2,000 chats: {report}; Pith's memory {psutil.Process(pith.process.pid).memory_info().rss >> 20} MB")


async def workers() -> None:
    """One gateway and several workers, with 200 chats of five turns."""
    for count in (1, 2, 4):
        async with stage(200_000, 0) as world:
            open_to(world, users := range(1000, 1200))
            await world.start("gateway")
            await asyncio.gather(*(world.start("worker") for _ in range(count)))
            print(f"{count} worker processes: {await crowd_talks(world, users, 5)}")


async def backlog() -> None:
    """100,000 messages wait at Telegram for a group that has never used the bot, and an 8 s summariser."""
    async with stage(200_000, 8) as world:
        pith = await world.start("up")
        start = time.monotonic()
        for n in range(100_000):
            text = f"the printer on floor {n % 97} jammed again, ticket {n}, could somebody have a look today?"
            world.group.say(text, user=20 + n % 50, mention=False)
        await world.tg.confirmed(1800)
        print(f"100,000 messages taken in at {100_000 / (time.monotonic() - start):,.0f} a second")
        await asyncio.sleep(20)
        wait = await wait_before_model(world, "Which floor was ticket 48213 about?", world.group, user=ADMIN)
        print(
            f"The next mention waited {wait:.1f} s, for a prompt of {world.asked[-1].prompt_tokens:,} tokens "
            f"{'with' if 'ticket 48213,' in world.asked[-1].text else 'without'} the message asked about; "
            f"Pith's memory {psutil.Process(pith.process.pid).memory_info().rss >> 20} MB"
        )


_FILL = (
    "INSERT INTO chats (platform, external_id, shared, title)"
    " SELECT 'discord', n::text, false, 'stored' FROM generate_series(1, 100000) n",
    "INSERT INTO sessions (chat_id, thread, last_seq) SELECT id, '', 100 FROM chats WHERE title = 'stored'",
    """INSERT INTO entries (session_id, seq, entry, role, at, author, author_id, message_id, tokens, turn, sources)
    SELECT s.id, n, e.entry, e.role, e.at, e.author, e.author_id, n::text, e.tokens, n, e.sources
    FROM sessions s, generate_series(1, 100) n, (SELECT * FROM entries WHERE role = 'user' LIMIT 1) e
    WHERE s.last_seq = 100 ORDER BY 1, 2""",
    "VACUUM ANALYZE",
    "CHECKPOINT",
)


async def stored() -> None:
    """A turn's time with an instant model, on an empty Pith and one with 100,000 sessions of 100 entries, by turns."""
    async with stage(200_000, 0) as empty, stage(200_000, 0) as full:
        for world in (empty, full):
            await world.start("up")
            await world.ask("Hello.")
        with private_services(full.home, None, None) as urls, psycopg.connect(urls.database, autocommit=True) as db:
            for statement in _FILL:
                await asyncio.to_thread(db.execute, statement)
            [(size,)] = db.execute("SELECT pg_database_size(current_database())")
        times = defaultdict(list)
        for turn, world in product(range(200), (empty, full)):
            start = time.monotonic()
            await world.ask(f"Can I restart service {turn} now?")
            times[world].append(1000 * (time.monotonic() - start))
            await asyncio.sleep(0.05)
        print(
            f"A turn: {median(times[empty]):.1f} ms when empty, "
            f"{median(times[full]):.1f} ms beside ten million entries in {size / 1e9:.1f} GB"
        )
        for command in ("status", "insights", "sessions list"):
            start = time.monotonic()
            code, output = await full.run(*command.split())
            assert code == 0, output
            print(f"pith {command}: {time.monotonic() - start:.1f} s")


async def main(names: list[str]) -> None:
    for scenario in (crowd, workers, backlog, stored):
        if not names or scenario.__name__ in names:
            await scenario()


if __name__ == "__main__":
    uvloop.run(main(sys.argv[1:]))
