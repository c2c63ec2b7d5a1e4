"""Durable memory and /memory."""

import asyncio
from dataclasses import replace
from datetime import UTC, datetime

import pytest

from gateway.domain.entry import Entry
from gateway.domain.problem import Problem
from gateway.store.memories import memories
from tests.toolkit import GROUP, MEMBER, MODERATOR, OTHER_GROUP
from workers.commands import memory as command
from workers.context.tokens import count
from workers.memory import MEMORY_TOKENS, remember


def request(seq, author_id="1", turn=None):
    return Entry(seq, "user", "", datetime.now(UTC), "Ada", author_id=author_id, turn=turn or seq)


async def facts(seat, window=200_000):
    return (await seat.section("memory", window) or "").split("\n")[1:]


async def test_a_fact_is_its_own_chats_in_every_thread_and_no_other_chats(tools, ada):
    ben = await tools.seat(MEMBER, GROUP)
    assert await ada.text("memory", save="Ada is allergic\nto nuts.") == "Saved as fact 1."
    await ben.text("memory", save="We meet on Fridays.")
    assert await facts(ada) == ["1. Ada is allergic to nuts."]
    assert await facts(await tools.seat(MEMBER, replace(GROUP, thread="7"))) == ["2. We meet on Fridays. (from Ben)"]
    assert await facts(await tools.seat(address=OTHER_GROUP)) == []
    assert "no fact 1" in await (await tools.seat(address=GROUP)).failure("memory", remove=[1])
    assert len(await facts(ada)) == 1


async def test_a_fact_is_redacted_saved_once_and_traced_to_its_turn(ada, db):
    session = replace(ada.scope.session, last_seq=12)
    await ada.but(session=session).text("memory", save="The wifi password is hunter2222.")
    async with db.transaction() as transaction:
        for fact in ("the wifi  password is hunter2222", "Ada lives in Leeds.", "ada lives in leeds", " "):
            await remember(transaction, session, fact, request(9))
    async with db.connect() as connection:
        rows = (await connection.execute(memories.select().order_by(memories.c.id))).all()
    assert [(row.text, row.author_id, row.session_id, row.source_seq) for row in rows] == [
        ("The wifi password is [REDACTED].", "1", session.id, 12),
        ("Ada lives in Leeds.", "1", session.id, 9),
    ]


async def test_the_summariser_does_not_bring_a_removed_fact_back(ada, db):
    session = replace(ada.scope.session, last_seq=5)
    await ada.but(session=session).text("memory", save="Ada lives in Lisbon.")
    assert await ada.command(command, "remove 1") == "Removed 1 of 1."
    async with db.transaction() as transaction:
        for told in (request(3), request(5), request(7, turn=5)):
            await remember(transaction, session, "Her city is Lisbon.", told)
        await remember(transaction, session, "Ben has a dog.", request(4, author_id="2"))
        await remember(transaction, session, "Ada has a cat.", request(9))
    assert await facts(ada) == ["2. Ben has a dog.", "3. Ada has a cat."]
    async with db.connect() as connection:
        assert "Lisbon" not in str((await connection.execute(memories.select())).all())


async def test_memory_is_bounded_even_in_a_race_and_nothing_is_evicted(ada, db):
    await ada.text("memory", save="The first fact.")
    results = await asyncio.gather(*(ada.call("memory", save=f"Fact {n}:" + " word" * 60) for n in range(25)))
    assert "Memory is full. Remove or merge facts first." in {result.text for result in results}
    full = await facts(ada)
    async with db.transaction() as transaction:
        for fact in ("Another" + " word" * 70, "x" * 500):
            await remember(transaction, ada.scope.session, fact, request(1))
    assert await facts(ada) == full
    assert full[0] == "1. The first fact."
    [section] = (await ada.offer()).sections
    assert count(section.text) <= section.tokens <= MEMORY_TOKENS + 20
    assert await facts(ada, 4096) == full[-3:]

    assert "at most 400" in await ada.failure("memory", remove=[2], save="x" * 401)
    assert await facts(ada) == full
    assert (await ada.text("memory", remove=[2], save="Merged" + " word" * 60)).startswith("Removed. Saved")


async def test_in_a_group_members_remove_their_own_facts_and_moderators_any(tools):
    ben, cleo = await tools.seat(MEMBER, GROUP), await tools.seat(MODERATOR, GROUP)
    assert await ben.command(command) == "This chat's memory is empty."
    for seat, fact in ((cleo, "No ```spam```."), (ben, "Ben likes tea."), (ben, "Ben plays chess.")):
        await seat.text("memory", save=fact)
    listing = await ben.command(command)
    assert "2. Ben likes tea. (from Ben)" in listing
    assert listing.count("```") == 2
    with pytest.raises(Problem, match="Only a moderator"):
        await ben.command(command, "remove 1, 2")
    assert "Only a moderator" in await ben.failure("memory", remove=[1])
    assert await cleo.command(command, "Remove #2") == "Removed 1 of 3."
    assert await ben.command(command, "clear") == "Removed 1 of 2."
    assert await facts(ben) == ["1. No ```spam```. (from Cleo)"]
    with pytest.raises(Problem, match="Use `/memory`"):
        await ben.command(command, "remove everything")
