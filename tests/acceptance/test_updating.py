"""`pith update`: what it runs for each kind of install, and when it refuses."""

import json
import shutil
import subprocess
import sys
from importlib.metadata import Distribution

import psycopg
import pytest

from gateway.domain.problem import Problem
from pith import updating
from pith.cli.update import update


def installed(folder, **origin):
    (info := folder / "pith_gateway.dist-info").mkdir()
    (info / "direct_url.json").write_text(json.dumps(origin))
    return Distribution.at(info)


def git(folder, *arguments):
    identity = ("-c", "user.name=test", "-c", "user.email=test@example.org", "-c", "commit.gpgsign=false")
    subprocess.run(["git", "-C", folder, *identity, *arguments], check=True, capture_output=True)


def release(folder, version):
    (folder / "run").write_text(f'#!/bin/sh\necho "{version} was asked to $*"\n')
    (folder / "run").chmod(0o755)
    git(folder, "add", "run")
    git(folder, "commit", "-m", version)


@pytest.mark.skipif(not shutil.which("git"), reason="Only a machine with git has a checkout to pull.")
def test_a_checkout_is_pulled_and_installed_but_local_changes_stop_it(tmp_path, monkeypatch, capfd):
    upstream, checkout = tmp_path / "upstream", tmp_path / "my pith"
    git(tmp_path, "init", upstream)
    release(upstream, "one")
    git(tmp_path, "clone", upstream, checkout)
    monkeypatch.setattr(sys, "prefix", str(checkout / ".venv"))
    commands, _ = updating.steps(installed(tmp_path, url=checkout.as_uri(), dir_info={"editable": True}), None)

    release(upstream, "two")
    updating.carry_out(commands)
    assert "two was asked to --version" in capfd.readouterr().out

    release(upstream, "three")
    (checkout / "run").write_text("my own change")
    with pytest.raises(Problem, match="stopped at `git"):
        updating.carry_out(commands)
    assert (checkout / "run").read_text() == "my own change"


def test_a_git_url_is_installed_again_at_the_branch_that_was_asked_for(tmp_path):
    branch = {"vcs": "git", "requested_revision": "stable", "commit_id": "0" * 40}
    (install, _), _ = updating.steps(installed(tmp_path, url="https://example.org/pith.git", vcs_info=branch), None)
    assert install[-1] == "git+https://example.org/pith.git@stable"


def test_a_wheel_needs_a_source_and_none_is_ever_looked_up_on_the_index(tmp_path, monkeypatch):
    wheel = installed(tmp_path, url="file:///old.whl", archive_info={})
    monkeypatch.chdir(tmp_path)
    (tmp_path / "pith").mkdir()
    for source, given_to_pip in {
        "pith": str(tmp_path / "pith"),
        "https://example.org/pith.git@stable": "git+https://example.org/pith.git@stable",
        "https://example.org/pith-2.whl": "https://example.org/pith-2.whl",
    }.items():
        assert updating.steps(wheel, source)[0][0][-1] == given_to_pip
    for source, refusal in ((None, "pith update SOURCE"), ("pith-gateway", "neither a file")):
        with pytest.raises(Problem, match=refusal):
            updating.steps(wheel, source)


@pytest.mark.parametrize(("running", "refusal"), [("up", "already running"), ("worker", "stop every gateway")])
async def test_a_running_pith_is_not_updated(world, running, refusal):
    await world.start(running)
    code, output = await world.run("update", GIT_DIR=str(world.home))  # so that even a fault pulls nothing
    assert code == 1
    assert refusal in output


def test_a_database_of_a_newer_pith_does_not_stop_an_update_and_an_unused_home_gets_none(
    tmp_path, monkeypatch, database_url, capsys
):
    ran = []
    monkeypatch.setattr(updating, "steps", lambda *_: ([], ["pith"]))
    monkeypatch.setattr(updating, "migrate_with", ran.append)
    monkeypatch.setenv("PITH_HOME", str(tmp_path / "home"))
    update()
    assert "has no database" in capsys.readouterr().out
    assert not ran and not (tmp_path / "home").exists()

    with psycopg.connect(database_url) as connection:
        connection.execute("UPDATE alembic_version SET version_num = '9999'")
    monkeypatch.setenv("DATABASE_URL", database_url)
    update()
    assert ran == [["pith"]]


async def test_the_last_step_opens_the_database(world):
    code, output = await world.run("update", "--migrate-only")
    assert code == 0
    assert f"so is the database of {world.home}" in output
