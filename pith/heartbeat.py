"""A file that a running process keeps fresh, for a container's health check."""

import os
import tempfile
import time
from pathlib import Path

EVERY_SECONDS = 5


def _path() -> Path:
    return Path(tempfile.gettempdir()) / f"pith-{os.getuid()}.alive"


def beat() -> None:
    descriptor = os.open(_path(), os.O_WRONLY | os.O_CREAT | os.O_NOFOLLOW, 0o600)
    os.utime(descriptor)
    os.close(descriptor)


def is_fresh() -> bool:
    return _path().exists() and time.time() - _path().stat().st_mtime < 4 * EVERY_SECONDS
