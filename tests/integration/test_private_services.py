"""The private Postgres and Redis: odd homes, sharing, and crashes."""

import os
import pwd
import shutil
import signal
import stat
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

import psycopg
import pytest
import redis

from gateway.domain.problem import Problem
from pith.services import account, locks, only_one_up, private_services, programs, sharing

ANOTHER_PITH = """
import pathlib, sys, redis, psycopg
from pith.services import only_one_up, private_services

home = pathlib.Path(sys.argv[1])
with only_one_up(home), private_services(home, None, None, durable=False) as urls:
    try:
        print(urls.database, urls.redis, flush=True)
        sys.stdin.read()
    except KeyboardInterrupt:
        print(psycopg.connect(urls.database).execute("SELECT 'drained'").fetchone()[0])
        print(redis.Redis.from_url(urls.redis).echo("drained").decode())
"""

as_root = pytest.mark.skipif(account._lent_account() is None, reason="only root can act as another user")


def services(home):
    return private_services(home, None, None, durable=False)


def ask(url, query):
    with psycopg.connect(url) as connection:
        return connection.execute(query).fetchone()[0]


def remember(url):
    with psycopg.connect(url) as connection:
        connection.execute("CREATE TABLE kept AS SELECT 'señor 你好' AS words")


def remembers(url):
    return ask(url, "SELECT words FROM kept") == "señor 你好"


def redis_pid(url):
    with redis.Redis.from_url(url) as client:
        return client.info()["process_id"]


def postgres_pid(home):
    return int((home / "services/postgres/postmaster.pid").read_text().split()[0])


def running(home):
    return [path.stem for path in sorted(home.glob("services/*.alive")) if locks.is_held(path)]


