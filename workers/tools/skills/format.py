"""Reading one skill's folder."""

import os
import re
import textwrap
from dataclasses import dataclass
from pathlib import Path

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from gateway.domain.problem import Problem
from gateway.settings.files import read
from workers.context.tokens import count

SKILL_FILE = "SKILL.md"
MAX_DESCRIPTION = 1024
MAX_FILES_LISTED = 100

_FRONT_MATTER = re.compile(r"\s*---[ \t]*\n(.{0,20000}?)^---[ \t]*$", re.DOTALL | re.MULTILINE)
_NAME = re.compile(r"\w[\w .:-]{0,63}")
_PLAIN_DESCRIPTION = re.compile(r"""^(description:)(?:[ \t]*\n)?[ \t]+(?=[^\s"'|>])""", re.MULTILINE | re.IGNORECASE)
_NEEDED = re.compile(r"""^["']?(?:name|description)["']? *:.*\n(?:[ \t].*\n|\n)*""", re.MULTILINE | re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Skill:
    name: str
    description: str
    source: Path
    """Its SKILL.md."""
    line_tokens: int
    """What its line in the index costs."""

    @property
    def folder(self) -> Path:
        return self.source.parent


def line(name: str, description: str) -> str:
    return f"- {name}: {description}"


def source_in(folder: Path) -> Path | None:
    """The folder's SKILL.md, in any letter case."""
    return min((path for path in folder.iterdir() if path.name.lower() == SKILL_FILE.lower()), default=None)


def load(source: Path) -> Skill:
    fields = _fields(_split(source)[0], source)
    name = (fields.get("name") or source.parent.name).strip()
    if not _NAME.fullmatch(name):
        raise Problem(f"In {source}, the name should be at most 64 letters, digits and hyphens.")
    description = " ".join(fields.get("description", "").split())[:MAX_DESCRIPTION]
    if not description:
        raise Problem(f"{source} needs a description, which says when to use the skill.")
    return Skill(name, description, source, count(line(name, description)) + 1)


def body(skill: Skill) -> str:
    return _split(skill.source)[1].strip()


def files_of(skill: Skill) -> list[str]:
    """The other files, by their paths in the folder."""
    paths: list[str] = []
    for folder, folders, names in os.walk(skill.folder):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        here = (Path(folder, name) for name in sorted(names) if not name.startswith("."))
        paths += (path.relative_to(skill.folder).as_posix() for path in here if path != skill.source)
        if len(paths) >= MAX_FILES_LISTED:
            break
    return paths[:MAX_FILES_LISTED]


def read_file(skill: Skill, path: str) -> str:
    """One of its files. Hidden files, and whatever a path or a link reaches outside its folder, do not exist."""
    folder = skill.folder.resolve()
    try:
        file = (folder / path).resolve(strict=True)
        if file.is_file() and not any(part.startswith(".") for part in file.relative_to(folder).parts):
            return _read(file, path)
    except (OSError, ValueError, RuntimeError):  # Missing, outside the folder, or a loop of links.
        pass
    raise Problem(f"The skill {skill.name} has no file {path[:200]!r}.")


def _read(file: Path, shown_as: str) -> str:
    """The chat is not told where skills are kept on this machine."""
    try:
        return read(file)
    except Problem as problem:
        raise Problem(str(problem).replace(str(file), shown_as)) from None


def _split(source: Path) -> tuple[str, str]:
    if not source.resolve().is_relative_to(source.parent.resolve()):
        raise Problem(f"{source} is a link that leaves its folder. Link the whole folder instead.")
    text = read(source)
    if not (front := _FRONT_MATTER.match(text)):
        raise Problem(f"{source} should start with its name and description between two lines of ---.")
    return front[1], text[front.end() :]


def _fields(front_matter: str, source: Path) -> dict[str, str]:
    """Published skills are often not quite YAML, so fields that Pith has no use for are not parsed."""
    needed = "".join(_NEEDED.findall(textwrap.dedent(front_matter.replace("\xa0", " "))))
    yaml = YAML(typ="base", pure=True)  # Every scalar stays text.
    yaml.max_depth = 20
    try:
        # An unquoted description may hold `: ` or ` #`. As a block, YAML takes it as it is.
        fields = yaml.load(_PLAIN_DESCRIPTION.sub(r"\1 >-\n ", needed))
    except (YAMLError, ValueError):
        raise Problem(f"In {source}, the part between the lines of --- is not valid YAML.") from None
    if not isinstance(fields, dict):
        return {}
    return {str(key).lower(): value for key, value in fields.items() if isinstance(value, str)}
