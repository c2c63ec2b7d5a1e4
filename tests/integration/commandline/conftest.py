import pytest

from gateway.ground import open_ground
from gateway.settings.files import load
from tests.integration.workers.conftest import world

__all__ = ["world"]


@pytest.fixture
def operator(world):
    """Opens what a command stands on, with the world's settings as they are by then and no Pith running."""

    def opened():
        world.write()
        return open_ground(load(world.home), world.environment["DATABASE_URL"], world.environment["REDIS_URL"])

    return opened
