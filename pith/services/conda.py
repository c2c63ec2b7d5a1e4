"""Installs a program from conda-forge into a folder of Pith's own. It needs no root, and starts nothing."""

import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import platformdirs

from pith.services import locks

_WHOLE = ".installed"  # A conda prefix cannot be built aside and renamed, so this marks a finished one.


@dataclass(frozen=True)
class Package:
    name: str
    versions: str
    title: str


class NotInstalled(Exception):
    """Its text is the reason."""


def shelves() -> list[Path]:
    """Where programs are kept for every PITH_HOME: with Pith's own environment, or else with the user."""
    environment = [Path(sys.prefix, "pith-programs")] if sys.prefix != sys.base_prefix else []
    return [*environment, platformdirs.user_data_path("pith-programs")]


def program_folders() -> list[Path]:
    marks = (mark for shelf in shelves() if os.access(shelf, os.R_OK) for mark in shelf.glob(f"*/{_WHOLE}"))
    return [mark.with_name("bin") for mark in sorted(marks)]


def install(package: Package) -> None:
    try:
        shelf = next((shelf for shelf in shelves() if os.access(shelf.parent, os.W_OK)), shelves()[-1])
        prefix = shelf / package.title.lower().replace(" ", "-")
        shelf.mkdir(parents=True, exist_ok=True)
        with locks.held(prefix.with_suffix(".lock")) as lock:
            if not (prefix / _WHOLE).exists():
                _download(package, prefix, lock)
    except OSError as error:
        raise NotInstalled(f"{error.filename}: {error.strerror}") from None


def _download(package: Package, prefix: Path, lock: int) -> None:
    sys.stderr.write(f"Installing {package.title} from conda-forge into {prefix} (once; no system service).\n")
    if prefix.exists():
        shutil.rmtree(prefix)
    # In a process of its own, so that Pith does not carry the installer's memory for the rest of its life.
    script = Path(__file__).with_name("download.py")
    installer = subprocess.run(
        [sys.executable, "-P", script, f"{package.name} {package.versions}", prefix],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
        pass_fds=[lock],
        umask=0o022,
    )
    if installer.returncode:
        last_line = installer.stderr.strip().rpartition("\n")[2]
        raise NotInstalled(last_line.strip().removeprefix("Caused by: "))
    (prefix / _WHOLE).touch()
