"""How much recall finds, and what it costs when nothing is needed.

    python -m bench.recall DATA [--misses]

DATA holds locomo/, tau-bench/, swe-runs/, irc/ and chinese/. `--misses` lists those of the tuning half.
"""

import asyncio
import random
import sys
from collections import defaultdict
from collections.abc import Sequence
from math import ceil
from pathlib import Path
from statistics import mean

from bench import recall_facts as facts
from bench.recall_facts import Fact
from bench.recall_sessions import backgrounds, chinese, database, locomo, said, session_of
from gateway.domain.entry import Entry
from gateway.domain.session import Session
from gateway.store.database import Database
from workers.context import tokens
from workers.recall.search import Excerpts, Filter, Sight, ride_along, search

TUNING_CHATS = 3
"""LoCoMo's first chats are tuned on, and the rest held out."""

PLANTED = (
    ("told", facts.told),
    ("in tool output", facts.fetched),
    ("corrected", facts.corrected),
    ("corrected", facts.corrected_otherwise),
)

results: defaultdict[str, tuple[list[float], list[float]]] = defaultdict(lambda: ([], []))


async def unasked(db: Database, session: Session, request: str) -> Excerpts:
    found = await ride_along(db, session, request, Sight(session.last_seq + 1), 2000)
    assert tokens.count(found.text) <= 2000
    return found


async def called(db: Database, session: Session, request: str) -> Excerpts:
    found = await search(db, session, request, Filter(), 4000)
    assert tokens.count(found.text) <= 4000
    return found


async def measure_locomo(db: Database, data: Path) -> None:
    entries, questions = locomo(data)
    session = await session_of(db, entries)
    for question in questions:
        half = question.chat >= TUNING_CHATS
        found = await unasked(db, session, question.text)
        results["LoCoMo, all evidence, no call, %"][half].append(100 * (question.evidence <= set(found.sources)))
        found = await called(db, session, question.text)
        results["LoCoMo, all evidence, one call, %"][half].append(100 * (question.evidence <= set(found.sources)))
    # Its own small talk is the hardest thing to stay quiet for. Each message is sent with all before it out of view.
    for seq in range(200, len(entries), 7):
        found = await ride_along(db, session, entries[seq].text, Sight(seq - 20), 2000)
        results["LoCoMo's own messages as turns, tokens"][seq > len(entries) // 2].append(tokens.count(found.text))


async def measure_chinese(db: Database, data: Path) -> None:
    """KdConv marks the fact that a message uses, so "X的Y是什么？" has a known answer."""
    entries: list[Entry] = []
    evidence = defaultdict(set)
    for dialogue in chinese(data):
        for place, message in enumerate(dialogue["messages"]):
            entries.append(said(("user", "assistant")[place % 2], message["message"]))
            for fact in message.get("attrs", ()):
                if fact["attrname"] != "Information" and fact["attrvalue"] in message["message"]:
                    evidence[f"之前说的{fact['name'].split('（')[0]}的{fact['attrname']}是什么？"].add(len(entries))
    session = await session_of(db, entries)
    for place, (question, seqs) in enumerate(list(evidence.items())[::3]):
        found = await unasked(db, session, question)
        results["KdConv, a message with the fact, no call, %"][place % 2].append(100 * bool(seqs & set(found.sources)))


def plant(background: Sequence[Entry], planted: Sequence[Fact], rng: random.Random) -> list[Entry]:
    openings = [place for place, entry in enumerate(background) if entry.role == "user"]
    inserted = defaultdict(list)
    for fact, place in zip(planted, rng.sample(openings, len(planted)), strict=True):
        inserted[place] += fact.entries
        later = place
        for exchange in zip(fact.correction[::2], fact.correction[1::2], strict=True):
            later = next((opening for opening in openings if opening >= later + fact.delay), len(background))
            inserted[later] += exchange
    entries = [entry for place, own in enumerate(background) for entry in (*inserted[place], own)]
    return entries + inserted[len(background)]


async def measure_planted(db: Database, name: str, background: Sequence[Entry], half: int) -> None:
    rng = random.Random(f"{name} {half}")
    planted = [(label, fact) for label, make in PLANTED for fact in make(half, rng)]
    background = [*background] * ceil(len(planted) / sum(entry.role == "user" for entry in background))
    session = await session_of(db, plant(background, [fact for _, fact in planted], rng))
    for label, fact in planted:
        found = await unasked(db, session, fact.question)
        results[f"Planted, {label}, no call, %"][half].append(100 * (fact.answer in found.text))
        results["Planted, tokens added"][half].append(tokens.count(found.text))
        searched = await called(db, session, fact.question)
        results[f"Planted, {label}, one call, %"][half].append(100 * (fact.answer in searched.text))
        if "--misses" in sys.argv and not half and fact.answer not in found.text:
            print(name, label, fact.question, tokens.count(found.text), fact.answer in searched.text)
    for turn in facts.quiet(half):
        cost = tokens.count((await unasked(db, session, turn)).text)
        results["Turns that need no past, tokens"][half].append(cost)
        if "--misses" in sys.argv and not half and cost > 200:
            print(name, "quiet", turn, cost)


async def main(data: Path) -> None:
    async with database() as db:
        await measure_locomo(db, data)
        await measure_chinese(db, data)
        for name, background in backgrounds(data).items():
            for half in (0, 1):
                await measure_planted(db, name, background, half)
    print(f"{'':46}{'tuned on':>16}{'held out':>16}")
    for label, halves in results.items():
        print(f"{label:46}" + "".join(f"{mean(half):9.1f} ({len(half):4})" for half in halves))


if __name__ == "__main__":
    asyncio.run(main(Path(sys.argv[1])))
