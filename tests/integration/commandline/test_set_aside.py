"""`pith inbox`."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest

from gateway.domain.chat import Rank, Speaker
from gateway.domain.problem import Problem
from gateway.domain.reply import Reply
from gateway.store import inbox, outbox, sessions
from pith import aside
from tests.simulators.memory_platform import private, says
from tests.simulators.world import ADMIN, FRIEND
from workers import admission, failures


async def put_aside(ground, user, rank, text="poison"):
    address, days_ago = private(str(user)), datetime.now(UTC) - timedelta(days=3)
    message = replace(says("1", text).message, address=address, speaker=Speaker(str(user), "Sam", rank))
    async with ground.db.connect() as connection:
        session = await sessions.ensure(connection, address)
        return str(await inbox.add(connection, session.id, text, replace(message, sent_at=days_ago), "aside"))


async def test_a_message_that_was_set_aside_is_answered_once_retried(world, monkeypatch):
    async with world.running():
        with monkeypatch.context() as broken:
            broken.setattr(admission, "unpack", None)
            broken.setattr(failures, "MOST_STRIKES", 1)
            assert "set it aside" in await world.ask("poison")
        items = await aside.everything(world.ground.db)
        assert [each["text"] for each in aside.as_json(items)["messages"]] == ["poison"]
        await aside.retry(world.ground, items)
        assert await world.reply() == "OK."
        with pytest.raises(Problem, match="just dealt with"):
            await aside.retry(world.ground, items)
        assert not await aside.everything(world.ground.db)
    assert len(world.asked) == 1
    world.logs.clear()


async def test_a_message_retried_days_later_is_not_treated_as_late(world):
    async with world.running():
        await put_aside(world.ground, ADMIN, Rank.ADMIN)
        await aside.retry(world.ground, await aside.everything(world.ground.db))
        assert await world.reply() == "OK."
    assert "hours" not in world.asked[0].messages[-1].text


@pytest.mark.parametrize(("user", "rank"), [(999, Rank.MODERATOR), (FRIEND, Rank.ADMIN)])
async def test_a_retry_does_not_give_back_rights_that_were_taken_away(operator, user, rank):
    async with operator() as ground:
        await put_aside(ground, ADMIN, Rank.ADMIN)
        await put_aside(ground, user, rank)
        with pytest.raises(Problem, match="lost their rights"):
            await aside.retry(ground, await aside.everything(ground.db))
        assert len(await aside.everything(ground.db)) == 2


async def test_undelivered_replies_are_listed_and_dropped_with_the_messages(operator, capsys):
    async with operator() as ground:
        kept, doomed = [await put_aside(ground, ADMIN, Rank.ADMIN, text) for text in ("\x1b[2Jkept", "doomed")]
        async with ground.db.connect() as connection:
            session = await sessions.ensure(connection, private(str(ADMIN)))
            await outbox.add(connection, session.id, Reply("Hello."))
            await outbox.set_aside(connection, await outbox.head(connection, session.id), "The bot was blocked.")
        items = await aside.everything(ground.db)
        aside.show(items, "UTC")
        printed = capsys.readouterr().out
        assert "Reply not delivered: The bot was blocked." in printed and "\x1b" not in printed
        with pytest.raises(Problem, match="cannot be sent again"):
            await aside.retry(ground, aside.chosen(items, ["r1"]))
        with pytest.raises(Problem, match="Nothing is set aside as '77'"):
            aside.chosen(items, [doomed, "77"])
        await aside.drop(ground.db, aside.chosen(items, [doomed, "R1"]))
        assert list(map(aside.id_of, await aside.everything(ground.db))) == [kept]
