"""The context engine end to end, through `pith up`: what is remembered, who waits, and whether cost stays flat.

    python -m bench.context DATA [SCENARIO ...]

DATA holds locomo/. The summariser writes fluent prose with no identifier in it, so whatever is found
in a prompt is there by Pith's own doing. It takes 8 s wherever a wait is measured. The facts are the
held-out half of those in `recall_facts`.
"""

import asyncio
import json
import random
import re
import sys
import time
from collections import defaultdict
from itertools import pairwise, product
from pathlib import Path
from statistics import mean

import uvloop

from bench import recall_facts
from bench.recall_sessions import locomo
from bench.stage import compactions, log_text, passage, prose, stage, wait_before_model
from pith import charts
from tests.simulators.mcp_server import McpServer, tool
from tests.simulators.model import Say, in_order
from tests.simulators.world import ADMIN, FRIEND, READ, SUMMARY_MODEL, World
from workers.context.tokens import count

CHART = Path(__file__).parents[1] / "docs/images/context-size.svg"
HELD_OUT = 1
A_WAIT = 1.0
"""Seconds before the model is asked. No summary takes less than eight."""


def with_tool_results(world: World, results: dict[str, str]) -> None:
    steps = [{"when": {"what": key}, "text": text} for key, text in results.items()]
    server = McpServer(world.home / "lab", [tool("read", "Read something.", what="What")], {"read": steps})
    world.configure(mcp_servers={"lab": server.settings})


async def tell(world: World, fact, pause: float = 0) -> float:
    calls = [Say(calls=[(READ, {"what": str(id(fact))})], delay=pause)] * any(e.calls for e in fact.entries)
    world.answer = in_order(*calls, Say(fact.entries[-1].text, delay=pause))
    return await wait_before_model(world, fact.entries[0].text)


def served(facts) -> dict[str, str]:
    return {str(id(fact)): entry.text for fact in facts for entry in fact.entries if entry.role == "tool"}


async def small_talk(world: World, lines, pause: float = 0, chat=None) -> float:
    """About 300 tokens a turn."""
    world.answer = in_order(Say(passage(lines, 8), delay=pause, chunk=400))
    return await wait_before_model(world, passage(lines, 2), chat)


async def asked_with_one_search(world: World, question: str, chat=None) -> tuple:
    """The request with no tool call, and the one after a `recall` of the question. Then the turn is taken back."""
    world.answer = in_order(Say(calls=[("recall", {"query": question})]), Say("Here you are."))
    await world.ask(question, chat, user=ADMIN)
    before, after = [request for request in world.sim.requests[-40:] if request.model != SUMMARY_MODEL][-2:]
    await world.ask("/undo", chat, user=ADMIN)
    return before, after


async def score(world: World, facts) -> str:
    unaided = searched = 0
    for fact in facts:
        before, after = await asked_with_one_search(world, fact.question)
        unaided, searched = unaided + (fact.answer in before.text), searched + (fact.answer in after.text)
    return f"{unaided} of {len(facts)} in the prompt with no tool call, {searched} with one"


async def long_session(data: Path) -> None:
    """1,000 turns on a 200K window with a model that takes 0.25 s. Facts are planted in the first quarter."""
    dice, lines = random.Random(1), prose(data)
    facts = [*recall_facts.told(HELD_OUT, dice), *recall_facts.fetched(HELD_OUT, dice)]
    planted = dict(zip(dice.sample(range(1, 250), len(facts)), facts, strict=True))
    async with stage(200_000, 8) as world:
        with_tool_results(world, served(facts))
        await world.start("up")
        waits, sizes = [], []
        for turn in range(1000):
            waits.append(
                await (tell(world, planted[turn], 0.25) if turn in planted else small_talk(world, lines, 0.25))
            )
            sizes.append(next(r for r in reversed(world.sim.requests) if r.model != SUMMARY_MODEL).prompt_tokens)
        print(f"1,000 turns: {compactions(world)} compactions, {sum(wait > A_WAIT for wait in waits)} waits, ", end="")
        print(f"longest {max(waits):.2f} s, mean prompt {mean(sizes):,.0f} tokens")
        print(f"Planted identifiers: {await score(world, facts)}")
    levels = [charts.Level(80_000, "trigger")]
    series = [charts.Series("Prompt", list(enumerate(sizes, start=1)), filled=True)]
    CHART.write_text(charts.line_chart("Tokens in the prompt, by turn", series, levels=levels))


