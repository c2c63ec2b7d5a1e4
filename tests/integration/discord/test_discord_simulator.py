"""The simulator refuses what Discord does, or `refused == []` and `pinged == []` would prove nothing."""

import aiohttp
import pytest

from tests.simulators.discord import DiscordSimulator


@pytest.fixture
async def dc():
    async with DiscordSimulator() as dc:
        dc.group(100)
        yield dc


@pytest.fixture
async def call(dc):
    async with aiohttp.ClientSession(headers={"Authorization": f"Bot {dc.token}"}) as session:

        async def call(method, path, body):
            async with session.request(method, dc.url + path, json=body) as response:
                return response

        yield call


@pytest.mark.parametrize(
    "body",
    [
        {"content": "x" * 2001},
        {"content": " \n"},
        {"content": "x", "nonce": "n" * 26},
        {"content": "x", "message_reference": {"message_id": "1"}},
        {"content": "x", "components": [{"components": [{"label": "a", "custom_id": "same"}] * 2}]},
    ],
)
async def test_a_bad_message_is_refused(dc, call, body):
    assert (await call("POST", "/channels/100/messages", body)).status == 400
    assert len(dc.refused) == 1


@pytest.mark.parametrize("command", [{"name": "Help", "description": "x"}, {"name": "help", "description": "x" * 101}])
async def test_a_bad_command_is_refused(dc, call, command):
    assert (await call("PUT", f"/applications/{dc.application_id}/commands", [command])).status == 400


async def test_mentions_ping_unless_they_are_turned_off(dc, call):
    await call("POST", "/channels/100/messages", {"content": "@everyone <@&50> <@7>"})

    assert dc.pinged == ["@everyone", "<@&50>", "<@7>"]


async def test_the_sixth_message_in_a_row_is_too_many(dc, call):
    responses = [await call("POST", "/channels/100/messages", {"content": "x"}) for _ in range(6)]

    assert [(each.status, each.headers["X-RateLimit-Remaining"]) for each in responses[3:]] == [
        (200, "1"),
        (200, "0"),
        (429, "0"),
    ]


async def test_an_interaction_is_acknowledged_only_once(dc, call):
    await call("PUT", f"/applications/{dc.application_id}/commands", [{"name": "help", "description": "x"}])
    interaction = dc.group(100).command("help")
    [token] = dc.interactions
    path = f"/interactions/{interaction}/{token}/callback"

    assert [(await call("POST", path, {"type": 5})).status for _ in range(2)] == [204, 400]
