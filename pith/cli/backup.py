"""`pith backup` and `pith restore`."""

from pathlib import Path
from typing import TYPE_CHECKING

from pith.cli.options import Flag

if TYPE_CHECKING:
    from gateway.store.database import Database


def backup(file: str | None = None, /, *, secrets: Flag = False) -> None:
    """Write the database, config.yaml, AGENTS.md and the skills to one private file. Pith may be running.

    Parameters
    ----------
    file
        A file or a folder. With none, a dated file in PITH_HOME/backups.
    secrets
        Include .env, with its keys and tokens.
    """
    from rich.filesize import decimal

    from gateway.settings.files import default_home
    from pith.backup import saving
    from pith.wiring import on_database

    home = default_home()
    path = Path(file).expanduser().absolute() if file else home / saving.FOLDER
    if not file or file.endswith("/") or path.is_dir():
        path /= saving.dated("pith")

    async def save(db: "Database") -> None:
        await saving.save(db, home, path, secrets=secrets)

    on_database(home, save)
    print(f"Backed up to {path} ({decimal(path.stat().st_size)}), {'with' if secrets else 'without'} .env.")


def restore(file: Path, /, *, force: Flag = False) -> None:
    """Bring a backup back, wholly or not at all. Stop Pith first.

    Parameters
    ----------
    file
        What `pith backup` wrote.
    force
        Replace the data that is here, after backing it up.
    """
    from gateway.settings.files import default_home
    from pith.backup import archive
    from pith.backup.restoring import Restoration
    from pith.services import only_one_up
    from pith.wiring import on_database

    home, path = default_home(), file.expanduser()
    with archive.reading(path) as (contents, manifest), only_one_up(home):
        restoration = Restoration(path, contents, manifest, home)
        replaced = on_database(home, lambda db: restoration.carry_out(db, force=force))
    if replaced:
        print(f"What was here is backed up in {replaced}.")
    print(f"Restored the backup of {manifest.made_at:%Y-%m-%d %H:%M} UTC into {home}.")
