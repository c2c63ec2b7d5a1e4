"""The private Postgres: how it is created, tuned, started and stopped."""

import os
import shutil
import signal
import socket
from contextlib import suppress
from pathlib import Path

from pith.services import account, programs
from pith.services.launcher import Launcher

_USER = "pith"
_PORT = 5432  # Only names the socket.
_SOCKET = f".s.PGSQL.{_PORT}"

_TUNING = {
    "listen_addresses": "",
    "port": str(_PORT),
    "unix_socket_directories": ".",  # The data folder, by a name that outlasts the process that started it.
    "unix_socket_permissions": "0700",
    "shared_buffers": "16MB",  # The system's page cache holds the rest.
    "max_connections": "100",
    "max_parallel_workers_per_gather": "0",
    "jit": "off",
    "huge_pages": "off",
    "dynamic_shared_memory_type": "mmap",  # In the data folder, so a crash leaves nothing in /dev/shm.
    "wal_level": "minimal",  # Full crash safety; only replicas need more.
    "max_wal_senders": "0",
    "max_logical_replication_workers": "0",
    "min_wal_size": "32MB",
    "max_wal_size": "256MB",
    "log_checkpoints": "off",
    # An error, its details and its statement may all quote what people wrote. Pith logs the errors that it meets.
    "log_min_messages": "log",
    "log_min_error_statement": "panic",
    "log_error_verbosity": "terse",
}


class Postgres:
    name = "Postgres"

    def __init__(self, folder: Path, durable: bool) -> None:
        self._data = folder / "postgres"
        self._durable = durable
        self.url = f"postgresql://{_USER}@/postgres?host={self._data}&port={_PORT}"

    def start(self, launcher: Launcher) -> None:
        if not self._data.exists():
            self._create(launcher)
        major = programs.major_version_of(self._data)
        program = programs.postgres(major)
        account.hand_over(self._data)
        self._data.chmod(0o700)
        # Postgres would take a recycled pid in these for itself. Its shared-memory interlock still stands.
        for stale in ("postmaster.pid", f"{_SOCKET}.lock"):
            (self._data / stale).unlink(missing_ok=True)
        tuning = _TUNING | {"fsync": "on" if self._durable else "off"}
        if major >= 18:
            tuning["io_method"] = "sync"  # Saves three processes.
        options = [f"--{name}={value}" for name, value in tuning.items()]
        launcher.spawn([*account.unprivileged(), program, "-D", self._data, *options])

    def is_ready(self) -> bool:
        try:
            with socket.socket(socket.AF_UNIX) as probe:
                probe.settimeout(1)
                probe.connect(str(self._data / _SOCKET))
            return self._pid_file()[-1].strip() == b"ready"
        except (OSError, IndexError):
            return False

    def ask_to_stop(self) -> None:
        # The socket has just answered, so the pid is the server's own. SIGINT is its fast, clean shutdown.
        with suppress(FileNotFoundError, ProcessLookupError):
            os.kill(int(self._pid_file()[0]), signal.SIGINT)

    def _pid_file(self) -> list[bytes]:
        return (self._data / "postmaster.pid").read_bytes().splitlines()

    def _create(self, launcher: Launcher) -> None:
        """Build the cluster aside, so that a data folder is either whole or absent."""
        draft = self._data.with_suffix(".new")
        if draft.exists():
            shutil.rmtree(draft)
        draft.mkdir(mode=0o700)
        account.hand_over(draft)
        launcher.run(
            [
                *account.unprivileged(),
                programs.postgres().with_name("initdb"),
                f"--pgdata={draft}",
                f"--username={_USER}",
                "--auth-local=trust",
                "--auth-host=reject",
                "--encoding=UTF8",
                "--locale=C",  # The one order that no upgrade of the system changes under an index.
                "--data-checksums",
                *([] if self._durable else ["--no-sync"]),
            ],
            otherwise="The database could not be created",
        )
        draft.rename(self._data)
        folder = os.open(self._data.parent, os.O_RDONLY)
        try:
            os.fsync(folder)  # Or a power cut could turn real data back into a draft.
        finally:
            os.close(folder)
