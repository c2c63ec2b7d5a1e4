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

_MIGRATE = ("update", "--migrate-only")


class Origin(BaseModel):
    """What pip records of an install in `direct_url.json`."""

    url: str = ""
    editable: bool = Field(default=False, validation_alias=AliasPath("dir_info", "editable"))
    vcs: str = Field(default="", validation_alias=AliasPath("vcs_info", "vcs"))
    revision: str = Field(default="", validation_alias=AliasPath("vcs_info", "requested_revision"))


def steps(installed: Distribution, source: str | None) -> list[list[str]]:
    """The commands that install the newer version, and then have it back up and migrate the database."""
    origin = Origin.model_validate_json(installed.read_text("direct_url.json") or "{}")
    folder = Path(url2pathname(urlsplit(origin.url).path))
    pull = ["git", "-C", str(folder), "pull", "--ff-only"]
    if origin.editable:
        if source:
            raise Problem(f"This Pith runs from the checkout {folder}, so it is updated by git alone: give no source.")
        if Path(sys.prefix) == folder / ".venv":
            return [pull, [str(folder / "run"), *_MIGRATE]]
        return [pull, _pip("--editable", str(folder)), _pith()]
    if not source and origin.vcs:
        source = f"{origin.vcs}+{origin.url}" + (f"@{origin.revision}" if origin.revision else "")
    if not source:
        raise Problem("Say what to update to: `pith update SOURCE`, with a wheel, a checkout or a git URL.")
    # pip keeps what is installed if the version's number is the same, as it is between releases.
    return [_pip(source), _pip("--force-reinstall", "--no-deps", source), _pith()]


def _pip(*arguments: str) -> list[str]:
    return [sys.executable, "-m", "pip", "install", "--quiet", *arguments]


def _pith() -> list[str]:
    return [sys.executable, "-P", "-m", "pith", *_MIGRATE]


def carry_out(commands: list[list[str]]) -> None:
    for command in commands:
        try:
            subprocess.run(command, check=True)
        except FileNotFoundError:
            raise Problem(f"The update needs {command[0]}, which is not installed.") from None
        except subprocess.CalledProcessError:
            program = shlex.join(command[:4])  # A source's URL may hold a password.
            raise Problem(f"The update stopped at `{program}`, for the reason above. Your data is unchanged.") from None
