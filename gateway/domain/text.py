"""Text that Postgres can store and UTF-8 can carry."""

import re

_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")


def storable(text: str) -> str:
    """Replace NUL and lone surrogates, which JSON lets through, with the replacement character."""
    return _UNSTORABLE.sub("\ufffd", text)
