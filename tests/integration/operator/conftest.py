from contextlib import asynccontextmanager

import aiohttp
import pytest

from pith.monitoring.processes import running
from pith.monitoring.server import Monitor
from tests.simulators.discord import DiscordSimulator
from tests.simulators.world import world_in


@pytest.fixture
async def world(tmp_path, database_url, redis_url, monkeypatch):
    async with world_in(tmp_path) as world:
        world.environment |= {"DATABASE_URL": database_url, "REDIS_URL": redis_url}
        monkeypatch.setenv("OLLAMA_HOST", world.tg.url)  # Something that is no Ollama, whatever this machine runs.
        yield world


@pytest.fixture
async def discord(world):
    async with DiscordSimulator() as discord:
        world.configure(discord={"api_url": discord.url})
        yield discord


@pytest.fixture
async def get():
    async with aiohttp.ClientSession() as client:

        async def get(url, method="GET", **headers):
            async with client.request(method, url, headers=headers) as response:
                response.body = await response.text()
                return response

        yield get


@pytest.fixture
def watched(world):
    """Pith on this event loop, with its port open."""

    @asynccontextmanager
    async def watched(**how):
        async with world.running(**how):
            world.monitor = Monitor(world.ground, world.runtime)
            async with world.monitor.serving("telegram"):
                yield running(world.home)[0]

    return watched
