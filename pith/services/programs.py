"""Finds the Postgres and Redis programs on this machine, and has them installed if there are none."""

import os
import re
import subprocess
from collections.abc import Callable, Iterator
from pathlib import Path

from gateway.domain.problem import Problem
from pith.services import conda

Version = tuple[int, int]

OLDEST_POSTGRES = 15
OLDEST_REDIS = (7, 2)  # As redis-py requires. Valkey began at this number.

# Where Debian, Red Hat and Homebrew put Postgres without adding it to PATH.
SYSTEM_FOLDERS = (
    "usr/lib/postgresql/*/bin",
    "usr/pgsql-*/bin",
    "opt/homebrew/opt/postgresql*/bin",
    "usr/local/opt/postgresql*/bin",
    "home/linuxbrew/.linuxbrew/opt/postgresql*/bin",
)


def postgres(major: int | None = None) -> Path:
    """The server program, with `initdb` beside it. Only the major version that wrote data can open it."""

    def suits(program: Path) -> bool:
        if not program.with_name("initdb").exists():
            return False
        found = _version(program)[0]
        return found == major if major else found >= OLDEST_POSTGRES

    if major is None:
        wanted = conda.Package("postgresql", f">={OLDEST_POSTGRES},<19", "Postgres")
        advice = f"install Postgres {OLDEST_POSTGRES} or later yourself, or set DATABASE_URL"
    else:
        wanted = conda.Package("postgresql", f"{major}.*", f"Postgres {major}")
        advice = (
            f"your data was written by that version and is untouched, so install it beside any other "
            f"(`apt install postgresql-{major}` or `brew install postgresql@{major}`)"
        )
    return _obtain(("postgres",), suits, wanted, advice)


def redis() -> Path:
    oldest = ".".join(map(str, OLDEST_REDIS))
    return _obtain(
        ("redis-server", "valkey-server"),
        lambda program: _version(program) >= OLDEST_REDIS,
        conda.Package("redis-server", f">={oldest},<9", "Redis"),
        f"install Redis or Valkey {oldest} or later yourself, or set REDIS_URL",
    )


def major_version_of(data: Path) -> int:
    try:
        return int((data / "PG_VERSION").read_text())
    except (OSError, ValueError):
        raise Problem(
            f"{data.resolve()} is not a Postgres data folder: restore it from a backup, "
            "or move it away to start afresh."
        ) from None


def _obtain(names: tuple[str, ...], suits: Callable[[Path], bool], wanted: conda.Package, advice: str) -> Path:
    def find() -> Path | None:
        return next(filter(suits, _candidates(names)), None)

    if program := find():
        return program
    try:
        conda.install(wanted)
    except conda.NotInstalled as reason:
        raise Problem(f"{wanted.title} could not be installed from conda-forge ({reason}): {advice}.") from None
    if program := find():
        return program
    raise Problem(f"The {wanted.title} from conda-forge does not run on this machine: {advice}.")


def _candidates(names: tuple[str, ...]) -> Iterator[Path]:
    system = [folder for pattern in SYSTEM_FOLDERS for folder in sorted(Path("/").glob(pattern), reverse=True)]
    for folder in [*conda.program_folders(), *map(Path, os.get_exec_path()), *system]:
        for name in names:
            program = folder / name
            if os.access(program, os.X_OK):
                # Debian's redis-server is a link to a program that acts by the name it is called.
                yield program.resolve() if name == "postgres" else program.absolute()


def _version(program: Path) -> Version:
    try:
        output = subprocess.run([program, "--version"], capture_output=True, timeout=10).stdout
    except (OSError, subprocess.TimeoutExpired):
        return (0, 0)
    number = re.search(rb"(\d+)\.(\d+)", output)
    return (int(number[1]), int(number[2])) if number else (0, 0)
