"""The short form of the fault run: two gateways and three workers, each in a network namespace."""

import shutil
import subprocess
import sys

import pytest

from bench.faults.network import isolated


def test_nothing_is_lost_while_processes_are_killed_and_servers_restart(pytestconfig):
    if not all(map(shutil.which, ("unshare", "nsenter", "ip"))) or subprocess.run(isolated(["true"])).returncode:
        pytest.skip("It needs Linux's namespaces, util-linux and iproute2.")
    command = [sys.executable, "-m", "bench.faults", "short"]
    run = subprocess.run(command, cwd=pytestconfig.rootpath, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout + run.stderr
    assert "kill-worker" in run.stdout and "kill-gateway" in run.stdout
