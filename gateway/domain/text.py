"""Text as Pith keeps it: read from a file's bytes, and fit for Postgres and UTF-8."""

import re

import webencodings

from gateway.domain.problem import Problem

_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")


def storable(text: str) -> str:
    """Replace NUL and lone surrogates, which JSON lets through, with the replacement character."""
    return _UNSTORABLE.sub("\ufffd", text)


def decoded(content: bytes, name: str, charset: str = "UTF-8") -> str:
    """A file's text, with plain line ends. A byte-order mark overrules `charset`, and nothing is guessed."""
    refusal = Problem(f"{name} is not {charset} text. If it is text, save it as UTF-8.")
    try:
        text, _ = webencodings.decode(content, charset, "strict")
    except (UnicodeError, LookupError):
        raise refusal from None
    if "\0" in text:  # Binary data, UTF-32, and UTF-16 with no mark can all decode without an error.
        raise refusal
    return text.replace("\r\n", "\n").replace("\r", "\n")
