"""The faults. Each is a coroutine that breaks something, waits, and mends it."""

import asyncio
import itertools
import random
import signal
import time
from collections import defaultdict
from contextlib import AsyncExitStack, suppress

import psycopg
from redis.asyncio import Redis

from bench.faults.cluster import MAX_CONNECTIONS, REDIS_URL, connect
from bench.faults.history import Fault
from bench.faults.network import NETWORKS
from gateway.store.leases import TERM
from tests.simulators.model import Fail

_PAST_THE_LEASE = TERM.total_seconds() + 1.5


async def kill(process, chance):
    await process.stop()
    await asyncio.sleep(chance.uniform(0, 1))
    await process.start()


async def terminate(process, chance):
    await process.stop(signal.SIGTERM)
    await process.start()


async def freeze(process, chance):
    process.child.send_signal(signal.SIGSTOP)
    await asyncio.sleep(_PAST_THE_LEASE + chance.uniform(0, 2))
    process.child.send_signal(signal.SIGCONT)


async def partition(process, chance):
    networks = chance.choice([("stores",), ("outside",), tuple(NETWORKS)])
    process.host.cut(*networks)
    await asyncio.sleep(chance.uniform(2, _PAST_THE_LEASE + 4))
    process.host.connect(*networks)


async def empty(redis, chance):
    async with Redis.from_url(REDIS_URL) as client:
        await client.flushall()


async def restart(postgres, chance):
    await postgres.stop(signal.SIGINT)
    await asyncio.sleep(chance.uniform(0, 2))
    await postgres.start()


async def exhaust(postgres, chance):
    """Cut Pith's connections, and take every free one before it can."""
    async with AsyncExitStack() as stack:
        first = await stack.enter_async_context(await connect())
        for _ in range(2):
            with suppress(psycopg.OperationalError):
                for _ in range(MAX_CONNECTIONS):
                    await stack.enter_async_context(await connect())
            await first.execute(
                "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE application_name = 'pith'"
            )
        await asyncio.sleep(chance.uniform(1, 4))


def _some_sends(chance):
    return {"times": chance.randint(1, 4), "skip": chance.randint(0, 3)}


async def throttle(platform, chance):
    platform.fail(platform.sends, 429, retry_after=chance.randint(1, 3), **_some_sends(chance))


async def fail(platform, chance):
    platform.fail(chance.choice(platform.routes), chance.choice((500, 502, 503)), **_some_sends(chance))


async def drop(platform, chance):
    platform.drop(chance.choice(platform.routes), after=chance.random() < 0.5, **_some_sends(chance))


async def disconnect(discord, chance):
    chance.choice((discord.gateway.drop, discord.gateway.ask_to_reconnect, discord.gateway.invalidate))()


def _model_trouble(trouble):
    async def fault(model, chance):
        model.trouble = trouble
        await asyncio.sleep(chance.uniform(0.5, 2))
        model.trouble = None

    return fault


async def dead_summariser(model, chance):
    model.summariser_dead = True
    await asyncio.sleep(chance.uniform(5, 10))
    model.summariser_dead = False


KINDS = {
    # What it does, to what, and how many of it a round of faults has.
    "kill-worker": (kill, "workers", 4),
    "kill-gateway": (kill, "gateways", 2),
    "freeze-worker": (freeze, "workers", 2),
    "freeze-gateway": (freeze, "gateways", 1),
    "partition-worker": (partition, "workers", 2),
    "partition-gateway": (partition, "gateways", 1),
    "terminate-worker": (terminate, "workers", 1),
    "terminate-gateway": (terminate, "gateways", 1),
    "empty-redis": (empty, "redis", 1),
    "kill-redis": (kill, "redis", 1),
    "restart-postgres": (restart, "postgres", 1),
    "kill-postgres": (kill, "postgres", 1),
    "exhaust-postgres": (exhaust, "postgres", 1),
    "platform-429": (throttle, "platforms", 2),
    "platform-5xx": (fail, "platforms", 2),
    "platform-drop": (drop, "platforms", 3),
    "discord-socket": (disconnect, "discord", 1),
    "model-timeout": (_model_trouble({"delay": 60}), "model", 1),
    "model-cut": (_model_trouble({"cut": True}), "model", 1),
    "model-5xx": (_model_trouble(Fail(500)), "model", 1),
    "dead-summariser": (dead_summariser, "model", 1),
}
LEAVE_PITH_RUNNING = [name for name, (_, target, _) in KINDS.items() if target not in ("workers", "gateways")]


async def inject(seed, cluster, outside, kinds, count, seconds):
    """Begin `count` faults within `seconds`, and return when all are mended. They overlap, but not on one target."""
    outside.tg.sends, outside.tg.routes = "sendMessage", ("sendMessage", "sendMessage", "editMessageText", "getUpdates")
    outside.dc.sends, outside.dc.routes = "send", ("send", "send", "edit", "history")
    targets = {
        "workers": cluster.workers,
        "gateways": cluster.gateways,
        "redis": [cluster.redis],
        "postgres": [cluster.postgres],
        "platforms": [outside.tg, outside.dc],
        "discord": [outside.dc],
        "model": [outside.model],
    }
    chance, busy = random.Random(f"{seed} faults"), defaultdict(asyncio.Lock)
    deck = [name for name in kinds for _ in range(KINDS[name][2])]
    dealt = itertools.chain.from_iterable(chance.sample(deck, len(deck)) for _ in itertools.count())

    async def one(number, kind, at):
        act, group, _ = KINDS[kind]
        own = random.Random(f"{seed} fault {number}")
        target = own.choice(targets[group])
        await asyncio.sleep(at)
        async with busy[target]:
            host = getattr(target, "host", None)
            fault = Fault(kind, group, time.time(), host=getattr(host, "number", 0))
            outside.history.faults.append(fault)
            await act(target, own)
            fault.ended = time.time()

    async with asyncio.TaskGroup() as tasks:
        for number, kind in zip(range(count), dealt, strict=False):
            tasks.create_task(one(number, kind, seconds * (number + chance.random()) / count))
