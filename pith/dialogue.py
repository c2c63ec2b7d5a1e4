"""Asking in the terminal. Answers may also be piped in, one a line."""

import getpass
import signal
import sys
from collections.abc import Mapping
from typing import TypeVar

from gateway.domain.problem import Problem

T = TypeVar("T", bound=str)

_YES = ("y", "yes")


def ask(question: str, default: str = "") -> str:
    """Until there is an answer, or a default to stand for one."""
    while not (answer := _read(f"{question} [{default}]: " if default else f"{question}: ") or default):
        pass
    return answer


def ask_secret(question: str) -> str:
    return _read(f"{question}: ", hidden=True)


def confirm(question: str, *, default: bool = True) -> bool:
    while (answer := _read(f"{question} [{'Y/n' if default else 'y/N'}] ").lower()) not in ("", *_YES, "n", "no"):
        pass
    return answer in _YES if answer else default


def require_yes(question: str) -> None:
    """Before what cannot be taken back: anything but a yes is a `Problem`."""
    print(f"{question} [y/N] ", end="", file=sys.stderr, flush=True)
    # An event loop's own handler would let the first Ctrl-C pass while this waits.
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        answer = answer_to("")
    except KeyboardInterrupt:
        answer = None
    finally:
        signal.signal(signal.SIGINT, handler)
    if answer is None:
        raise Problem("\nThere was no answer, so nothing was done. --yes goes ahead without asking.")
    if answer.strip().lower() not in _YES:
        raise Problem("Nothing was done.")


def choose(question: str, options: Mapping[T, str], default: T) -> T:
    """By number or by name."""
    answers: dict[str, T] = {}
    for number, (name, meaning) in enumerate(options.items(), 1):
        print(f"  {number}  {name:<19}{meaning}")
        answers |= {str(number): name, name: name}
    while (answer := ask(question, default).lower()) not in answers:
        print(f"Give a name from the list, or a number from 1 to {len(options)}.")
    return answers[answer]


def answer_to(prompt: str, *, hidden: bool = False) -> str | None:
    """`None` once the input has ended."""
    try:
        return getpass.getpass(prompt) if hidden and sys.stdin.isatty() else input(prompt)
    except EOFError:
        return None


def _read(prompt: str, *, hidden: bool = False) -> str:
    if (answer := answer_to(prompt, hidden=hidden)) is None:
        raise Problem("\nThe answers ran out. What was saved stays, and `pith setup` can be run again.")
    if not sys.stdin.isatty():
        print()
    return answer.strip()
