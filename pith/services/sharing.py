"""One server for many processes: the first one in starts it, and the last one out stops it.

Three lock files stand beside each server's data:

    NAME.gate   held by whoever is starting, stopping or examining the server
    NAME.users  shared by every process that needs it
    NAME.alive  inherited by the server and all its children, so it is free only when all are gone
"""

import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Protocol

from gateway.domain.problem import Problem
from pith.services import locks
from pith.services.launcher import Launcher

PATIENCE_SECONDS = 120.0  # Long enough for Postgres to replay its log, or write a checkpoint, on a slow disk.
WATCH_SECONDS = 1.0
_POLL_SECONDS = 0.005


class Server(Protocol):
    name: str

    def start(self, launcher: Launcher) -> None:
        """Launch the server. Nothing of an earlier run is alive, though its files may be left."""

    def is_ready(self) -> bool: ...

    def ask_to_stop(self) -> None: ...


@contextmanager
def share(server: Server, folder: Path) -> Iterator[None]:
    """Keep the server running for the length of the block, starting it again if it dies."""
    shared = _Shared(server, folder)
    with ExitStack() as stack:
        stack.callback(shared.stop_if_unused)
        stack.enter_context(locks.held(shared.users, shared=True))
        shared.ensure_ready()
        leaving = threading.Event()
        watcher = threading.Thread(target=shared.watch, args=(leaving,), daemon=True)
        watcher.start()
        stack.callback(watcher.join)
        stack.callback(leaving.set)
        yield


class _Shared:
    def __init__(self, server: Server, folder: Path) -> None:
        self.server = server
        self.gate, self.users, self.alive, self.log = (
            folder / f"{server.name.lower()}.{kind}" for kind in ("gate", "users", "alive", "log")
        )

    def ensure_ready(self) -> None:
        """Adopt a server that answers. Otherwise wait for what is left of one to answer or go."""
        with locks.held(self.gate):
            if self._settles():
                return
            with locks.held(self.alive) as alive:
                launcher = Launcher(alive, self.log)
                try:
                    self.server.start(launcher)
                except OSError as error:
                    raise Problem(f"{self.server.name} did not start: {error}.") from None
            if not self._settles():
                raise launcher.failure(f"{self.server.name} did not start")

    def watch(self, leaving: threading.Event) -> None:
        import structlog  # A tenth of a second, which commands that start no server should not pay.

        log = structlog.get_logger()
        pause = WATCH_SECONDS
        while not leaving.wait(pause):
            try:
                if not locks.is_held(self.alive):
                    log.warning("starting a private server again", server=self.server.name)
                    self.ensure_ready()
                pause = WATCH_SECONDS
            except (Problem, OSError) as problem:
                log.error("a private server is down", server=self.server.name, reason=str(problem))
                pause = min(2 * pause, 60)

    def stop_if_unused(self) -> None:
        # A newcomer takes its share before the gate: either it is seen here, or it starts the server anew.
        with locks.held(self.gate):
            if locks.is_held(self.users) or not self.server.is_ready():
                return
            self.server.ask_to_stop()
            for _ in self._while_alive():
                pass

    def _settles(self) -> bool:
        """Wait until the server is ready (True) or wholly gone (False)."""
        return any(self.server.is_ready() for _ in self._while_alive())

    def _while_alive(self) -> Iterator[None]:
        deadline = time.monotonic() + PATIENCE_SECONDS
        while locks.is_held(self.alive):
            if time.monotonic() > deadline:
                raise Problem(
                    f"{self.server.name} is stuck: see {self.log}, "
                    f"and end the processes that `lsof` lists for {self.alive}."
                )
            yield
            time.sleep(_POLL_SECONDS)
