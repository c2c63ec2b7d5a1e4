"""Writing a backup."""

import stat
import sys
from datetime import UTC, datetime
from pathlib import Path

from gateway.domain.problem import Problem
from gateway.store import migrate, snapshot
from gateway.store.database import Database
from pith.backup import archive, belongings

FOLDER = "backups"


def dated(label: str) -> str:
    return f"{label}-{datetime.now(UTC):%Y%m%d-%H%M%S}.zip"


async def save(db: Database, home: Path, path: Path, *, secrets: bool = False) -> None:
    """Back up the database at the revision that it has, as it is at one moment."""
    try:
        if path.parent == home / FOLDER:
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        names = belongings.listed(home, secrets=secrets)
        with archive.writing(path) as backup:
            async with snapshot.frozen(db) as moment:
                revision = await migrate.revision(moment)
                assert revision, "only a database that has Pith's tables is backed up"
                manifest = archive.Manifest(
                    format=archive.FORMAT,
                    revision=revision,
                    made_at=datetime.now(UTC),
                    tables=await snapshot.tables(moment),
                    files={name: "executable" if _is_executable(home / name) else "plain" for name in names},
                )
                backup.writestr(archive.MANIFEST, manifest.model_dump_json(indent=1))
                for table in manifest.tables:
                    with backup.open(archive.rows_of(table), "w", force_zip64=True) as rows:
                        await snapshot.copy_out(moment, table, rows)
            for name in names:
                backup.write(home / name, archive.copy_of(name))
    except OSError as error:
        about = f" ({error.filename})" if error.filename and ".pith-backup-" not in str(error.filename) else ""
        raise Problem(f"The backup {path} could not be written: {error.strerror}{about}.") from None


async def before_upgrade(db: Database, home: Path) -> None:
    # Not dated, or an upgrade that fails under a supervisor would fill the disk with its attempts.
    path = home / FOLDER / f"before-schema-{migrate.revisions()[-1]}.zip"
    print(f"The database needs an upgrade. Backing it up first, to {path}.", file=sys.stderr, flush=True)
    await save(db, home, path)


def _is_executable(path: Path) -> bool:
    return bool(path.stat().st_mode & stat.S_IXUSR)
