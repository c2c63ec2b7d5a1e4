"""What Pith itself says to models. Each text is a file in this folder."""

from functools import cache
from importlib.resources import files


@cache
def template(name: str) -> str:
    return (files(__name__) / f"{name}.txt").read_text(encoding="utf-8").strip()


def prompt(name: str, **values: object) -> str:
    return template(name).format(**values)
