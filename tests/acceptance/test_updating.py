"""`pith update`: what it runs for each kind of install, and when it refuses."""

import json
import subprocess
import sys
from importlib.metadata import Distribution

import pytest

from gateway.domain.problem import Problem
from pith import updating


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


def test_a_checkout_is_pulled_and_the_new_version_migrates_but_local_changes_stop_it(tmp_path, monkeypatch, capfd):
    upstream, checkout = tmp_path / "upstream", tmp_path / "my pith"
    git(tmp_path, "init", upstream)
    release(upstream, "one")
    git(tmp_path, "clone", upstream, checkout)
    monkeypatch.setattr(sys, "prefix", str(checkout / ".venv"))
    commands = updating.steps(installed(tmp_path, url=checkout.as_uri(), dir_info={"editable": True}), None)

    release(upstream, "two")
    updating.carry_out(commands)
    assert "two was asked to update --migrate-only" in capfd.readouterr().out

    release(upstream, "three")
    (checkout / "run").write_text("my own change")
    with pytest.raises(Problem, match="stopped at `git"):
        updating.carry_out(commands)
    assert (checkout / "run").read_text() == "my own change"


def test_a_git_url_is_installed_again_at_the_branch_that_was_asked_for(tmp_path):
    branch = {"vcs": "git", "requested_revision": "stable", "commit_id": "0" * 40}
    install, *_ = updating.steps(installed(tmp_path, url="https://example.org/pith.git", vcs_info=branch), None)
    assert install[-1] == "git+https://example.org/pith.git@stable"


def test_a_wheel_needs_to_be_told_the_next_one(tmp_path):
    wheel = installed(tmp_path, url="file:///old.whl", archive_info={})
    with pytest.raises(Problem, match="pith update SOURCE"):
        updating.steps(wheel, None)
    assert updating.steps(wheel, "new.whl")[0][-1] == "new.whl"


@pytest.mark.parametrize(("running", "refusal"), [("up", "already running"), ("worker", "stop every gateway")])
async def test_a_running_pith_is_not_updated(world, running, refusal):
    await world.start(running)
    code, output = await world.run("update", GIT_DIR=str(world.home))  # so that even a fault pulls nothing
    assert code == 1
    assert refusal in output


async def test_the_last_step_opens_the_database(world):
    assert await world.run("update", "--migrate-only") == (
        0,
        "Pith is up to date, and so is its database. You can start it again.\n",
    )
