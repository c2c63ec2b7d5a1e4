"""Reads PITH_HOME's two files: config.yaml and .env."""

import io
import os
import re
from pathlib import Path

import platformdirs
from dotenv.parser import Binding, parse_stream

from gateway.domain.problem import Problem
from gateway.domain.text import decoded
from gateway.settings import parsing
from gateway.settings.schema import Config, Settings

SETTINGS_FILE = "config.yaml"
SECRETS_FILE = ".env"
MAX_BYTES = 256 * 1024

SECRET_NAME = re.compile(r"[A-Z][A-Z0-9_]*(KEY|TOKEN|SECRET|PASSWORD)|(DATABASE|REDIS)_URL", re.IGNORECASE)


def default_home() -> Path:
    chosen = os.environ.get("PITH_HOME")
    return Path(os.path.expanduser(chosen)).absolute() if chosen else platformdirs.user_data_path("pith")  # noqa: PTH111


def load(home: Path) -> Config:
    return Config(home.absolute(), load_settings(home), load_secrets(home))


def load_settings(home: Path) -> Settings:
    path = home / SETTINGS_FILE
    text = read(path)
    try:
        return parsing.validate(parsing.written(text))
    except Problem as problem:
        raise Problem(f"In {path}, {problem}.") from None


def load_secrets(home: Path) -> dict[str, str]:
    """Values are taken as written: `$NAME` in .env is not expanded."""
    in_file = {variable(line.key): line.value or "" for line in secret_lines(home) if line.key}
    return {name: value.strip() for name, value in (in_file | os.environ).items() if value.strip()}


def secret_lines(home: Path) -> list[Binding]:
    path = home / SECRETS_FILE
    lines = list(parse_stream(io.StringIO(read(path))))
    for line in lines:
        if line.error or (line.key and line.value is None):
            text = line.original.string
            blank_lines_before = text.removesuffix(text.lstrip()).count("\n")
            raise Problem(f"In {path}, line {line.original.line + blank_lines_before} should be NAME=value.")
    return lines


def variable(name: str) -> str:
    return name.upper() if SECRET_NAME.fullmatch(name) else name


def read(path: Path) -> str:
    """The text of a settings file. One that is absent is empty."""
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except FileNotFoundError:
        for misnamed in (path.with_suffix(".yml"), path.with_name(f"{path.name}.txt")):
            if misnamed.exists():
                raise Problem(f"Pith does not read {misnamed}: rename it to {path.name}.") from None
        return ""
    except OSError as error:
        raise Problem(f"{path} cannot be read: {error.strerror}.") from None
    if len(data) > MAX_BYTES:
        raise Problem(f"{path} is larger than the limit of {MAX_BYTES // 1024} KB.")
    return decoded(data, str(path))
