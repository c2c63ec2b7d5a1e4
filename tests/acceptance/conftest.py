import pytest

from tests.simulators.discord import DiscordSimulator
from tests.simulators.world import world_in


@pytest.fixture
async def world(tmp_path):
    """Whatever happens in a test, no command prints a traceback."""
    async with world_in(tmp_path) as world:
        yield world
    for command in world.processes:
        assert "Traceback" not in command.output, command.output


@pytest.fixture(params=["telegram", "discord"])
async def either(request, world):
    """The same world, once on each platform."""
    if request.param == "telegram":
        yield world
        assert not world.tg.refused
        return
    async with DiscordSimulator(rate_limits=False) as dc:
        world.on_discord(dc)
        yield world
        for command in world.processes:
            await command.stop()
    assert not dc.refused
