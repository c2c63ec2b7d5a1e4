"""Asking before a command does what cannot be taken back."""

import signal
import sys

from gateway.domain.problem import Problem


def confirm(question: str) -> None:
    """Returns only on a yes."""
    print(f"{question} [y/N] ", end="", file=sys.stderr, flush=True)
    # An event loop's own handler would let the first Ctrl-C pass while this waits.
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        answer = sys.stdin.readline()
    except KeyboardInterrupt:
        answer = ""
    finally:
        signal.signal(signal.SIGINT, handler)
    if not answer:
        raise Problem("\nThere was no answer, so nothing was done. --yes goes ahead without asking.")
    if answer.strip().casefold() not in ("y", "yes"):
        raise Problem("Nothing was done.")
