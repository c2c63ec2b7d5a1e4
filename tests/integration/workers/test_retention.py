"""`retention_days`, and the inbox rows that no redelivery needs."""

import asyncio
from datetime import UTC, datetime, timedelta

import sqlalchemy as sa

from gateway.domain.chat import Address
from gateway.store import bookmarks, sessions
from gateway.store.files import files
from gateway.store.inbox import inbox
from gateway.store.pieces import pieces
from gateway.store.transcript import entries
from tests.simulators.memory_platform import dump, rows, until
from tests.simulators.model import Say, in_order
from tests.simulators.world import ADMIN, MEMBER, MODERATOR, filler
from workers import retention


def ago(days):
    return datetime.now(UTC) - timedelta(days=days)


async def days_pass(world, days):
    await world.settled()
    async with world.ground.db.connect() as connection:
        for column in (entries.c.at, files.c.saved_at, inbox.c.received_at):
            await connection.execute(column.table.update().values({column: column - timedelta(days=days)}))


async def test_old_words_leave_every_table_in_batches_while_newer_ones_pins_and_memory_stay(world, monkeypatch):
    monkeypatch.setattr(retention, "BATCH", 7)
    world.configure(retention_days=30)
    world.summarise = lambda request: Say("Goal: talk." + " It was xyzzy-77." * ("xyzzy" in request.text))
    world.answer = in_order(
        Say(calls=[("memory", {"save": "bo keeps bees"}), ("pin", {"words": "always answer briefly"})]),
        Say("xyzzy-77, noted"),
        Say("OK."),
    )
    async with world.running():
        await world.ask("my door code is xyzzy-77, and always answer briefly", world.group, user=MEMBER, name="bo")
        world.group.document("plan.txt", b"under the mat: xyzzy-77", "keep this", user=MEMBER)
        await world.reply(world.group)
        for n in range(35):
            world.group.say(filler(300, f"bygone-{n}-"), user=MODERATOR, mention=False)
        last = world.group.say("once more, xyzzy-77", user=MEMBER, mention=False)
        await world.ask("/compress", world.group, user=ADMIN)
        await days_pass(world, 20)
        world.group.say("careful with that", user=MODERATOR, mention=False, reply_to=last)
        world.group.document("fresh.txt", b"a fresh file", "and this", user=MEMBER)
        await world.reply(world.group)
        await days_pass(world, 12)

        await asyncio.gather(retention.expire(world.runtime), retention.expire(world.runtime))
        stored = await dump(world.ground)
        assert "xyzzy" not in stored
        assert "bygone" not in stored
        assert [file.content for file in await rows(world.ground, files.select())] == [b"a fresh file"]

        assert await world.ask("what was the door code?", world.group, user=MEMBER) == "OK."
    shown = world.asked[-1].system + world.asked[-1].text
    assert "xyzzy" not in shown
    assert all(kept in shown for kept in ("careful with that", "bo keeps bees", "always answer briefly"))
    assert not world.sim.refused


async def test_an_idle_chat_and_what_came_before_new_expire_too(world):
    world.configure(retention_days=30)
    async with world.running():
        await world.ask("before: xyzzy-1")
        await world.ask("/new")
        await world.ask("/pin always answer briefly")
        world.private.album([b"one", b"two"], "after: xyzzy-2")
        await world.reply()
        assert await rows(world.ground, pieces.select())
        await days_pass(world, 29)
        await retention.expire(world.runtime)
        assert len(await rows(world.ground, entries.select())) == 4

        await days_pass(world, 2)
        await retention.expire(world.runtime)
        assert "xyzzy" not in await dump(world.ground)
        assert not await rows(world.ground, pieces.select())
        assert await world.ask("hello again") == "OK."
    assert "always answer briefly" in world.asked[-1].text
    assert not world.sim.refused


async def test_a_running_turn_is_left_alone_until_the_next_time(world):
    world.configure(retention_days=30)
    go_on = asyncio.Event()

    async def slowly(request):
        await go_on.wait()
        return Say("Done.")

    async with world.running():
        await world.ask("xyzzy")
        await days_pass(world, 40)
        world.answer = slowly
        world.private.say("take your time")
        await until(lambda: len(world.asked) == 2)
        await retention.expire(world.runtime)
        go_on.set()
        assert await world.reply() == "Done."
        await world.settled()
        await retention.expire(world.runtime)
        assert [row.entry.text for row in await rows(world.ground, entries.select().order_by("seq"))] == [
            "take your time",
            "Done.",
        ]


async def test_by_default_no_message_expires_but_spent_inbox_rows_do(world):
    async with world.running():
        await world.ask("long ago")
        await days_pass(world, 3000)
        await world.ask("yesterday")
        await days_pass(world, 1)
        await retention.expire(world.runtime)
        assert len(await rows(world.ground, entries.select())) == 4
        assert len(await rows(world.ground, inbox.select())) == 1


async def test_an_inbox_row_stays_for_as_long_as_discords_back_fill_could_bring_its_message_again(world):
    """A crash left the bookmark behind, and the bot was then away for weeks."""
    async with world.running(roles=("compact",)):
        async with world.ground.db.connect() as connection:
            marked = await sessions.ensure(connection, Address("discord", "5"))
            unmarked = await sessions.ensure(connection, Address("discord", "6"))
            await bookmarks.put(connection, {marked.id: "the bookmark"})
            for session, key, state, days in (
                (marked, "before the bookmark", "done", 51),
                (marked, "the bookmark", "done", 50),
                (marked, "after the bookmark", "done", 49),
                (marked, "set aside", "aside", 60),
                (unmarked, "with no bookmark", "done", 60),
            ):
                row = {"session_id": session.id, "key": key, "state": state, "received_at": ago(days)}
                await connection.execute(inbox.insert().values(row))
        await retention.expire(world.runtime)
        left = {key for (key,) in await rows(world.ground, sa.select(inbox.c.key))}
    assert left == {"the bookmark", "after the bookmark", "set aside", "with no bookmark"}
