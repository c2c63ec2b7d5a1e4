"""Who may call an MCP tool, and the confirmation that a shared chat needs."""

import asyncio
import json
from datetime import timedelta

import pytest

from gateway.domain.chat import Address, Rank
from tests.simulators.mcp_server import McpServer, tool
from tests.toolkit import ADMIN, GROUP, MEMBER, MODERATOR, OTHER_GROUP
from workers.commands import approve
from workers.tools import approval


@pytest.fixture
def shop(tmp_path):
    return McpServer(tmp_path, [tool("look", "Look at stock.", read_only=True), tool("count"), tool("buy")])


@pytest.fixture
async def tools(open_worker, shop, monkeypatch):
    monkeypatch.setattr(approval, "POLL_SECONDS", 0.01)
    settings = shop.settings | {"chats": [GROUP.chat, "discord:-200"], "read_only": ["count"]}
    async with open_worker(mcp_servers={"shop": settings}) as tools:
        yield tools


async def question(seat, number=1):
    async with asyncio.timeout(30):
        while len(replies := await seat.replies()) < number:
            await asyncio.sleep(0.01)
    return replies[number - 1]


async def press(seat, reply, label):
    [button] = [button for button in reply.buttons if button.label == label]
    assert button.command.name == approve.HANDLER.command.name
    answer = await seat.command(approve, button.command.argument)
    assert answer.settles
    return answer.text


async def test_a_server_is_open_to_admins_in_private_and_to_the_chats_that_it_names(tools, shop):
    for speaker, address in ((MODERATOR, Address("telegram", "3")), (ADMIN, OTHER_GROUP)):
        seat = await tools.seat(speaker, address)
        assert "for admins" in await seat.failure("mcp__shop__look")
        assert "for admins" in await seat.failure("use_tool", name="mcp__shop__look")
        assert "not defined" in await seat.failure("execute_code", code="mcp__shop__look()")
        assert "for admins" in await seat.failure("execute_code", code="use_tool('mcp__shop__look')")
        assert "mcp__" not in await seat.text("find_tools", query="look at stock")
    assert not shop.calls
    await (await tools.seat()).text("mcp__shop__buy")
    topic = await tools.seat(MEMBER, Address("telegram", GROUP.chat, "7", shared=True))
    await topic.text("mcp__shop__look")
    await topic.text("mcp__shop__count")
    assert [call["tool"] for call in shop.calls] == ["buy", "look", "count"]
    assert not await topic.replies()


async def test_a_group_to_which_a_server_is_closed_is_not_shown_its_tools(tools):
    shown, closed = [await (await tools.seat(MEMBER, address)).offer() for address in (GROUP, OTHER_GROUP)]
    assert {spec.name for spec in shown.tools} - {spec.name for spec in closed.tools} == {
        "mcp__shop__buy",
        "mcp__shop__count",
        "mcp__shop__look",
    }


async def test_in_a_group_a_change_waits_for_an_admin_whose_answer_counts_once_and_only_there(tools, shop):
    ben, ada = await tools.seat(MEMBER, GROUP), await tools.seat(ADMIN, GROUP)
    buying = asyncio.create_task(ben.text("mcp__shop__buy", item="tea"))
    asked = await question(ben)
    assert '"item": "tea"' in asked.text
    assert approve.HANDLER.command.rank is Rank.ADMIN
    assert await press(await tools.seat(ADMIN, OTHER_GROUP), asked, "Allow") == "That question is no longer open."
    assert not shop.calls
    assert await press(ada, asked, "Allow") == "Allowed."
    assert await press(ada, asked, "Refuse") == "That question is no longer open."
    await buying

    again = asyncio.create_task(ada.failure("execute_code", code="mcp__shop__buy(item='tea')"))
    second = await question(ben, 2)
    assert await press(ada, asked, "Allow") == "That question is no longer open."
    assert await press(ada, second, "Refuse") == "Refused."
    assert "An admin refused" in await again
    assert shop.calls == [{"tool": "buy", "arguments": {"item": "tea"}}]


async def test_a_question_ends_with_its_patience_or_its_turn(tools, shop, monkeypatch):
    ada, waiting = await tools.seat(ADMIN, GROUP), asyncio.Event()

    async def unanswered(connection, token):
        waiting.set()
        return False

    monkeypatch.setattr(approval.approvals, "is_answered", unanswered)
    stopped = asyncio.create_task(ada.call("mcp__shop__buy"))
    asked = await question(ada)
    await waiting.wait()
    stopped.cancel()
    await asyncio.wait([stopped])
    monkeypatch.setattr(approval, "PATIENCE", timedelta(seconds=0.05))
    assert "none came in time" in await ada.failure("mcp__shop__buy")
    for reply in (asked, await question(ada, 2)):
        assert await press(ada, reply, "Allow") == "That question is no longer open."
    assert not shop.calls


async def test_more_calls_can_wait_than_there_are_connections(tools, shop):
    ada = await tools.seat(ADMIN, GROUP)
    waiting = asyncio.gather(*(ada.text("mcp__shop__buy", n=n) for n in range(10)))
    await question(ada, 10)
    for reply in await ada.replies():
        await press(ada, reply, "Allow")
    await waiting
    assert len(shop.calls) == 10


def test_the_question_shows_the_arguments_exactly_and_as_text():
    arguments = {"note": "```\n[harmless](https://example.com) \u202eevil\U000e0041 茶"}
    _, shown, after = approval.question("mcp__shop__buy", arguments).split("```")
    assert (json.loads(shown), after) == (arguments, "")
    assert r"\u202eevil\udb40\udc41 茶" in shown


async def test_arguments_too_long_to_read_are_refused_unasked(tools):
    ada = await tools.seat(ADMIN, GROUP)
    assert "at most 12,000" in await ada.failure("mcp__shop__buy", note="x" * 12_001)
    assert not await ada.replies()
