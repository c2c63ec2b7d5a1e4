"""The system's processes, which are all those in the trial's PID namespace but the trial itself.

So nothing escapes the count by detaching. A child that has exited is in its parent's figures or, as an orphan, stays
a zombie with its own.

Memory is the PSS that the system would have on a machine of its own. Plain PSS divides a library's pages among all who
map it, and Pith shares its libraries with the simulators. So each mapped file counts in full, once.
"""

import os
import re
from collections import Counter
from contextlib import suppress
from pathlib import Path

import psutil

from gateway.domain.problem import Problem


def of_the_system() -> list[psutil.Process]:
    if os.getpid() != 1:
        raise Problem("A trial runs only in namespaces of its own: start it with `python -m bench.peers`.")
    return [process for process in psutil.process_iter() if process.pid != 1]


def cpu_seconds() -> dict[str, float]:
    """By program."""
    spent: Counter[str] = Counter()
    for process in of_the_system():
        with suppress(psutil.NoSuchProcess):
            spent[_program(process)] += sum(process.cpu_times()[:4])
    return spent


def megabytes() -> dict[str, float]:
    """By program."""
    held: Counter[str] = Counter()
    files: dict[str, int] = {}
    for process in of_the_system():
        with suppress(psutil.NoSuchProcess, FileNotFoundError, ProcessLookupError):
            totals = Path(f"/proc/{process.pid}/smaps_rollup").read_text()
            size = 1024 * sum(map(int, re.findall(r"Pss_(?:Anon|Shmem): +(\d+)", totals)))
            for mapped in process.memory_maps():
                if Path(mapped.path).is_file() and not mapped.path.startswith("/dev/"):
                    further = max(0, mapped.rss - mapped.anonymous - files.get(mapped.path, 0))
                    files[mapped.path] = files.get(mapped.path, 0) + further
                    size += further
            held[_program(process)] += size / 2**20
    return held


def at_work() -> bool:
    """Whether any thread is running, waiting for a core, or waiting for the disk."""
    for process in of_the_system():
        with suppress(FileNotFoundError, ProcessLookupError):
            for thread in os.scandir(f"/proc/{process.pid}/task"):
                with open(f"{thread.path}/stat", "rb", buffering=0) as status:  # noqa: PTH123 - thrice as quick
                    if status.read(128).rpartition(b") ")[2][:1] in (b"R", b"D"):
                        return True
    return False


def without(library: Path) -> list[str]:
    """The programs that have not loaded a library. The simulated MCP server is not the system's."""
    found = []
    for process in of_the_system():
        with suppress(FileNotFoundError, psutil.NoSuchProcess):
            maps = Path(f"/proc/{process.pid}/maps").read_text()
            if maps and library.name not in maps and "mcp_server.py" not in " ".join(process.cmdline()):
                found.append(_program(process))
    return found


def _program(process: psutil.Process) -> str:
    return next((name for name in ("postgres", "redis") if name in process.name()), "python")
