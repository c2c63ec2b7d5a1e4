"""One system doing one workload, as the first process of new namespaces. Whatever it started ends with it."""

import asyncio
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import uvloop

from bench.peers.systems import CHECKOUT, SYSTEMS
from bench.peers.workloads import WORKLOADS, Figures
from gateway.domain.problem import Problem

_NAMESPACES = ("--net", "--ipc", "--pid", "--fork", "--kill-child", "--mount-proc")
# libfaketime names shared memory after a pid, which is the same in every trial.
_SET_UP = 'ip link set lo up && mount -t tmpfs tmpfs /dev/shm && PATH="$0" exec "$@"'


def run(workload: str, system: str, path: str, *, keep: bool) -> Figures:
    """The figures, or under "failed" the reason. The folder of a failed trial is always kept."""
    folder = Path(tempfile.mkdtemp(prefix=f"peers-{workload}-{system}-"))
    as_root = ["--map-root-user"] if os.geteuid() else []
    inside = [sys.executable, "-m", __name__, workload, system, folder]
    subprocess.run(
        ["unshare", *as_root, *_NAMESPACES, "sh", "-c", _SET_UP, path, *inside],
        cwd=CHECKOUT,
        env=os.environ | {"PATH": f"{os.environ['PATH']}:/usr/sbin:/sbin"},
    )
    written = folder / "figures.json"
    figures = json.loads(written.read_text()) if written.exists() else {"failed": "The trial broke: see above."}
    if keep or "failed" in figures:
        print(f"The logs of {system} in {workload} are in {folder}", flush=True)
    else:
        shutil.rmtree(folder)
    return figures


async def _inside(workload: str, system: str, folder: Path) -> None:
    began = time.monotonic()
    try:
        figures = await WORKLOADS[workload].run(SYSTEMS[system], folder)
    except Problem as problem:
        figures = {"failed": str(problem)}
    figures |= {"trial_s": time.monotonic() - began, "simulators_cpu_s": time.process_time()}
    (folder / "figures.json").write_text(json.dumps(figures))
    os._exit(0)  # The kernel ends the rest of the namespace.


if __name__ == "__main__":
    with asyncio.Runner(loop_factory=uvloop.new_event_loop) as runner:
        runner.run(_inside(sys.argv[1], sys.argv[2], Path(sys.argv[3])))
