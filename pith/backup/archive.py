"""The backup file. It is a zip, so that any tool can look inside, and each part carries a checksum.

pith-backup.json    what it holds
database/TABLE      the rows of each table
home/PATH           the operator's files
"""

import os
import stat
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

from pydantic import AwareDatetime, BaseModel

from gateway.domain.problem import Problem
from gateway.store.migrate import revisions
from gateway.store.snapshot import Table
from pith.backup import belongings

MANIFEST = "pith-backup.json"
FORMAT = 1
_MOST_MANIFEST_BYTES = 32 * 1024 * 1024
# zipfile raises each of these for some changed byte. A manifest that does not parse is a ValueError.
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError, KeyError)


class _Version(BaseModel):
    """What every future manifest will still have."""

    format: int
    revision: str


class Manifest(_Version):
    made_at: AwareDatetime
    tables: list[Table]
    files: dict[str, Literal["plain", "executable"]]


def rows_of(table: Table) -> str:
    return f"database/{table.name}"


def copy_of(name: str) -> str:
    return f"home/{name}"


@contextmanager
def writing(path: Path) -> Iterator[zipfile.ZipFile]:
    """The file appears whole and on the disk, or not at all. Only its owner can read it."""
    if path.exists() and not _is_backup(path):
        raise Problem(f"{path} exists and is not a Pith backup: choose another name.")
    with tempfile.TemporaryDirectory(prefix=".pith-backup-", dir=path.parent) as folder:
        draft = Path(folder, path.name)
        draft.touch(0o600)
        with zipfile.ZipFile(draft, "w", zipfile.ZIP_DEFLATED, compresslevel=1, strict_timestamps=False) as archive:
            yield archive
        _sync(draft)
        draft.replace(path)
    _sync(path.parent)


@contextmanager
def reading(path: Path) -> Iterator[tuple[zipfile.ZipFile, Manifest]]:
    """A backup that has been read through once, and found whole, safe and of a known version."""
    try:
        if not stat.S_ISREG(path.stat().st_mode):
            raise Problem(f"{path} is not a file.")
        file = path.open("rb")
    except OSError as error:
        raise Problem(f"{path} cannot be read: {error.strerror}.") from None
    with file:
        if file.read(2) != b"PK":
            raise Problem(f"{path} is not a Pith backup.")
        try:
            archive = zipfile.ZipFile(file)
            manifest = _checked(archive, path)
        except _DAMAGE:
            raise damaged(path) from None
        with archive:
            yield archive, manifest


def damaged(path: Path) -> Problem:
    return Problem(f"{path} is damaged or incomplete, so nothing was restored.")


def _checked(archive: zipfile.ZipFile, path: Path) -> Manifest:
    if MANIFEST not in archive.namelist():
        raise Problem(f"{path} is not a Pith backup.")
    with archive.open(MANIFEST) as member:
        text = member.read(_MOST_MANIFEST_BYTES)
    version = _Version.model_validate_json(text)
    if version.format != FORMAT or version.revision not in revisions():
        raise Problem(f"{path} was written by a newer Pith: run `pith update`, then restore it.")
    manifest = Manifest.model_validate_json(text)
    for name in manifest.files:
        if not belongings.is_one(name):
            raise Problem(f"{path} holds the unsafe path {name!r}, so nothing was restored.")
    parts = {*map(rows_of, manifest.tables), *map(copy_of, manifest.files)}
    if not parts.issubset(archive.namelist()) or archive.testzip():
        raise damaged(path)
    return manifest


def _is_backup(path: Path) -> bool:
    if not path.is_file():
        return False
    try:
        with zipfile.ZipFile(path) as archive:
            return MANIFEST in archive.namelist()
    except _DAMAGE:
        return False


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
