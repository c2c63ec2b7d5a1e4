"""Text that a terminal shows and does not obey."""

import re

# C0 and C1 controls but for tab and newline, the overrides of text direction, and what UTF-8 cannot carry.
_COMMANDING = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def inert(text: str) -> str:
    return _COMMANDING.sub("\ufffd", text.replace("\r\n", "\n"))
