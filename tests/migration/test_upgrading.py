"""What start-up does with a database of an older schema."""

import asyncio
import json
import zipfile

import psycopg

from gateway.store.migrate import migrate, revisions


def query(world, text):
    with psycopg.connect(world.environment["DATABASE_URL"]) as connection:
        return connection.execute(text).fetchall()


async def in_use(world):
    await migrate(world.environment["DATABASE_URL"])
    query(
        world,
        "INSERT INTO chats (platform, external_id, shared, title) VALUES ('telegram', '7', false, 'Bee keepers')"
        " RETURNING id",
    )


async def test_processes_that_start_together_on_a_new_database_make_it_once_and_back_up_nothing(world):
    outcomes = await asyncio.gather(*(world.run("access", "list") for _ in range(3)))
    assert [code for code, _ in outcomes] == [0, 0, 0], outcomes
    assert query(world, "TABLE alembic_version") == [(revisions()[-1],)]
    assert not (world.home / "backups").exists()


async def test_processes_that_start_together_after_an_upgrade_back_up_once_and_then_migrate_once(world, next_release):
    await in_use(world)
    release = next_release()
    outcomes = await asyncio.gather(*(world.run("access", "list", **release) for _ in range(3)))
    assert [code for code, _ in outcomes] == [0, 0, 0], outcomes
    said = "".join(output for _, output in outcomes)
    [backup] = (world.home / "backups").iterdir()
    assert said.count(str(backup)) == said.count("migrating to 9001") == 1
    assert query(world, "SELECT title, colour FROM chats") == [("Bee keepers", "green")]
    with zipfile.ZipFile(backup) as contents:
        assert json.loads(contents.read("pith-backup.json"))["revision"] == revisions()[-1]
        assert b"\tBee keepers\t" in contents.read("database/chats")
        assert b"green" not in contents.read("database/chats")

    code, output = await world.run("access", "list")
    assert code == 1
    assert "written by a newer Pith" in output

    query(world, "DELETE FROM chats RETURNING id")
    code, output = await world.run("restore", str(backup), "--force", **release)
    assert code == 0, output
    assert query(world, "SELECT title, colour FROM chats") == [("Bee keepers", "green")]
    assert query(world, "TABLE alembic_version") == [("9001",)]


async def test_nothing_is_migrated_if_the_backup_cannot_be_written(world, next_release):
    await in_use(world)
    world.home.mkdir()
    (world.home / "backups").write_text("in the way")
    code, output = await world.run("access", "list", **next_release())
    assert code == 1
    assert "could not be written" in output
    assert query(world, "TABLE alembic_version") == [(revisions()[-1],)]


async def test_a_migration_that_fails_leaves_the_database_as_it_was(world, next_release):
    await in_use(world)
    before = query(world, "TABLE chats")
    code, output = await world.run("access", "list", **next_release("op.execute('SELECT 1 / 0')"))
    assert code == 1
    assert output.endswith("and is as it was: division by zero.\n")
    assert query(world, "TABLE chats") == before
    assert query(world, "TABLE alembic_version") == [(revisions()[-1],)]
