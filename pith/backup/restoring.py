"""Bringing a backup back, wholly or not at all."""

import shutil
import tempfile
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from zipfile import ZipFile

from gateway.domain.problem import Problem
from gateway.store import migrate, snapshot
from gateway.store.database import Connection, Database
from pith.backup import archive, belongings, saving


@dataclass(frozen=True)
class Restoration:
    path: Path
    backup: ZipFile
    manifest: archive.Manifest
    home: Path

    async def carry_out(self, db: Database, *, force: bool) -> Path | None:
        """Returns the backup of what was replaced, if anything was."""
        try:
            with tempfile.TemporaryDirectory(prefix=".restore-", dir=self.home) as scratch, ExitStack() as files:
                new, old = Path(scratch, "new"), Path(scratch, "old")
                new.mkdir()
                old.mkdir()
                self._unpack(new)
                async with migrate.changing_schema(db) as transaction:
                    replaced = await self._make_way(db, transaction, new, force)
                    await self._load(transaction)
                    # Last before the commit, and moved back if that fails.
                    files.enter_context(belongings.replaced(self.home, new, old))
                return replaced
        except OSError as error:
            raise Problem(f"Nothing was restored, because {self.home} cannot be written: {error.strerror}.") from None

    def _unpack(self, folder: Path) -> None:
        for name, kind in self.manifest.files.items():
            target = folder / name
            for parent in reversed(Path(name).parents):
                (folder / parent).mkdir(mode=0o700, exist_ok=True)
            target.touch(0o700 if kind == "executable" else 0o600)
            with self.backup.open(archive.copy_of(name)) as source, target.open("wb") as sink:
                shutil.copyfileobj(source, sink)

    async def _make_way(self, db: Database, transaction: Connection, new: Path, force: bool) -> Path | None:
        if await snapshot.used_by_another_pith(transaction):
            raise Problem("Pith is running on this database: stop every gateway and worker, then restore.")
        lost = belongings.would_be_lost(self.home, new)[:1] + ["the database"] * await snapshot.holds_data(transaction)
        if not lost:
            return None
        if not force:
            raise Problem(
                f"Restoring would overwrite {' and '.join(lost)}: add --force, which backs up what is there first."
            )
        path = self.home / saving.FOLDER / saving.dated("before-restore")
        await saving.save(db, self.home, path)
        return path

    async def _load(self, transaction: Connection) -> None:
        await snapshot.empty_at(transaction, self.manifest.revision)
        stored = {table.name: table for table in self.manifest.tables}
        tables = await snapshot.tables(transaction)
        if {t.name: set(t.columns) for t in tables} != {name: set(t.columns) for name, t in stored.items()}:
            raise Problem(f"The tables in {self.path} are not those of its schema, so nothing was restored.")
        try:
            for table in (stored[table.name] for table in tables):
                with self.backup.open(archive.rows_of(table)) as rows:
                    await snapshot.copy_in(transaction, table, rows)
        except snapshot.UNREADABLE_ROWS:
            raise archive.damaged(self.path) from None
        await migrate.upgrade(transaction)
