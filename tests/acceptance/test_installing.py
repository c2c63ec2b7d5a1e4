"""What is shipped, and what a home looks like after use, a backup and a move to another."""

import zipfile
from pathlib import Path

import psycopg
import pytest
from hatchling.builders.wheel import WheelBuilder

from pith.services import private_services

ROOT = Path(__file__).parents[2]
PACKAGES = ("pith", "workers", "gateway", "migrations")


def test_the_wheel_holds_every_file_of_the_packages_and_nothing_else(tmp_path):
    [wheel] = WheelBuilder(str(ROOT)).build(directory=str(tmp_path), versions=["standard"])
    with zipfile.ZipFile(wheel) as contents:
        shipped = {name for name in contents.namelist() if ".dist-info/" not in name}
    files = (path for package in PACKAGES for path in (ROOT / package).rglob("[!.]*") if path.is_file())
    assert shipped == {path.relative_to(ROOT).as_posix() for path in files if "__pycache__" not in path.parts}
    assert {"workers/context/prompts/system.txt", "workers/recall/lexicon.toml", "migrations/env.py"} <= shipped


async def test_a_running_pith_is_backed_up_and_carries_on_in_another_home(world, tmp_path):
    file, first = tmp_path / "pith.zip", world.home
    pith = await world.start("up")
    await world.ask("my locker is number 4417")
    assert (await world.run("backup", str(file)))[0] == 0
    code, output = await world.run("backup", f"{tmp_path}/no such folder/")
    assert (code, "could not be written" in output) == (1, True)
    code, output = await world.run("restore", str(file), "--force")
    assert code == 1
    assert "already running" in output
    await world.ask("this is said after the backup")
    await pith.stop()

    world.home = tmp_path / "another home"
    code, output = await world.run("restore", str(file))
    assert code == 0, output
    await world.start("up")
    await world.ask("which was it?")
    assert "4417" in world.asked[-1].text
    assert "after the backup" not in world.asked[-1].text

    written_by_pith = [path for home in (first, world.home) for path in (home / "services").rglob("*")]
    assert not [path for path in (file, *written_by_pith) if path.exists() and path.stat().st_mode & 0o077]


def test_the_private_postgres_logs_nothing_of_a_statement_that_fails(tmp_path):
    with (
        private_services(tmp_path, None, "unused", durable=False) as urls,
        psycopg.connect(urls.database, autocommit=True) as connection,
    ):
        connection.execute("CREATE TABLE words (word text PRIMARY KEY)")
        for statement in ("SELECT 'xyzzy'::int", "SELECT xyzzy", "INSERT INTO words VALUES ('xyzzy'), ('xyzzy')"):
            with pytest.raises(psycopg.Error, match="xyzzy"):
                connection.execute(statement)
    log = (tmp_path / "services" / "postgres.log").read_text()
    assert "ready to accept connections" in log
    assert "xyzzy" not in log
