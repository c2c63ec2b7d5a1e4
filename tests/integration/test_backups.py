"""`pith backup` and `pith restore`, called in this process on databases of its own."""

import json
import random
import stat
import threading
import uuid
import zipfile
from pathlib import Path

import psycopg
import pytest

from gateway.domain.problem import Problem
from gateway.store.schema import every_table
from pith.backup import archive
from pith.cli.backup import backup, restore
from pith.services import only_one_up
from tests.conftest import url_of

FULL = sorted((Path(__file__).parents[1] / "migration" / "fixtures").glob("*.zip"))[-1]
"""A backup with rows in every table."""


class Place:
    """A home and its database."""

    def __init__(self, home, url, monkeypatch):
        self.home, self.url, self._monkeypatch = home, url, monkeypatch
        home.mkdir()

    def pith(self, command, *arguments, **options):
        self._monkeypatch.setenv("PITH_HOME", str(self.home))
        self._monkeypatch.setenv("DATABASE_URL", self.url)
        command(*arguments, **options)

    def write(self, files):
        for name, text in files.items():
            (self.home / name).parent.mkdir(parents=True, exist_ok=True)
            (self.home / name).write_text(text)

    def sql(self, text):
        with psycopg.connect(self.url, autocommit=True) as connection:
            cursor = connection.execute(text)
            return cursor.fetchall() if cursor.description else None

    @property
    def files(self):
        found = {path.relative_to(self.home).as_posix(): path for path in self.home.rglob("*") if path.is_file()}
        return {name: path.read_text() for name, path in found.items() if not name.startswith(("services", "backups"))}

    @property
    def rows(self):
        with psycopg.connect(self.url, options="-c DateStyle=ISO -c TimeZone=UTC") as connection:
            return {name: sorted(map(repr, connection.execute(f"TABLE {name}"))) for name in every_table().tables}


