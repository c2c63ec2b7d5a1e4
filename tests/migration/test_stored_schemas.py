"""Every schema that Pith has had is loaded as it was, migrated, and used."""

import itertools
import json
import zipfile

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from gateway.store.database import Database
from gateway.store.migrate import revisions
from gateway.store.schema import every_table
from pith.backup import archive
from pith.backup.restoring import Restoration
from tests.migration.record import FIXTURES, MOVED, ORDER, as_sent
from tests.simulators.memory_platform import until
from tests.simulators.model import Say, in_order
from tests.simulators.world import MEMBER, SUMMARY
from workers.models.errand import Errand

every_fixture = pytest.mark.parametrize("fixture", sorted(FIXTURES.glob("*.zip")), ids=lambda path: path.stem)


async def load(fixture, url, home):
    async with Database.open(url) as db:
        with archive.reading(fixture) as (backup, manifest):
            await Restoration(fixture, backup, manifest, home).carry_out(db, force=False)
    return manifest


def test_the_newest_schema_has_a_fixture():
    assert (FIXTURES / f"{revisions()[-1]}.zip").exists(), "Run: python -m tests.migration.record"


async def test_the_migrations_give_exactly_the_tables_that_the_code_declares(db):
    def differences(connection):
        context = MigrationContext.configure(connection, opts={"compare_server_default": True})
        return compare_metadata(context, every_table())

    async with db.connect() as connection:
        assert await connection.run_sync(differences) == []


@every_fixture
async def test_every_row_survives_and_every_stored_value_parses(fixture, empty_url, tmp_path):
    manifest = await load(fixture, empty_url, tmp_path)
    tables = every_table().tables
    assert {table.name for table in manifest.tables} <= tables.keys()
    async with Database.open(empty_url) as db, db.connect() as connection:
        with zipfile.ZipFile(fixture) as backup:
            for table in (table for table in manifest.tables if table.name in tables):
                parsed = (await connection.execute(tables[table.name].select())).all()
                assert len(parsed) == backup.read(archive.rows_of(table)).count(b"\n") > 0, table.name


@every_fixture
async def test_the_chats_carry_on_where_they_were(fixture, world, tmp_path):
    await load(fixture, world.environment["DATABASE_URL"], tmp_path)
    before = json.loads(fixture.with_suffix(".json").read_text("utf-8"))
    workshop = world.tg.group(MOVED)
    world.tg.updates.ids = itertools.count(10_000)  # Telegram does not use an id again.
    async with world.running():
        await until(lambda: any("And then the tools." in request.text for request in world.asked))
        assert (await world.reply(workshop)).startswith("OK.")  # As the fixture ages, it adds that it is late.

        # Outside a turn, which would first bring the system prompt and the tools up to date with this release.
        session = await world.session()
        stored = await world.runtime.histories.load(world.ground.db, session)
        model = await world.runtime.models.chat(session.chat.preferences)
        await model.complete(stored.prompt(), Errand(session, "reply"))
        now = as_sent(world.asked[-1])
        assert now | {"messages": now["messages"][:-1]} == before, "Only the last reply may be new."

        assert await world.ask("One more thing.") == "OK."
        assert "Three hives, 三个蜂箱 🐝." in world.asked[-1].text

        searches = [("recall", {"query": "desk lamp order"})]
        world.answer = in_order(Say(calls=searches), Say("Found it."))
        assert await world.ask("Please look it up.", world.group, user=MEMBER) == "Found it."
        assert ORDER in world.asked[-1].messages[-1].text
        assert SUMMARY in world.asked[-1].text

        world.answer = in_order(Say(calls=[("search_docs", {"query": "light the smoker"})]), Say("Found it."))
        await world.ask("Please look this up too.")
        assert "pine needles" in world.asked[-1].messages[-1].text
    assert not world.sim.refused
