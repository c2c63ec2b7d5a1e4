"""Showing and changing settings and secrets, for `pith config`."""

import difflib
import json
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import get_args

from pydantic import JsonValue

from gateway.domain.platform import TOKEN_VARIABLES
from gateway.domain.problem import Problem
from gateway.settings import editing, files
from gateway.settings.masking import MASK, masked
from gateway.settings.models import Provider
from gateway.settings.shape import dotted, locate
from pith.dialogue import answer_to
from pith.monitoring import processes
from pith.services import locks


def get(key: str, *, as_json: bool) -> None:
    home = files.default_home()
    value: JsonValue
    if _is_secret(key):
        value = MASK if files.variable(key) in files.load_secrets(home) else None
    else:
        keys, _ = locate(key)
        value = masked(files.load_settings(home).model_dump(mode="json"))
        for part in keys:
            if not isinstance(value, dict) or part not in value:
                raise Problem(f"{dotted(keys)} is not set.")
            value = value[part]
    if as_json:
        print(json.dumps(value, indent=2))
    elif isinstance(value, dict) and value:
        print(*_lines(value, f"{key}."), sep="\n")
    else:
        print(_text(value))


def change(key: str, value: str | None) -> None:
    home = files.default_home()
    secret = _is_secret(key)
    if not secret:
        locate(key)
    if value is None:
        value = _ask(key)
    with writing(home):
        (editing.set_secret if secret else editing.set_setting)(home, key, value)
    print(f"Saved {key} in {home / (files.SECRETS_FILE if secret else files.SETTINGS_FILE)}.")
    if secret:
        _warn_if_unused(files.variable(key))
    _mention_restart(home)


def unset(key: str) -> None:
    home = files.default_home()
    if _is_secret(key):
        raise Problem(f"To remove a secret, delete its line from {home / files.SECRETS_FILE}.")
    with writing(home):
        editing.unset_setting(home, key)
    print(f"Removed {key} from {home / files.SETTINGS_FILE}.")
    _mention_restart(home)


@contextmanager
def writing(home: Path) -> Iterator[None]:
    try:
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
        with locks.held(home):
            yield
    except OSError as error:
        raise Problem(f"Pith cannot write to {home}: {error.strerror}.") from None


def _mention_restart(home: Path) -> None:
    if processes.running(home):
        print("Pith is running, and will use this once it is restarted.")


def list_all(*, as_json: bool) -> None:
    config = files.load(files.default_home())
    secrets = {name: MASK for name in sorted(config.secrets) if files.SECRET_NAME.fullmatch(name)}
    shown = masked(config.settings.model_dump(mode="json") | secrets)
    print(json.dumps(shown, indent=2) if as_json else "\n".join(_lines(shown, "")))


def _is_secret(key: str) -> bool:
    return files.SECRET_NAME.fullmatch(key) is not None


def _warn_if_unused(name: str) -> None:
    keys = [f"{provider.upper()}_API_KEY" for provider in get_args(Provider) if provider.isalpha()]
    usual = [*keys, *TOKEN_VARIABLES, "DATABASE_URL", "REDIS_URL"]
    if name in os.environ:
        print(f"The environment sets {name} too, and wins until you unset it.", file=sys.stderr)
    elif name not in usual:
        [nearest] = difflib.get_close_matches(name, usual, n=1, cutoff=0)
        print(f"Pith uses {name} only if a setting names it. The nearest usual name is {nearest}.", file=sys.stderr)


def _ask(key: str) -> str:
    value = answer_to(f"{key}: " if sys.stdin.isatty() else "", hidden=True)
    if not value or not value.strip():
        raise Problem(f"No value was given for {key}.")
    return value


def _lines(value: JsonValue, prefix: str) -> Iterator[str]:
    if isinstance(value, dict) and value:
        for key, inner in value.items():
            yield from _lines(inner, f"{prefix}{key}.")
    else:
        yield f"{prefix.removesuffix('.')} = {_text(value)}"


def _text(value: JsonValue) -> str:
    plain = isinstance(value, str) and value and value.isprintable()
    return str(value) if plain else json.dumps(value, ensure_ascii=False)
