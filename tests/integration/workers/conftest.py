import pytest
import structlog

from tests.simulators.world import world_in


@pytest.fixture
async def world(tmp_path, database_url, redis_url):
    """No job may crash: the retry that follows would hide it."""
    with structlog.testing.capture_logs([structlog.processors.format_exc_info]) as logs:
        async with world_in(tmp_path) as world:
            world.environment |= {"DATABASE_URL": database_url, "REDIS_URL": redis_url}
            world.logs = logs
            yield world
    for entry in logs:
        assert "exception" not in entry, entry["exception"]