async def fifty_compactions(data: Path) -> None:
    """Pins and corrections on a 32K window, with an instant summariser."""
    dice, lines = random.Random(2), prose(data)
    facts = list(recall_facts.corrected(HELD_OUT, dice))
    pins = ["always answer in Spanish", "call me Captain", "no emoji, ever", "金额一律用人民币", "never book before 9"]
    async with stage(32_000, 0) as world:
        await world.start("up")
        for pin in pins:
            await world.ask(f"/pin {pin}")
        for fact in facts:
            await tell(world, fact)
            for _ in range(max(fact.delay, 0) // 2):
                await small_talk(world, lines)
            await world.ask(fact.correction[0].text)
            await small_talk(world, lines)
        since = compactions(world)
        while compactions(world) < since + 50:
            for _ in range(10):
                await small_talk(world, lines)
        print(f"After 50 compactions: {sum(pin in world.asked[-1].text for pin in pins)} of {len(pins)} pins; ", end="")
        print(f"corrections {await score(world, facts)}")


async def long_turn(data: Path) -> None:
    """One turn of 500 steps with results of 1-8K tokens, on a 200K window with a model that takes 0.25 s."""
    dice = random.Random(3)
    async with stage(200_000, 8) as world:
        world.lab(*(log_text(dice, dice.randrange(1000, 8000)) for _ in range(500)))
        world.configure(max_turns="unlimited")
        world.answer = in_order(*(Say(calls=[(READ, {"what": str(n)})], delay=0.25) for n in range(500)), Say("Done."))
        await world.start("up")
        assert await world.ask("Go through all the logs.", timeout=1800) == "Done."
        waits = [after.received - before.answered for before, after in pairwise(world.asked)]
        print(f"500 steps: {compactions(world)} compactions, {sum(wait > A_WAIT for wait in waits)} waits, ", end="")
        print(f"longest {max(waits):.2f} s, largest prompt {max(r.prompt_tokens for r in world.asked):,} tokens")


async def overnight(data: Path) -> None:
    """120% of a 200K window, in a group that has used the bot and in one that has not."""
    for prepared in (True, False):
        async with stage(200_000, 8) as world:
            await world.start("up")
            if prepared:
                await world.ask("Good night.", world.group, user=ADMIN)
            lines, tokens = prose(data), 0
            while tokens < 240_000:
                world.group.say(text := next(lines), user=20 + tokens % 7, mention=False)
                tokens += count(text) + 10
            await world.tg.confirmed(600)
            await asyncio.sleep(40)  # the rest of the night
            wait = await wait_before_model(world, "What did I miss?", world.group, user=ADMIN)
            print(f"First mention after the night, {'' if prepared else 'not '}prepared: {wait:.2f} s")


async def chained_locomo(data: Path) -> None:
    """Its chats as one group's messages on a 32K window, then each question whose evidence has left the view."""
    entries, questions = locomo(data)
    async with stage(32_000, 0) as world:
        await world.start("up")
        for entry in entries:
            world.group.say(entry.text, user=20, name=entry.author, mention=False, at=entry.at)
        await world.ask("Hello.", world.group, timeout=300, user=ADMIN)
        in_view = _plain(world.asked[-1].text)

        found, added = [], []
        for question in questions:
            evidence = [_plain(entries[seq - 1].text) for seq in question.evidence]
            if not any(text in in_view for text in evidence):
                requests = await asked_with_one_search(world, question.text, world.group)
                found.append([all(text in _plain(request.text) for text in evidence) for request in requests])
                added.append([requests[0].messages[-1].tokens, requests[1].messages[-1].tokens])
        unaided, searched = (100 * mean(column) for column in zip(*found, strict=True))
        print(
            f"LoCoMo, {len(found)} questions: all evidence in the prompt {unaided:.1f}%, with one call {searched:.1f}%"
        )
        print("  the largest request and result: {:,} and {:,} tokens".format(*map(max, zip(*added, strict=True))))

        quiet, world.answer = [], in_order(Say("Of course."))
        for turn in recall_facts.quiet(HELD_OUT):
            await world.ask(turn, world.group, user=ADMIN)
            rider = re.search(r"<pith:recalled>.*</pith:recalled>", world.asked[-1].messages[-1].text, re.DOTALL)
            quiet.append(count(rider[0]) if rider else 0)
            await world.ask("/undo", world.group, user=ADMIN)
        print(f"  {len(quiet)} turns that need no past: {mean(quiet):.0f} tokens added on average")


def _plain(text: str) -> str:
    return " ".join(text.split())


async def flat(data: Path) -> None:
    """Turns 350 to 850 of one chat and 9,700 to 10,200 of another, on a 200K window with instant models.

    The two take 25 turns each by turns, since a shared machine's speed drifts. Only whole cycles count.
    """
    lines, samples = prose(data), defaultdict(list)
    async with stage(200_000, 0) as world:
        world.configure(spending={"member_daily_usd": None})
        await world.start("up")

        async def turn(chat) -> tuple[float, float, int]:
            world.sim.requests.clear()
            start, bill = time.monotonic(), sum(world.sim.bill.values())
            await small_talk(world, lines, chat=chat)
            return time.monotonic() - start, sum(world.sim.bill.values()) - bill, world.asked[-1].prompt_tokens

        chats = {350: world.tg.private(FRIEND), 9700: world.private}
        for before, chat in chats.items():
            for _ in range(before):
                await turn(chat)
        for _, before, _ in product(range(20), chats, range(25)):
            samples[before].append(await turn(chats[before]))
    for before, turns in samples.items():
        cuts = [n for n in range(1, len(turns)) if turns[n][2] < turns[n - 1][2] - 2000]
        seconds, costs, _ = zip(*turns[cuts[0] : cuts[-1]], strict=True)
        print(
            f"Turns {before + cuts[0]:,} to {before + cuts[-1]:,} ({len(cuts) - 1} cycles): "
            f"${mean(costs):.4f} and {mean(seconds) * 1000:.1f} ms a turn"
        )


async def caching(data: Path) -> None:
    """1,000 turns on each wire format, one in four with a tool result of 1-8K tokens, with no pauses.

    Reusable is all that the request before also held, up to this one's size, so every cut counts as a miss.
    """
    wires = {"anthropic": "claude-sonnet-5-6", "openai": "gpt-6-luna", "openai-compatible": "chat-model"}
    for provider, name in wires.items():
        dice, lines = random.Random(4), prose(data)
        async with stage(200_000, 0) as world:
            world.sim.prices[name] = world.sim.prices["chat-model"]
            world.environment |= {"OPENAI_API_KEY": "simulated", "ANTHROPIC_API_KEY": "simulated"}
            world.configure(
                model={"provider": provider, "name": name, "price": {"input": 3, "output": 15, "cache_read": 0.3}}
            )
            world.configure(auxiliary={"compression": {"price": {"input": 1, "output": 5, "cache_read": 0.1}}})
            world.configure(model={"context_length": 200_000}, auxiliary={"compression": {"context_length": 200_000}})
            world.lab(*(log_text(dice, dice.randrange(1000, 8000)) for _ in range(250)))
            pith = await world.start("up")
            for turn in range(1000):
                steps = [Say(calls=[(READ, {"what": str(turn)})], thinking="Let me look.")] * (turn % 4 == 3)
                world.answer = in_order(*steps, Say(passage(lines, 8), chunk=400))
                await world.ask(passage(lines, 2))
            await asyncio.sleep(2)
            asked = world.asked
            reusable = sum(min(a.prompt_tokens, b.prompt_tokens) for a, b in pairwise(asked))
            changes = sum((a.system, a.tools) != (b.system, b.tools) for a, b in pairwise(asked))
            ledger = json.loads((await world.run("insights", "--json"))[1])["total"]["cost"]
            print(
                f"{provider}: {sum(r.cached_tokens for r in asked) / reusable:.1%} of reusable tokens from the cache "
                f"over {pith.output.count('] compacted ')} compactions; {changes} changes to system or tools, "
                f"{pith.output.count('cache_miss')} misses that the watchdog saw; "
                f"ledger ${ledger:.6f}, bill ${sum(world.sim.bill.values()):.6f}"
            )


SCENARIOS = (long_session, fifty_compactions, long_turn, overnight, chained_locomo, caching, flat)


async def main(data: Path, names: list[str]) -> None:
    for scenario in SCENARIOS:
        if not names or scenario.__name__ in names:
            await scenario(data)


if __name__ == "__main__":
    uvloop.run(main(Path(sys.argv[1]), sys.argv[2:]))
