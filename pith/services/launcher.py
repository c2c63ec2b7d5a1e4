"""Runs a server's programs apart from Pith: in a session of their own, and with none of its secrets."""

import os
import re
import subprocess
import threading
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from gateway.domain.problem import Problem

_COMPLAINT = re.compile(r"(?:FATAL|PANIC|error|setpriv|unshare): +(.+)| # (Failed.+)")


@dataclass(frozen=True)
class Launcher:
    alive: int
    """The descriptor of the lock that every launched process inherits."""
    log: Path

    def spawn(self, command: Sequence[str | Path]) -> None:
        process = self._open(command)
        threading.Thread(target=process.wait, daemon=True).start()  # Leaves no zombie.

    def run(self, command: Sequence[str | Path], otherwise: str) -> None:
        if self._open(command).wait():
            raise self.failure(otherwise)

    def failure(self, what: str) -> Problem:
        output = self.log.read_text(errors="replace").strip()
        complaint = _COMPLAINT.search(output)
        reason = complaint[1] or complaint[2] if complaint else output.rpartition("\n")[2]
        return Problem(f"{what}: {reason.rstrip('.') or 'it gave no reason'} (see {self.log}).")

    def _open(self, command: Sequence[str | Path]) -> subprocess.Popen[bytes]:
        if self.log.exists():
            self.log.replace(self.log.with_suffix(".log.old"))
        with open(self.log, "ab", opener=lambda path, flags: os.open(path, flags, 0o600)) as log:
            return subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                cwd="/",
                env={"PATH": os.environ.get("PATH", os.defpath), "LC_ALL": "C", "TZ": "UTC"},
                umask=0o077,
                pass_fds=[self.alive],
                start_new_session=True,  # Ctrl-C is for Pith, which needs its servers while it drains.
            )
