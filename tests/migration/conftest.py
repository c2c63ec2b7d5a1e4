import shutil
import uuid

import pytest

from gateway.store import migrate
from tests.conftest import url_of
from tests.simulators.world import world_in

NEXT_MIGRATION = """
from alembic import op

revision, down_revision = "9001", "{head}"


def upgrade():
    op.execute("ALTER TABLE chats ADD COLUMN colour text NOT NULL DEFAULT 'green'")
    op.execute("SELECT pg_sleep(0.3)")
    print("migrating to 9001")
    {more}
"""


@pytest.fixture
def empty_url(servers, superuser):
    name = f"empty_{uuid.uuid4().hex}"
    superuser.execute(f"CREATE DATABASE {name}")
    yield url_of(servers, name)
    superuser.execute(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture
async def world(tmp_path, empty_url, redis_url):
    async with world_in(tmp_path) as world:
        world.environment |= {"DATABASE_URL": empty_url, "REDIS_URL": redis_url}
        yield world


@pytest.fixture
def next_release(tmp_path):
    """Gives the environment in which `pith` has one more migration."""

    def release(more=""):
        scripts = shutil.copytree(str(migrate.SCRIPTS), tmp_path / "next" / "migrations", dirs_exist_ok=True)
        script = NEXT_MIGRATION.format(head=migrate.revisions()[-1], more=more)
        (scripts / "versions" / "9001_colours.py").write_text(script)
        return {"PYTHONPATH": str(scripts.parent), "PYTHONSAFEPATH": "1", "PYTHONDONTWRITEBYTECODE": "1"}

    return release
