"""The workloads. Each runs one system, and returns its figures."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path
from statistics import mean, median, quantiles

from bench.peers import conversations, processes
from bench.peers.conversations import MEMBERS, MINUTE, Remark, Turn
from bench.peers.model import Exchange
from bench.peers.stage import Stage, staged
from bench.peers.systems import GROUP, OWNER, System
from gateway.domain.problem import Problem

Figures = dict[str, object]
CROWD = range(1001, 1201)


async def long_session(system: System, folder: Path) -> Figures:
    """175 turns with 75 tool results. An identifier counts if the first prompt of the turn that asks has it."""
    turns = conversations.long_session()
    async with staged(system, folder, pauses=True, fetches=[turn for turn in turns if turn.fetch]) as stage:
        exchanges = await _converse(stage, turns)
        asked = [exchange for exchange in exchanges if exchange.turn.needs]
        return await _costs(stage, turns, exchanges) | {
            "results_whole": sum(exchange.saw_whole_result for exchange in exchanges if exchange.turn.fetch),
            "identifiers": sum(exchange.saw_what_it_needs for exchange in asked),
            "identifiers_missed": [exchange.turn.text for exchange in asked if not exchange.saw_what_it_needs],
        }


async def plain_chat(system: System, folder: Path) -> Figures:
    """1,000 turns over some weeks."""
    turns = conversations.plain_chat()
    async with staged(system, folder, pauses=True) as stage:
        return await _costs(stage, turns, await _converse(stage, turns))


async def short_chat(system: System, folder: Path) -> Figures:
    """10 turns at one sitting. The bill ends a minute after the last, before any idle session is compacted."""
    turns = conversations.sitting("short", 10)
    async with staged(system, folder, pauses=True) as stage:
        return await _costs(stage, turns, await _converse(stage, turns))


async def group_week(system: System, folder: Path) -> Figures:
    """A week of a group that the bot listens to. Remarks arrive up to five minutes at a time, with their own dates."""
    events, exchanges = conversations.group_week(), []
    async with staged(system, folder, pauses=True, in_group=True, users=(OWNER, *MEMBERS)) as stage:
        chat, heard = stage.telegram.group(GROUP), []
        moments = list(accumulate((event.pause for event in events), initial=stage.clock.now()))[1:]

        async def deliver() -> None:
            await stage.pause(heard[-1][0] - stage.clock.now())
            for moment, remark in heard:
                chat.say(remark.text, remark.user, f"member{remark.user}", mention=False, at=moment)
            heard.clear()
            await stage.telegram.confirmed()

        for moment, event in zip(moments, events, strict=True):
            if heard and (isinstance(event, Turn) or moment > heard[0][0] + 5 * MINUTE):
                await deliver()
            if isinstance(event, Remark):
                heard.append((moment, event))
            else:
                await stage.pause(moment - stage.clock.now())
                exchanges.append(await stage.ask(chat, event))
        if heard:
            await deliver()
        return await _costs(stage, events, exchanges) | {"messages": len(events)}


async def latency(system: System, folder: Path) -> Figures:
    """30 turns with an instant model, each sent to a system at rest. Then its memory, and three restarts."""
    async with staged(system, folder) as stage:
        exchanges = await _at_rest(stage, conversations.quick_chat("latency", 30))
        await stage.settle()
        memory, restarts = processes.megabytes(), []
        for turn in conversations.quick_chat("restarts", 3):
            await stage.stop()
            ready = await stage.start()
            first = await stage.ask(stage.telegram.private(OWNER), turn)
            restarts.append((ready, ready + first.wait))
        return _latencies(exchanges) | {
            "first_prompt": exchanges[0].requests[0].prompt_tokens,
            "memory_mb": sum(memory.values()),
            "memory_by_program": memory,
            "restart_s": median(ready for ready, _ in restarts),
            "restart_to_reply_s": median(replied for _, replied in restarts),
        }


async def latency_at_70k(system: System, folder: Path) -> Figures:
    """The same 30 turns, once long messages have brought the prompt that the model receives to 66K tokens."""
    async with staged(system, folder, stay_large=True) as stage:
        for turn in conversations.quick_chat("filling", 100, request=500, reply=600):
            [exchange] = await _at_rest(stage, [turn], pause=0.1)
            if exchange.requests[-1].prompt_tokens >= 66_000:
                break
        exchanges = await _at_rest(stage, conversations.quick_chat("latency", 30))
        if (least := min(exchange.requests[0].prompt_tokens for exchange in exchanges)) < 65_000:
            raise Problem(f"Its prompt did not stay near 70K tokens: one had {least:,}.")
        return _latencies(exchanges)


async def throughput(system: System, folder: Path) -> Figures:
    """200 new chats at once, 5 turns each, with a model that takes 1 s. Nothing could exceed 200 turns a second.

    One turn goes first, uncounted, so that what a system loads on first use is loaded. CPU runs until it is at rest.
    A user writes again as soon as a reply shows. Hermes drops some such messages, and those are sent again and counted.
    """
    chats = {user: conversations.quick_chat(f"chat {user}", 5) for user in CROWD}
    async with staged(system, folder, users=(OWNER, *chats), model_delay=1) as stage:

        async def talk(user: int) -> list[Exchange]:
            return [await stage.ask(stage.telegram.private(user), turn) for turn in chats[user]]

        await _at_rest(stage, conversations.quick_chat("first", 1))
        await stage.settle()
        where = {turn: stage.telegram.private(user) for user, turns in chats.items() for turn in turns}
        resending = asyncio.create_task(stage.resend_dropped(where))
        before, own, began = processes.cpu_seconds(), time.process_time(), time.monotonic()
        waits = [exchange.wait for chat in await asyncio.gather(*map(talk, chats)) for exchange in chat]
        seconds, own = time.monotonic() - began, time.process_time() - own
        resending.cancel()
        await stage.settle()
        spent = {name: 1000 * (cpu - before.get(name, 0)) / len(waits) for name, cpu in processes.cpu_seconds().items()}
        return {
            "turns_a_second": len(waits) / seconds,
            "resent": len(stage.model.resent),
            "median_wait_s": median(waits),
            "cpu_ms": sum(spent.values()),
            "cpu_by_program": spent,
            "simulators_cpu_ms": 1000 * own / len(waits),
            "memory_mb": sum(processes.megabytes().values()),
        }


async def _converse(stage: Stage, turns: Sequence[Turn]) -> list[Exchange]:
    exchanges = []
    for turn in turns:
        await stage.pause(turn.pause)
        exchanges.append(await stage.ask(stage.telegram.private(OWNER), turn))
    return exchanges


async def _at_rest(stage: Stage, turns: Sequence[Turn], pause: float = 1) -> list[Exchange]:
    """Nobody answers within a second. A message sent sooner may find the timers of the last one still running."""
    exchanges = []
    for turn in turns:
        await asyncio.sleep(pause)
        await stage.settle()
        exchanges.append(await stage.ask(stage.telegram.private(OWNER), turn))
    return exchanges


def _latencies(exchanges: Sequence[Exchange]) -> Figures:
    added = [1000 * exchange.added for exchange in exchanges]
    return {
        "added_ms": median(added),
        "added_p90_ms": quantiles(added, n=10)[-1],
        "inward_ms": median(1000 * (exchange.requests[0].received - exchange.sent) for exchange in exchanges),
        "prompt": median(exchange.requests[0].prompt_tokens for exchange in exchanges),
    }


def _last_ten_shown(events: Sequence[Turn | Remark], exchanges: Sequence[Exchange]) -> float:
    """How many of the ten messages before a turn were in its prompt, word for word: forgetting is cheap."""
    said, shown, in_order = [], [], iter(exchanges)
    for event in events:
        if isinstance(event, Turn):
            prompt = next(in_order).requests[0].text
            shown += (text in prompt for text in said[-10:])
            said += event.text, event.reply
        else:
            said.append(event.text)
    return mean(shown)


async def _costs(stage: Stage, events: Sequence[Turn | Remark], exchanges: Sequence[Exchange]) -> Figures:
    await stage.pause(MINUTE)  # What the last turn set off is paid for too.
    model, bill = stage.model, stage.model.bill()
    read = sum(request.prompt_tokens for request in model.turns)
    return {
        "bill": sum(bill.values()),
        "bill_by_part": bill,
        "turns": len(exchanges),
        "summary_calls": len(model.summaries),
        "side_calls": len(model.side_calls),
        "mean_prompt": read / len(model.turns),
        "share_cached": sum(request.cached_tokens for request in model.turns) / read,
        "last_ten_shown": _last_ten_shown(events, exchanges),
        "longest_wait_s": max(exchange.wait for exchange in exchanges),
        "prompts": [exchange.requests[-1].prompt_tokens for exchange in exchanges],
    }


@dataclass(frozen=True)
class Workload:
    title: str
    run: Callable[[System, Path], Awaitable[Figures]]
    timed: bool = True
    """A timed trial has the machine to itself. The others, which yield only bills, run side by side."""
    needs_group: bool = False
    median_by: str = ""
    """The systems take several turns at it, since a shared machine's speed drifts, and the median by this counts."""


WORKLOADS = {
    "long": Workload("A long session with tools", long_session),
    "plain": Workload("1,000 turns of plain chat", plain_chat, timed=False),
    "group": Workload("A week of a busy group", group_week, timed=False, needs_group=True),
    "short": Workload("A 10-turn chat", short_chat, timed=False),
    "latency": Workload("A fresh chat", latency),
    "latency-70k": Workload("A chat at 70K tokens", latency_at_70k),
    "throughput": Workload("200 chats, 1 s model", throughput, median_by="turns_a_second"),
}