@pytest.fixture
def place(tmp_path, servers, superuser, monkeypatch):
    names = []

    def make():
        names.append(name := f"place_{uuid.uuid4().hex}")
        superuser.execute(f"CREATE DATABASE {name}")
        return Place(tmp_path / name, url_of(servers, name), monkeypatch)

    yield make
    for name in names:
        superuser.execute(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture
def old(place):
    old = place()
    old.pith(restore, FULL)
    old.write(
        {
            "config.yaml": "timezone: Europe/Madrid  # home\n",
            "AGENTS.md": "Be kind.\n",
            "skills/día de té/SKILL.md": "Make tea.\n",
            "skills/día de té/brew.sh": "echo tea\n",
            "skills/.disabled/coffee": "",
        }
    )
    return old


@pytest.fixture
def file(tmp_path):
    return tmp_path / "pith.zip"


def altered(source, target, change):
    """A well-formed copy of a backup, after `change(manifest, members)`."""
    with zipfile.ZipFile(source) as original, zipfile.ZipFile(target, "w") as copy:
        members = {name: original.read(name) for name in original.namelist()}
        manifest = json.loads(members[archive.MANIFEST])
        change(manifest, members)
        for name, content in (members | {archive.MANIFEST: json.dumps(manifest)}).items():
            copy.writestr(name, content)
    return target


def test_a_round_trip_keeps_every_row_and_file_whatever_the_servers_defaults(old, place, file):
    (old.home / "skills/día de té/brew.sh").chmod(0o755)
    old.sql(f"ALTER DATABASE {old.home.name} SET DateStyle = 'SQL, DMY'")
    old.sql("INSERT INTO chats VALUES (DEFAULT, 'telegram', 'gone', false, '')")
    [(used,)] = old.sql("DELETE FROM chats WHERE external_id = 'gone' RETURNING id")
    old.pith(backup, str(file))
    new = place()
    new.pith(restore, file)

    assert (new.rows, new.files) == (old.rows, old.files)
    assert new.sql("INSERT INTO chats VALUES (DEFAULT, 'telegram', 'next', false, '') RETURNING id") == [(used + 1,)]
    assert stat.S_IMODE((new.home / "skills/día de té/brew.sh").stat().st_mode) == 0o700
    assert not [path for path in (file, *new.home.rglob("*")) if path.stat().st_mode & 0o077]


def test_a_backup_sees_one_moment_while_others_write(old, place, file):
    stop = threading.Event()

    def keep_adding():
        with psycopg.connect(old.url, autocommit=True) as connection:
            while not stop.wait(0.001):
                connection.execute(
                    "WITH chat AS (INSERT INTO chats VALUES (DEFAULT, 'x', gen_random_uuid(), false, '') RETURNING id)"
                    "INSERT INTO told_chats SELECT id FROM chat"
                )

    writer = threading.Thread(target=keep_adding)
    writer.start()
    try:
        while not old.sql("SELECT 1 FROM chats WHERE platform = 'x'"):
            assert writer.is_alive()
        old.pith(backup, str(file))
    finally:
        stop.set()
        writer.join()
    new = place()
    new.pith(restore, file)
    [(chats, told)] = new.sql(
        "SELECT count(*), count(chat_id) FROM chats LEFT JOIN told_chats ON chat_id = id WHERE platform = 'x'"
    )
    assert chats == told > 0


def test_secrets_travel_only_when_asked_for_and_never_replace_those_that_are_set(old, place, file):
    old.write({".env": "OPENAI_API_KEY=old\nTELEGRAM_BOT_TOKEN=token\nDATABASE_URL=postgresql://elsewhere\n"})
    (old.home / "skills/keys").symlink_to(old.home / ".env")
    (old.home / "skills/up").symlink_to(old.home)
    old.pith(backup, str(file))
    with zipfile.ZipFile(file) as contents:
        assert not [name for name in contents.namelist() if b"OPENAI_API_KEY" in contents.read(name)]

    old.pith(backup, str(file), secrets=True)
    new = place()
    new.write({".env": "OPENAI_API_KEY=rotated"})
    new.pith(restore, file)
    assert new.files[".env"] == "OPENAI_API_KEY=rotated\nTELEGRAM_BOT_TOKEN=token\n"


def test_a_linked_skill_comes_along_but_not_what_a_link_inside_it_leads_out_to(place, file, tmp_path):
    old, new, skill = place(), place(), tmp_path / "tea"
    skill.mkdir()
    (skill / "SKILL.md").write_text("Make tea.")
    (tmp_path / "diary").write_text("Dear diary")
    for name, target in {"README.md": "SKILL.md", "notes": "../diary", "around": "..", "loop": "loop"}.items():
        (skill / name).symlink_to(target)
    (old.home / "skills").mkdir()
    (old.home / "skills/tea").symlink_to(skill)
    old.pith(backup, str(file))
    new.pith(restore, file)
    assert new.files == {"skills/tea/SKILL.md": "Make tea.", "skills/tea/README.md": "Make tea."}


def test_data_is_overwritten_only_by_force_and_can_be_had_back(old, file):
    old.pith(backup, str(file))
    then = old.rows, old.files
    old.sql("DELETE FROM pins; CREATE TABLE neighbours AS SELECT 1 AS one")
    old.write({"AGENTS.md": "Be brief.\n", "skills/new/SKILL.md": "New.\n"})
    now = old.rows, old.files

    with pytest.raises(Problem, match=r"overwrite AGENTS\.md and the database: add --force"):
        old.pith(restore, file)
    assert (old.rows, old.files) == now

    old.pith(restore, file, force=True)
    assert (old.rows, old.files) == then
    [replaced] = (old.home / "backups").iterdir()
    old.pith(restore, replaced, force=True)
    assert (old.rows, old.files) == now
    assert old.sql("TABLE neighbours") == [(1,)]


def test_a_restore_that_fails_at_the_last_table_or_at_the_commit_changes_nothing(old, file, tmp_path, monkeypatch):
    old.pith(backup, str(file))
    old.sql("DELETE FROM pins")
    old.write({"AGENTS.md": "Be brief.\n"})
    before = old.rows, old.files

    broken = altered(file, tmp_path / "broken.zip", lambda _, members: members.update({"database/postings": b"x\n"}))
    with pytest.raises(Problem, match="damaged"):
        old.pith(restore, broken, force=True)
    assert (old.rows, old.files) == before

    commit = psycopg.AsyncConnection.commit

    async def lost_once_the_files_are_in(connection):
        if old.files["AGENTS.md"] == "Be kind.\n":
            await connection.close()
        await commit(connection)

    monkeypatch.setattr(psycopg.AsyncConnection, "commit", lost_once_the_files_are_in)
    with pytest.raises(Problem, match="Postgres cannot be reached"):
        old.pith(restore, file, force=True)
    assert (old.rows, old.files) == before


def test_nothing_is_restored_under_a_running_pith(place):
    new = place()
    with only_one_up(new.home), pytest.raises(Problem, match="already running"):
        new.pith(restore, FULL)
    with psycopg.connect(new.url, application_name="pith"), pytest.raises(Problem, match="stop every gateway"):
        new.pith(restore, FULL, force=True)


def refusal(path):
    with pytest.raises(Problem) as problem, archive.reading(path):
        pass
    return str(problem.value)


@pytest.mark.parametrize(
    "name", ["../outside", "/outside", "skills/../../outside", "skills//x", "skills", "services/postgres/PG_VERSION"]
)
def test_a_path_outside_the_operators_files_is_refused(name, file):
    def add(manifest, members):
        manifest["files"][name], members[f"home/{name}"] = "plain", b""

    assert "unsafe path" in refusal(altered(FULL, file, add))


def test_a_file_that_is_missing_foreign_or_newer_is_refused(file, tmp_path):
    assert "No such file" in refusal(file)
    assert "is not a file" in refusal(tmp_path)
    file.write_text("Dear diary")
    assert "not a Pith backup" in refusal(file)
    zipfile.ZipFile(file, "w").close()
    assert "not a Pith backup" in refusal(file)
    assert "newer Pith" in refusal(altered(FULL, file, lambda manifest, _: manifest.update(revision="9999")))
    assert "newer Pith" in refusal(altered(FULL, file, lambda manifest, _: manifest.update(format=2, tables=None)))
    assert "damaged" in refusal(altered(FULL, file, lambda _, members: members.pop("database/pins")))


def test_a_changed_or_cut_file_is_refused_or_else_reads_the_same(file):
    def contents(path):
        with archive.reading(path) as (backup, manifest):
            return manifest, [backup.read(archive.rows_of(table)) for table in manifest.tables]

    whole, expected, dice, refused = FULL.read_bytes(), contents(FULL), random.Random(1), 0
    for _ in range(400):
        at = dice.randrange(len(whole))
        file.write_bytes(whole[:at] + dice.choice([b"", *[dice.randbytes(1) + whole[at + 1 :]] * 5]))
        try:
            assert contents(file) == expected
        except Problem:
            refused += 1
    assert refused > 300


def test_a_backup_replaces_an_earlier_one_but_no_other_file(place, file, tmp_path):
    new = place()
    new.pith(backup, str(file))
    new.pith(backup, str(file))
    file.write_text("Dear diary")
    with pytest.raises(Problem, match="is not a Pith backup: choose another name"):
        new.pith(backup, str(file))
    with pytest.raises(Problem, match="could not be written: No such file"):
        new.pith(backup, str(tmp_path / "nowhere" / "pith.zip"))
    assert sorted(tmp_path.iterdir()) == [file, new.home]
