"""The private Redis. It keeps nothing on disk, because Postgres knows all that is unfinished."""

import socket
from pathlib import Path

from pith.services import programs
from pith.services.launcher import Launcher

_SOCKET = "redis.sock"


class Redis:
    name = "Redis"

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.url = f"unix://{folder / _SOCKET}"

    def start(self, launcher: Launcher) -> None:
        tuning = {
            "dir": str(self._folder),
            "port": "0",
            "unixsocket": _SOCKET,
            "unixsocketperm": "600",
            "save": "",
            "appendonly": "no",
            "latency-tracking": "no",
            "loglevel": "warning",
        }
        options = [word for name, value in tuning.items() for word in (f"--{name}", value)]
        launcher.spawn([programs.redis(), *options])

    def is_ready(self) -> bool:
        return self._ask(b"PING").startswith(b"+PONG")

    def ask_to_stop(self) -> None:
        self._ask(b"SHUTDOWN NOSAVE")

    def _ask(self, command: bytes) -> bytes:
        try:
            with socket.socket(socket.AF_UNIX) as connection:
                connection.settimeout(1)
                connection.connect(str(self._folder / _SOCKET))
                connection.sendall(command + b"\r\n")
                return connection.recv(64)
        except OSError:
            return b""
