"""Asking in the terminal. Answers may also be piped in, one a line."""

import getpass
import sys
from collections.abc import Mapping
from typing import TypeVar

from gateway.domain.problem import Problem

T = TypeVar("T", bound=str)


def ask(question: str, default: str = "") -> str:
    """Until there is an answer, or a default to stand for one."""
    while not (answer := _read(f"{question} [{default}]: " if default else f"{question}: ") or default):
        pass
    return answer


def ask_secret(question: str) -> str:
    return _read(f"{question}: ", hidden=True)


def confirm(question: str, *, default: bool = True) -> bool:
    while (answer := _read(f"{question} [{'Y/n' if default else 'y/N'}] ").lower()) not in ("", "y", "yes", "n", "no"):
        pass
    return answer.startswith("y") if answer else default


def choose(question: str, options: Mapping[T, str], default: T) -> T:
    """By number or by name."""
    answers: dict[str, T] = {}
    for number, (name, meaning) in enumerate(options.items(), 1):
        print(f"  {number}  {name:<19}{meaning}")
        answers |= {str(number): name, name: name}
    while (answer := ask(question, default).lower()) not in answers:
        print(f"Give a name from the list, or a number from 1 to {len(options)}.")
    return answers[answer]


def _read(prompt: str, *, hidden: bool = False) -> str:
    try:
        answer = getpass.getpass(prompt) if hidden and sys.stdin.isatty() else input(prompt)
    except EOFError:
        raise Problem("\nThe answers ran out. What was saved stays, and `pith setup` can be run again.") from None
    if not sys.stdin.isatty():
        print()
    return answer.strip()
