"""Fetching a newer Pith from wherever this one was installed from."""

import shlex
import subprocess
import sys
from importlib.metadata import Distribution
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

from pydantic import AliasPath, BaseModel, Field

from gateway.domain.problem import Problem

Command = list[str]

_ARCHIVES = (".whl", ".zip", ".tar.gz")


class Origin(BaseModel):
    """What pip records of an install in `direct_url.json`."""

    url: str = ""
    editable: bool = Field(default=False, validation_alias=AliasPath("dir_info", "editable"))
    vcs: str = Field(default="", validation_alias=AliasPath("vcs_info", "vcs"))
    revision: str = Field(default="", validation_alias=AliasPath("vcs_info", "requested_revision"))


def steps(installed: Distribution, source: str | None) -> tuple[list[Command], Command]:
    """The commands that install the newer version, and how that version is then run."""
    origin = Origin.model_validate_json(installed.read_text("direct_url.json") or "{}")
    folder = Path(url2pathname(urlsplit(origin.url).path))
    pull, pith = ["git", "-C", str(folder), "pull", "--ff-only"], [sys.executable, "-P", "-m", "pith"]
    if origin.editable:
        if source:
            raise Problem(f"This Pith runs from the checkout {folder}, so it is updated by git alone: give no source.")
        if Path(sys.prefix) == folder / ".venv":
            return [pull, [str(folder / "run"), "--version"]], pith
        return [pull, _pip("--constraint", str(folder / "requirements.lock"), "--editable", str(folder))], pith
    if source:
        source = _located(source)
    elif origin.vcs:
        source = f"{origin.vcs}+{origin.url}" + (f"@{origin.revision}" if origin.revision else "")
    else:
        raise Problem("Say what to update to: `pith update SOURCE`, with a wheel, a checkout or a git URL.")
    # pip keeps what is installed if the version's number is the same, as it is between releases.
    return [_pip(source), _pip("--force-reinstall", "--no-deps", source)], pith


def _located(source: str) -> str:
    """pip would take a bare word for the name of somebody's package on the index, even beside a folder of that name."""
    if (path := Path(source).expanduser()).exists():
        return str(path.resolve())
    if "://" not in source:
        raise Problem(f"{source} is neither a file, a folder nor a URL.")
    return source if source.startswith("git+") or urlsplit(source).path.endswith(_ARCHIVES) else f"git+{source}"


def _pip(*arguments: str) -> Command:
    return [sys.executable, "-m", "pip", "install", "--quiet", *arguments]


def carry_out(commands: list[Command]) -> None:
    for command in commands:
        try:
            subprocess.run(command, check=True)
        except FileNotFoundError:
            raise Problem(f"The update needs {command[0]}, which is not installed.") from None
        except subprocess.CalledProcessError:
            program = shlex.join(command[:4])  # A source's URL may hold a password.
            raise Problem(f"The update stopped at `{program}`, for the reason above. Your data is unchanged.") from None


def migrate_with(pith: Command) -> None:
    if subprocess.run([*pith, "update", "--migrate-only"]).returncode:
        raise Problem(
            "The new version is installed, but could not open the database, which is as it was. "
            "Mend the cause above and start Pith, or install the version that you had."
        )
