"""How fast the index is written and searched.

    python -m bench.recall_speed DATA [OTHER_ENTRIES]

A session of 100,000 messages is made from the conversations in DATA (see `bench.recall`), and 10,000 pages from the
same text. Other sessions are copies of the first one's index, up to OTHER_ENTRIES entries.
"""

import asyncio
import random
import sys
import time
from collections.abc import Awaitable, Callable, Sequence
from itertools import cycle, islice
from pathlib import Path
from statistics import median, quantiles

import sqlalchemy as sa

from bench import recall_facts as facts
from bench.recall_sessions import backgrounds, database, locomo, session_of
from gateway.store import index as index_store
from gateway.store.database import Database
from gateway.store.documents import Document
from workers.documents import Extracted
from workers.documents.search import search as search_documents
from workers.documents.shelving import shelve
from workers.recall.index import catch_up
from workers.recall.search import Filter, Sight, ride_along, search, standing_anchors

MESSAGES = 100_000
DOCUMENTS, PAGES, PAGE_CHARACTERS = 100, 100, 2500


async def timed(label: str, requests: Sequence[str], run: Callable[[str], Awaitable[object]]) -> None:
    took, cpu = [], time.process_time()
    for request in requests:
        start = time.perf_counter()
        await run(request)
        took.append(1000 * (time.perf_counter() - start))
    own = 1000 * (time.process_time() - cpu) / len(requests)
    print(f"{label:24} median {median(took):5.1f} ms, 95% {quantiles(took, n=20)[-1]:5.1f} ms, Python {own:4.1f} ms")


async def copy_shelf(db: Database, session_id: int) -> None:
    other = await session_of(db, [])
    async with db.connect() as connection:
        shelves = index_store.shelves
        shelf = await connection.scalar(sa.select(shelves.c.id).where(shelves.c.session_id == session_id))
        copy = await connection.scalar(shelves.insert().values(session_id=other.id).returning(shelves.c.id))
        for table in (index_store.passages, index_store.postings):
            rows = sa.select(sa.literal(copy), *list(table.c)[1:]).where(table.c.shelf_id == shelf)
            await connection.execute(table.insert().from_select(list(table.c), rows))


async def main(data: Path, other_entries: int) -> None:
    rng = random.Random(0)
    talk = backgrounds(data)
    entries, questions = locomo(data)
    mixed = [*entries, *talk["irc"], *talk["tau-bench"], *talk["chinese"]]
    requests = [question.text for question in rng.sample(questions, 150)]
    requests += [fact.question for fact in facts.told(0, rng)][::2] + facts.quiet(0)
    requests += [entry.text for entry in rng.sample(mixed, 150) if entry.role == "user"]
    async with database() as db:
        session = await session_of(db, islice(cycle(mixed), MESSAGES))
        cpu, start = time.process_time(), time.perf_counter()
        await catch_up(db, session.id)
        cpu, took = time.process_time() - cpu, time.perf_counter() - start
        print(f"Indexing a message: {1000 * cpu / MESSAGES:.2f} ms in Python, {1000 * took / MESSAGES:.2f} ms in all")
        for _ in range(other_entries // MESSAGES):
            await copy_shelf(db, session.id)
        sight = Sight(MESSAGES - 50)
        await timed("Before a turn", requests, lambda request: ride_along(db, session, request, sight, 2000))
        await timed("The recall tool", requests, lambda request: search(db, session, request, Filter(), 4000))
        await timed("  with a speaker", requests[:20], lambda r: search(db, session, r, Filter("Caroline"), 4000))
        await timed("Standing anchors", requests[:20], lambda _: standing_anchors(db, session, MESSAGES, 1500))

        lines = cycle(entry.text + "\n" for entry in [*entries, *talk["irc"], *talk["tau-bench"]])
        text = cycle(character for line in islice(lines, 17_000) for character in line)
        for number in range(DOCUMENTS):
            pages = tuple("".join(islice(text, PAGE_CHARACTERS)) for _ in range(PAGES))
            await shelve(db, Document(f"/{number}.pdf", f"{number}.pdf", "", ""), Extracted(pages, paged=True))
        await timed("10,000 pages", requests, lambda request: search_documents(db, session.id, request, True, 1500))


if __name__ == "__main__":
    asyncio.run(main(Path(sys.argv[1]), int(sys.argv[2]) if len(sys.argv) > 2 else 0))
