from functools import partial

import pytest

from tests.toolkit import worker


@pytest.fixture
def open_worker(tmp_path, db, signals):
    return partial(worker, tmp_path, db, signals)


@pytest.fixture
async def tools(open_worker):
    async with open_worker() as tools:
        yield tools


@pytest.fixture
async def ada(tools):
    """An admin, in private."""
    return await tools.seat()
