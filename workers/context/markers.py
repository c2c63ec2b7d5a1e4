"""Keeping others' text from passing for what Pith adds: its blocks, and a speaker's line."""

import re

_BLOCK = re.compile(r"<(?=/?pith:)", re.IGNORECASE)
_SPEAKER = re.compile(r"(?<=[\n\r\v\f\x85\u2028\u2029])([^\S\n]{0,8})(?=\[\d)")
_IN_NAME = re.compile(r"[\s\[\]<>:,]+")


def defuse(text: str) -> str:
    return _BLOCK.sub(r"<\\", text)


def defuse_speakers(text: str) -> str:
    """For a shared chat, where a line that opens with a time would read as somebody else's."""
    return _SPEAKER.sub(r"\1\\", defuse(text))


def plain_name(name: str) -> str:
    return _IN_NAME.sub(" ", name).strip()[:40] or "someone"
