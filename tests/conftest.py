"""A real Postgres and Redis for the tests that ask for them, and an environment free of real secrets."""

import asyncio
import os
import re
import tempfile
import uuid
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "pith", derandomize=True, deadline=None, database=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("pith")

REAL_WORLD = re.compile(r".*_(API_KEY|BOT_TOKEN)|(OPENAI|ANTHROPIC)_.*|DATABASE_URL|REDIS_URL|PITH_HOME")
for name in list(filter(REAL_WORLD.fullmatch, os.environ)):
    del os.environ[name]


@pytest.fixture(scope="session")
def servers():
    """Each pytest-xdist worker has a session, and so a pair of servers, of its own."""
    from pith.services import private_services

    with (
        tempfile.TemporaryDirectory(prefix="pith-tests-") as home,
        private_services(Path(home), None, None, durable=False) as urls,
    ):
        yield urls


@pytest.fixture(scope="session")
def superuser(servers):
    import psycopg

    with psycopg.connect(servers.database, autocommit=True) as connection:
        yield connection


def url_of(servers, database):
    return servers.database.replace("/postgres?", f"/{database}?")


@pytest.fixture(scope="session")
def migrated_template(servers, superuser):
    from gateway.store.migrate import migrate

    superuser.execute("CREATE DATABASE migrated")
    with ThreadPoolExecutor() as thread:  # The test that asks first may have an event loop already.
        thread.submit(asyncio.run, migrate(url_of(servers, "migrated"))).result()
    return "migrated"


@pytest.fixture
def database_url(servers, superuser, migrated_template):
    name = f"test_{uuid.uuid4().hex}"
    superuser.execute(f"CREATE DATABASE {name} TEMPLATE {migrated_template}")
    yield url_of(servers, name)
    superuser.execute(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture
def redis_url(servers):
    import redis

    with redis.Redis.from_url(servers.redis) as client:
        for other in client.client_list():  # The last test's worker may wait a second longer, and take this one's jobs.
            client.client_unblock(other["id"])
        client.flushall()
    return servers.redis


@pytest.fixture
async def db(database_url):
    from gateway.store.database import Database

    async with Database.open(database_url) as db:
        yield db


@pytest.fixture
async def signals(redis_url):
    from gateway.signals import Signals

    async with Signals.open(redis_url) as signals:
        yield signals
