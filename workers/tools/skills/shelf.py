"""The installed skills, kept in step with the disk."""

import asyncio
import os
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

import structlog

from gateway.domain.problem import Problem
from workers.tools.skills.format import Skill, load, source_in

DISABLED = ".disabled"
"""A folder with an empty file for each skill that is switched off."""
MAX_DEPTH = 4
MAX_SKILL_BYTES = 50 * 1024 * 1024

Stamp = tuple[int, int, int] | None

log = structlog.get_logger()


@dataclass(frozen=True, eq=False)
class Skills:
    """What one look at the disk found."""

    installed: Mapping[str, Skill] = field(default_factory=dict)
    enabled: Mapping[str, Skill] = field(default_factory=dict)
    problems: tuple[str, ...] = ()
    stamps: Mapping[str, Stamp] = field(default_factory=dict)
    """The paths whose change would make this out of date."""

    def is_current(self) -> bool:
        return bool(self.stamps) and all(_stamp(path) == stamp for path, stamp in self.stamps.items())


class Shelf:
    def __init__(self, root: Path) -> None:
        self._root = root
        self._skills = Skills()
        self._scanning = asyncio.Lock()

    async def current(self) -> Skills:
        async with self._scanning:
            if not self._skills.is_current():
                known = self._skills.problems
                self._skills = await asyncio.to_thread(scan, self._root)
                for problem in self._skills.problems:
                    if problem not in known:
                        log.warning("A skill was left out", cause=problem)
            return self._skills


def scan(root: Path) -> Skills:
    """The skills in a folder and below it. A bad one is left out, with the reason."""
    stamps: dict[str, Stamp] = {}
    problems: list[str] = []

    def watch(path: Path) -> bool:
        stamps[str(path)] = _stamp(str(path))
        return stamps[str(path)] is not None

    def search(folder: Path, depth: int) -> Iterator[Skill]:
        try:
            if not watch(folder):
                return
            source = source_in(folder)
            if source and not depth:
                problems.append(f"{source} needs a folder of its own.")
            if source and depth:
                del stamps[str(folder)]
                watch(source)
                yield load(source)
            elif depth < MAX_DEPTH:
                for child in sorted(folder.iterdir()):
                    if child.is_dir() and not child.name.startswith("."):
                        yield from search(child, depth + 1)
        except OSError as error:
            problems.append(f"{folder} cannot be read: {error.strerror}.")
        except Problem as problem:
            problems.append(str(problem))

    watch(root / DISABLED)
    found: dict[str, Skill] = {}
    for skill in search(root, 0):
        if (first := found.setdefault(skill.name, skill)) is not skill:
            problems.append(f"{skill.source} has the same name as {first.source}.")
    installed = dict(sorted(found.items()))
    enabled = {name: skill for name, skill in installed.items() if _stamp(str(root / DISABLED / name)) is None}
    return Skills(installed, enabled, tuple(problems), stamps)


def switch(root: Path, name: str, *, on: bool) -> Skill:
    skill = named(scan(root).installed, name)
    if skill is None:
        raise Problem(f"No skill is named {name!r}. `pith skills list` shows the names.")
    marker = root / DISABLED / skill.name
    if on:
        marker.unlink(missing_ok=True)
    else:
        marker.parent.mkdir(exist_ok=True)
        marker.touch()
    return skill


def named(skills: Mapping[str, Skill], name: str) -> Skill | None:
    folded = name.strip().casefold()
    return skills.get(name) or next((skill for skill in skills.values() if skill.name.casefold() == folded), None)


def install(root: Path, skill: Skill) -> None:
    """Copy a skill's folder. Workers never see half of it, and links stay links, so nothing outside comes along."""
    target = root / skill.name
    if target.exists():
        raise Problem(f"{target} exists already. Delete it first to replace it.")
    if root.resolve().is_relative_to(skill.folder.resolve()):
        raise Problem(f"{skill.source} needs a folder of its own.")
    size = 0
    for path in skill.folder.rglob("[!.]*"):
        if (size := size + path.lstat().st_size) > MAX_SKILL_BYTES:
            raise Problem(f"{skill.folder} is larger than the limit of {MAX_SKILL_BYTES // 2**20} MB for a skill.")
    root.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".", dir=root) as staging:
        copy = shutil.copytree(skill.folder, Path(staging, "new"), symlinks=True, ignore=shutil.ignore_patterns(".*"))
        for path in (Path(copy), *Path(copy).rglob("*")):
            if not path.is_symlink():
                path.chmod(path.stat().st_mode & 0o700)
        Path(copy).rename(target)


def _stamp(path: str) -> Stamp:
    try:
        status = os.stat(path)  # noqa: PTH116 (it runs for every skill on every turn)
    except OSError:
        return None
    return status.st_ino, status.st_ctime_ns, status.st_size
