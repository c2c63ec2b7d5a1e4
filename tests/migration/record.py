"""Records the fixture of the newest schema from a real run: python -m tests.migration.record

Run it when a release brings a new schema. The fixtures of released schemas are never recorded again.
"""

import asyncio
import json
import tempfile
from pathlib import Path

from gateway.pairing import pairing_code
from gateway.store import bookmarks, pieces, sketches
from gateway.store.migrate import migrate, revisions
from gateway.store.schema import every_table
from pith.backup.saving import save
from pith.services import private_services
from tests.simulators.memory_platform import rows
from tests.simulators.model import Say, in_order
from tests.simulators.world import ADMIN, FRIEND, GROUP, MEMBER, MODERATOR, READ, filler, world_in

FIXTURES = Path(__file__).with_name("fixtures")
ORDER = "ORD-48213"
WORKSHOP, MOVED = -1002, -1003
PIXEL = bytes.fromhex(
    "89504e470d0a1a0a0000000d49484452000000010000000108060000001f15c489"
    "0000000d49444154789c6360606060000000050001a5f645400000000049454e44ae426082"
)


def as_sent(request):
    messages = [[m.role, m.text, [list(call) for call in m.calls], m.call_id, list(m.images)] for m in request.messages]
    return {"system": request.system, "tools": request.tools, "messages": messages}


async def a_private_chat(world):
    world.answer = in_order(
        Say(calls=[("memory", {"save": "ana keeps bees"}), (READ, {"what": "hives"})], thinking="Look first."),
        Say("Three hives, 三个蜂箱 🐝."),
        Say("OK."),
    )
    await world.ask("How many hives do I have?\tTabs, \\backslashes\\ and\nlines too.")
    await world.ask("/pin answer briefly")
    world.private.document("notes.txt", b"The queen of hive two is marked blue.", "Keep this.")
    await world.reply()
    world.private.photo(PIXEL, "And this.")
    await world.reply()
    await world.ask("Thank you.")
    return world.asked[-1]


async def a_compacted_group(world):
    await world.ask("Good evening.", world.group, user=MEMBER)
    world.group.say(f"My order for the desk lamp is {ORDER}.", user=MEMBER, mention=False)
    for n in range(32):
        world.group.say(filler(300, f"remark-{n}-"), user=MODERATOR, mention=False)
    await world.ask("/privacy out", world.group, user=FRIEND)
    await world.ask("/compress", world.group, user=ADMIN)


async def unfinished_business(world):
    """A reply that cannot be delivered, a call that waits for an admin, and a message that waits for that."""
    friend = world.tg.private(FRIEND)
    friend.block()
    friend.say("Are you there?")
    old = world.tg.group(WORKSHOP)
    await world.ask("/allow", old, user=ADMIN)
    workshop = old.migrate(MOVED)
    await world.settled()
    world.answer = in_order(Say(calls=[(READ, {"what": "the stock"})]))
    assert "An admin has to allow it" in await world.ask("Count the stock.", workshop, user=MEMBER)
    workshop.say("And then the tools.", user=MODERATOR)
    await world.tg.confirmed()
    await pairing_code(world.ground, ["discord"])

    # These rows last only for moments, so they are put as a crash would leave them.
    session = await world.session(workshop)
    async with world.ground.db.connect() as connection:
        await sketches.add(connection, sketches.Sketch(session.id, session.address, "900"))
        await bookmarks.begin_back_fill(connection, "discord", 1 << 60)
        await pieces.add(connection, session.id, "901", ["902"])


async def record(folder, urls):
    await migrate(urls.database)
    async with world_in(folder) as world:
        world.environment |= {"DATABASE_URL": urls.database, "REDIS_URL": urls.redis}
        world.lab("3 hives", read_only=False)
        world.configure(mcp_servers={"lab": {"chats": [GROUP, WORKSHOP, MOVED]}})
        manual = folder / "manual.md"
        manual.write_text("# Smoker\n\nLight the smoker with pine needles before opening a hive.\n")
        code, output = await world.run("docs", "add", str(manual))
        assert code == 0, output
        async with world.running():
            last = await a_private_chat(world)
            await a_compacted_group(world)
            await unfinished_business(world)
            empty = [t.name for t in every_table().sorted_tables if not await rows(world.ground, t.select().limit(1))]
            assert not empty, f"This run must put rows in every table, and left out {empty}."
            fixture = FIXTURES / f"{revisions()[-1]}.zip"
            await save(world.ground.db, folder / "no-home", fixture)
    fixture.with_suffix(".json").write_text(json.dumps(as_sent(last), ensure_ascii=False) + "\n", "utf-8")
    fixture.chmod(0o644)
    print(f"Recorded {fixture} ({fixture.stat().st_size // 1000} KB).")  # noqa: T201


if __name__ == "__main__":
    FIXTURES.mkdir(exist_ok=True)
    with (
        tempfile.TemporaryDirectory(prefix="pith-") as scratch,
        private_services(Path(scratch), None, None, durable=False) as servers,
    ):
        asyncio.run(record(Path(scratch), servers))
