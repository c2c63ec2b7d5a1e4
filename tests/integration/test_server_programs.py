"""Finding and installing Postgres and Redis on a machine where neither can be seen.

The real installer reads a conda channel in a folder, whose programs only state their version.
"""

import hashlib
import io
import json
import subprocess
import tarfile
from concurrent.futures import ThreadPoolExecutor

import pytest

from gateway.domain.problem import Problem
from pith.services import conda, programs

PACKAGES = [
    ("postgresql", "16.4", ["postgres", "initdb"]),
    ("postgresql", "18.1", ["postgres", "initdb"]),
    ("redis-server", "8.2.0", ["redis-server"]),
]


def script(version):
    return f"#!/bin/sh\necho 'Server v={version}'\n"


def version_of(program):
    return subprocess.check_output([program], text=True).partition("=")[2].strip()


def publish(folder, name, version, commands):
    index = {"name": name, "version": version, "build": "0", "build_number": 0, "depends": [], "timestamp": 10**12}
    paths = [{"_path": f"bin/{command}", "path_type": "hardlink"} for command in commands]
    contents = {f"bin/{command}": script(version) for command in commands} | {
        "info/index.json": json.dumps(index),
        "info/paths.json": json.dumps({"paths_version": 1, "paths": paths}),
    }
    path = folder / f"{name}-{version}-0.tar.bz2"
    with tarfile.open(path, "w:bz2") as archive:
        for member, text in contents.items():
            info = tarfile.TarInfo(member)
            info.size, info.mode = len(text), 0o755
            archive.addfile(info, io.BytesIO(text.encode()))
    return path.name, index | {"subdir": "noarch", "sha256": hashlib.sha256(path.read_bytes()).hexdigest()}


@pytest.fixture(autouse=True)
def bare_machine(tmp_path, monkeypatch):
    noarch = tmp_path / "channel/noarch"
    noarch.mkdir(parents=True)
    packages = dict(publish(noarch, *package) for package in PACKAGES)
    (noarch / "repodata.json").write_text(json.dumps({"info": {"subdir": "noarch"}, "packages": packages}))
    (tmp_path / "bin").mkdir()
    monkeypatch.setenv("PITH_CONDA_CHANNEL", noarch.parent.as_uri())
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    monkeypatch.setattr(programs, "SYSTEM_FOLDERS", ())
    monkeypatch.setattr(conda, "shelves", lambda: [tmp_path / "programs"])


def on_path(tmp_path, name, version):
    program = tmp_path / "bin" / name
    program.write_text(script(version))
    program.chmod(0o755)
    return program


def test_missing_programs_are_installed_once_and_then_need_no_network(tmp_path, monkeypatch, capsys):
    with ThreadPoolExecutor() as pool:
        found = list(pool.map(lambda obtain: obtain(), [programs.postgres, programs.redis] * 2))
    assert [version_of(program) for program in found] == ["18.1", "8.2.0"] * 2
    said = capsys.readouterr().err
    assert (said.count("Installing Postgres"), said.count("Installing Redis")) == (1, 1)

    monkeypatch.setenv("PITH_CONDA_CHANNEL", (tmp_path / "gone").as_uri())
    assert [programs.postgres(), programs.postgres(18), programs.redis()] == [found[0], found[0], found[1]]


def test_old_data_gets_the_postgres_that_wrote_it(tmp_path):
    on_path(tmp_path, "initdb", "17.2")
    system = on_path(tmp_path, "postgres", "17.2")
    assert programs.postgres() == system
    assert version_of(programs.postgres(16)) == "16.4"


def test_a_redis_too_old_for_the_client_is_passed_over(tmp_path):
    on_path(tmp_path, "redis-server", "7.0.15")
    valkey = on_path(tmp_path, "valkey-server", "7.2.5")
    assert programs.redis() == valkey


def test_an_install_that_was_cut_short_is_done_again(tmp_path):
    (tmp_path / "programs/redis/bin").mkdir(parents=True)
    on_path(tmp_path, "redis-server", "8.0.0").rename(tmp_path / "programs/redis/bin/redis-server")
    assert version_of(programs.redis()) == "8.2.0"


def test_with_no_way_to_install_pith_says_what_else_to_do(tmp_path, monkeypatch):
    monkeypatch.setenv("PITH_CONDA_CHANNEL", (tmp_path / "gone").as_uri())
    with pytest.raises(Problem, match=r"^Redis could not be installed from conda-forge \(.+\): .*REDIS_URL\.$"):
        programs.redis()
