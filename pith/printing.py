"""Printing what others wrote, so that a terminal shows it and does not obey it."""

import json
import logging
import sys
from collections.abc import Iterable, Sequence
from datetime import datetime
from zoneinfo import ZoneInfo

from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from gateway.domain.problem import Problem
from gateway.platforms.terminal.text import inert
from gateway.settings.schema import Config
from pith import logs

_LONGEST_CELL = 1000


def log_warnings(config: Config) -> None:
    """For a command that runs the workers' code, whose log would otherwise mix with what it prints."""
    logs.configure(logging.WARNING, config)


def print_json(value: object) -> None:
    """In ASCII, so every control character is escaped."""
    print(json.dumps(value, indent=2, default=float))


def print_problems(problems: Iterable[str]) -> None:
    for problem in problems:
        print(inert(problem), file=sys.stderr)


def print_utf8(text: str) -> int:
    """Whatever the locale, and past Python's buffer, so that a full disk is met here and not again at exit."""
    try:
        with open(sys.stdout.fileno(), "wb", closefd=False) as output:
            return output.write(text.encode())
    except BrokenPipeError:
        raise
    except OSError as error:
        raise Problem(f"The output was cut short: {error.strerror}.") from None


def one_line(text: str, most: int = 200) -> str:
    line = inert(" ".join(text.split(maxsplit=most)))
    return line if len(line) <= most else line[: most - 1] + "…"


def local(moment: datetime, timezone: str) -> str:
    return f"{moment.astimezone(ZoneInfo(timezone)):%Y-%m-%d %H:%M}"


def print_table(headings: Sequence[str], rows: Iterable[Sequence[str]], numbers: Sequence[str] = ()) -> None:
    """The columns named in `numbers` are set to the right. Into a pipe, a row is never folded."""
    columns = (Column(name, justify="right" if name in numbers else "left", overflow="fold") for name in headings)
    table = Table(*columns, box=None, pad_edge=False)
    for row in rows:
        table.add_row(*(Text(one_line(cell, _LONGEST_CELL)) for cell in row))
    (Console() if Console().is_terminal else Console(width=1000)).print(table)
