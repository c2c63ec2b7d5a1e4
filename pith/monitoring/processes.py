"""The processes that run in a home, and the port of each.

Each keeps a file in `running/` locked for as long as it lives, so a dead one's port is never taken for Pith's.
"""

import fcntl
import json
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path

from pith.services import locks


@dataclass(frozen=True, slots=True)
class Process:
    host: str
    pid: int
    parts: str
    """Its platforms and roles."""
    port: int
    token: str | None = field(repr=False)
    """Opens the page, if this process serves one."""

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.port}"

    @property
    def page(self) -> str | None:
        return self.token and f"{self.url}/{self.token}/"


@contextmanager
def enrolled(home: Path, process: Process) -> Iterator[None]:
    folder = home / "running"
    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    folder.mkdir(mode=0o700, exist_ok=True)
    for left in folder.glob("*.json"):
        if _read_if_alive(left) is None:
            left.unlink(missing_ok=True)
    draft = folder / uuid.uuid4().hex
    with locks.held(draft):
        draft.write_text(json.dumps(asdict(process)))
        path = draft.rename(draft.with_suffix(".json"))
        try:
            yield
        finally:
            path.unlink(missing_ok=True)


def running(home: Path) -> list[Process]:
    found = filter(None, map(_read_if_alive, (home / "running").glob("*.json")))
    return sorted(found, key=lambda process: (process.host, process.pid))


def _read_if_alive(path: Path) -> Process | None:
    with suppress(FileNotFoundError), path.open() as file:
        try:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)  # Shared, so that two readers do not fool each other.
        except BlockingIOError:
            return Process(**json.load(file))
    return None
