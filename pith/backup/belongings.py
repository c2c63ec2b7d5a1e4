"""The operator's own files in PITH_HOME: listing them, and replacing them in a way that can be undone."""

import filecmp
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from gateway.settings.files import SECRETS_FILE, SETTINGS_FILE, read, secret_lines, variable

_SKILLS = "skills"
_PLACES = (SETTINGS_FILE, "AGENTS.md", _SKILLS)
_SERVERS = {"DATABASE_URL", "REDIS_URL"}


def is_one(name: str) -> bool:
    """Whether a backup may hold this path."""
    first, *rest = name.split("/")
    if first == _SKILLS:
        return bool(rest) and "\0" not in name and not {"", ".", ".."}.intersection(rest)
    return not rest and first in (*_PLACES, SECRETS_FILE)


def listed(home: Path, *, secrets: bool = False) -> list[str]:
    """The operator's own links are followed, since what they lead to may not exist where the backup is restored."""
    dotenv = home / SECRETS_FILE
    found = [home / place for place in _PLACES if (home / place).is_file()]
    for child in sorted((home / _SKILLS).iterdir()) if (home / _SKILLS).is_dir() else ():
        if child.exists() and not home.resolve().is_relative_to(child.resolve()):
            found += _files(child, child.resolve())
    if dotenv.is_file():
        found = [path for path in found if not path.samefile(dotenv)] + [dotenv] * secrets
    return [path.relative_to(home).as_posix() for path in found]


def would_be_lost(home: Path, new: Path) -> list[str]:
    """The files that differ from those in `new`, or are not there."""
    return [name for name in listed(home) if not _same(home / name, new / name)]


@contextmanager
def replaced(home: Path, new: Path, old: Path) -> Iterator[None]:
    """Move the files of `new` into the home, and the home's into `old`. If the block raises, move them all back."""
    changed = {name.partition("/")[0] for name in (*would_be_lost(home, new), *would_be_lost(new, home))}
    if (new / SECRETS_FILE).exists():
        (new / SECRETS_FILE).write_text(_secrets_of_both(home, new), "utf-8")
        changed.add(SECRETS_FILE)
    with ExitStack() as undo:
        for place in sorted(changed):
            for source, target in ((home / place, old / place), (new / place, home / place)):
                if source.exists():
                    source.rename(target)
                    undo.callback(target.rename, source)
        yield
        undo.pop_all()


def _secrets_of_both(home: Path, new: Path) -> str:
    """A key that is set here may be newer than the backup's, and the backup's servers are not where the data goes."""
    settled = _SERVERS | {variable(line.key) for line in secret_lines(home) if line.key and line.value}
    present = read(home / SECRETS_FILE).rstrip()
    added = (line for line in secret_lines(new) if (variable(line.key) not in settled if line.key else not present))
    return (present and f"{present}\n") + "".join(line.original.string for line in added)


def _files(path: Path, skill: Path) -> Iterator[Path]:
    """A skill may be a stranger's work. A link that leads out of it must not come back as a file of the skill."""
    if path.is_file() and path.resolve().is_relative_to(skill):
        yield path
    elif path.is_dir():
        for child in sorted(path.iterdir()):
            if not (child.is_symlink() and child.is_dir()):
                yield from _files(child, skill)


def _same(one: Path, other: Path) -> bool:
    return other.is_file() and filecmp.cmp(one, other, shallow=False)
