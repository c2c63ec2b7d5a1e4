"""What the end-to-end benchmarks share: the real `pith up` between simulators, and ordinary text to say."""

import json
import random
import re
import tempfile
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager
from itertools import cycle
from pathlib import Path

from tests.simulators.model import Price, Say
from tests.simulators.world import CHAT_MODEL, SUMMARY_MODEL, World, world_in

PRICES = {CHAT_MODEL: Price(3, 15), SUMMARY_MODEL: Price(1, 5)}

_FLUENT = (
    "The people in this conversation went over a number of everyday matters and settled most of them. "
    "They compared a few options, chose the one that suited them, and agreed to return to the rest later. "
)


def fluent_summary(seconds: float):
    """Prose with no identifier in it, of half the words that it was allowed."""

    def summarise(request) -> Say:
        words = int(allowed[1]) if (allowed := re.search(r"at most (\d+) words", request.system)) else 10
        return Say(" ".join((_FLUENT * 200).split()[: words // 2]), delay=seconds, chunk=400)

    return summarise


@asynccontextmanager
async def stage(window: int, summary_seconds: float) -> AsyncIterator[World]:
    """Not yet started. Only the limits that a machine-paced conversation would meet are lifted."""
    with tempfile.TemporaryDirectory(prefix="pith-bench-") as folder:
        async with world_in(Path(folder), window, prices=PRICES, keep_bodies=False) as world:
            world.configure(rate_limit={"messages_per_minute": None}, spending={"daily_usd": None})
            world.summarise = fluent_summary(summary_seconds)
            yield world
            assert not world.sim.refused, world.sim.refused[:3]
            for command in world.processes:
                assert "Traceback" not in command.output, command.output[-3000:]


def prose(data: Path) -> Iterator[str]:
    """LoCoMo's messages, over and over."""
    chats = json.loads((data / "locomo/locomo.json").read_text())
    sessions = (part for chat in chats for part in chat["conversation"].values() if isinstance(part, list))
    return cycle([message["text"] for session in sessions for message in session])


def passage(lines: Iterator[str], count: int) -> str:
    return " ".join(next(lines) for _ in range(count))


def log_text(dice: random.Random, tokens: int) -> str:
    line = "{:02}:{:02} INFO worker-{} finished batch {} in {} ms"
    return "\n".join(line.format(*(dice.randrange(n) for n in (24, 60, 9, 9999, 900))) for _ in range(tokens // 18))


async def wait_before_model(world: World, text: str, chat=None, **how) -> float:
    """Ask, and return the seconds from the message to its first request to the model."""
    sent, before = time.monotonic(), len(world.sim.requests)
    await world.ask(text, chat, timeout=600, **how)
    return next(r for r in world.sim.requests[before:] if r.model != SUMMARY_MODEL).received - sent


def compactions(world: World) -> int:
    return world.processes[-1].output.count("] compacted ")