def eventually(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.fixture
def home():
    with tempfile.TemporaryDirectory(prefix="pith-", dir="/tmp") as folder:
        yield Path(folder)


@pytest.fixture
def another_pith(home):
    started = []

    def start(*wrapper):
        command = [*wrapper, sys.executable, "-c", ANOTHER_PITH, home]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        started.append(process := subprocess.Popen(command, text=True, start_new_session=True, **pipes))
        process.database, process.redis = process.stdout.readline().split()
        return process

    yield start
    for process in started:
        process.stdin.close()
        process.stdout.close()
        process.wait()


def test_data_outlives_a_restart_and_nothing_is_left_running(home):
    with services(home) as urls:
        remember(urls.database)
        assert running(home) == ["postgres", "redis"]
    assert running(home) == []

    with private_services(home, None, None) as urls:
        assert remembers(urls.database)
        for setting in ("fsync", "synchronous_commit", "full_page_writes"):
            assert ask(urls.database, f"SHOW {setting}") == "on"
        assert ask(urls.database, "SHOW listen_addresses") == ""
        with redis.Redis.from_url(urls.redis) as client:
            assert client.config_get("port") == {"port": "0"}


def test_only_the_server_with_no_url_is_started(home):
    with private_services(home, "postgresql://mine", "redis://mine") as urls:
        assert (urls.database, urls.redis, list(home.iterdir())) == ("postgresql://mine", "redis://mine", [])
    with private_services(home, "postgresql://mine", None) as urls:
        assert (urls.database, running(home)) == ("postgresql://mine", ["redis"])


def test_any_folder_will_do_as_a_home_in_any_locale(home, monkeypatch):
    monkeypatch.chdir(home)
    monkeypatch.setenv("LC_ALL", "xx_XX.ISO-8859-1")
    odd = Path('-it\'s "a" hömé, $HOME %20 #1\n`x`', *["長" * 80] * 6)
    with services(odd) as urls:
        remember(urls.database)
        assert ask(urls.database, "SHOW server_encoding") == "UTF8"
    with services(odd) as urls:
        assert remembers(urls.database)
        assert redis_pid(urls.redis)
    assert running(odd) == []


def test_a_home_that_cannot_be_made_is_explained(home):
    (home / "file").touch()
    with pytest.raises(Problem, match="cannot keep its data in"), services(home / "file/inside"):
        pass


def test_the_servers_stay_until_the_last_command_leaves(home, another_pith):
    first = another_pith()
    pids = postgres_pid(home), redis_pid(first.redis)
    with services(home) as urls:
        first.stdin.close()
        assert first.wait() == 0
        assert (postgres_pid(home), redis_pid(urls.redis)) == pids
        assert ask(urls.database, "SELECT 1") == 1
    assert running(home) == []


def test_a_second_up_is_refused_until_the_first_is_gone(home, another_pith):
    first = another_pith()
    with pytest.raises(Problem, match="already running"), only_one_up(home):
        pass
    first.kill()
    first.wait()

    orphans = postgres_pid(home), redis_pid(first.redis)
    with only_one_up(home), services(home) as urls:
        assert (postgres_pid(home), redis_pid(urls.redis)) == orphans
    assert running(home) == []


def test_ctrl_c_leaves_the_servers_up_while_pith_drains(home, another_pith):
    pith = another_pith()
    os.killpg(pith.pid, signal.SIGINT)
    assert pith.stdout.read().split() == ["drained", "drained"]
    assert running(home) == []


def test_after_everything_is_killed_a_recycled_pid_and_a_busy_backend_do_not_stop_a_start(home, another_pith):
    pith = another_pith()
    remember(pith.database)
    with closing(psycopg.connect(pith.database)) as busy:
        busy.pgconn.send_query(b"DO $$ BEGIN WHILE clock_timestamp() < now() + '1 s' LOOP END LOOP; END $$")
        for pid in (pith.pid, postgres_pid(home), redis_pid(pith.redis)):
            os.kill(pid, signal.SIGKILL)

        data = home / "services/postgres"
        with subprocess.Popen(["cat"], stdin=subprocess.PIPE, user=data.stat().st_uid) as bystander:
            for path in (data / "postmaster.pid", data / ".s.PGSQL.5432.lock"):
                path.write_text(f"{bystander.pid}\n" + path.read_text().partition("\n")[2])
            with services(home) as urls:
                assert remembers(urls.database)
            assert bystander.poll() is None


def test_a_server_that_dies_is_started_again(home, monkeypatch):
    monkeypatch.setattr(sharing, "WATCH_SECONDS", 0.02)

    def answers():
        try:
            return remembers(urls.database) and postgres_pid(home) != pids[0] and redis_pid(urls.redis) != pids[1]
        except (psycopg.OperationalError, redis.ConnectionError, FileNotFoundError):
            return False

    with services(home) as urls:
        remember(urls.database)
        pids = postgres_pid(home), redis_pid(urls.redis)
        for pid in pids:
            os.kill(pid, signal.SIGKILL)
        eventually(answers)
    assert running(home) == []


def test_a_database_that_was_half_created_is_begun_again(home):
    (home / "services/postgres.new/base").mkdir(parents=True)
    (home / "services/postgres.new/PG_VERSION").write_text("15\n")
    with services(home) as urls:
        assert ask(urls.database, "SELECT 1") == 1


def test_when_postgres_cannot_start_it_says_why_and_redis_is_not_left_behind(home):
    with services(home):
        pass
    (home / "services/postgres/global/pg_control").write_bytes(b"\0" * 8192)
    with (
        pytest.raises(Problem, match=r"Postgres did not start: .*(incompatible|checksum).*postgres\.log"),
        services(home),
    ):
        pass
    assert running(home) == []


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_the_servers_are_given_no_secret(home, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "hunter2")
    with services(home) as urls:
        assert ask(urls.database, "SELECT position('hunter2' IN pg_read_binary_file('/proc/self/environ'))") == 0


def test_everything_is_private_whatever_the_umask(home):
    before = os.umask(0)
    try:
        with services(home / "new"):
            modes = {path: stat.S_IMODE(path.stat().st_mode) for path in home.rglob("*")}
    finally:
        os.umask(before)
    assert len(modes) > 100
    assert [path for path, mode in modes.items() if mode & 0o077] == []


@as_root
def test_no_other_user_can_connect_not_even_the_account_that_postgres_runs_as(home):
    home.chmod(0o755)
    with services(home):
        data = home / "services/postgres"
        for socket in (data / ".s.PGSQL.5432", home / "services/redis.sock"):
            assert subprocess.run(["test", "-S", socket]).returncode == 0
            assert subprocess.run(["test", "-S", socket], user=data.stat().st_uid).returncode == 1


@as_root
def test_root_can_open_a_copy_that_it_made_but_leaves_another_users_home_alone(home):
    with services(home / "old") as urls:
        remember(urls.database)
    shutil.copytree(home / "old", home / "copy")
    with services(home / "copy") as urls:
        assert remembers(urls.database)

    os.chown(home / "old/services", pwd.getpwnam("nobody").pw_uid, -1)
    with pytest.raises(Problem, match="belongs to another user"), services(home / "old"):
        pass


def test_root_in_name_only_can_run_the_servers_too(another_pith):
    rootless = ["unshare", "--user", "--map-root-user"]
    if not shutil.which("unshare") or subprocess.run([*rootless, "unshare", "--user", "true"]).returncode:
        pytest.skip("this machine has no user namespaces")
    assert ask(another_pith(*rootless).database, "SELECT 1") == 1


def test_data_of_another_major_version_is_left_untouched_with_advice(home, monkeypatch):
    monkeypatch.setenv("PITH_CONDA_CHANNEL", (home / "no-such-channel").as_uri())
    monkeypatch.setattr("pith.services.conda.shelves", lambda: [home / "programs"])
    data = home / "services/postgres"
    data.mkdir(parents=True)
    (data / "PG_VERSION").write_text("11\n")
    monkeypatch.setattr(programs, "SYSTEM_FOLDERS", ())
    with (
        pytest.raises(Problem, match=r"Postgres 11 could not be installed.*apt install postgresql-11"),
        private_services(home, None, "redis://mine"),
    ):
        pass
    assert [path.name for path in data.iterdir()] == ["PG_VERSION"]
