"""Keeping out of the chat the thinking that some servers leave in a reply's text."""

import re
from collections.abc import Callable

_TAGS = ("<think>", "<thinking>", "<thought>")
_OPENING = re.compile("|".join(_TAGS))
_LONGEST = max(map(len, _TAGS)) + 1
_ORPHAN = re.compile(r"</think>[ \t]*(\n|\Z)")


class ThinkFilter:
    """Passes on the text outside think blocks, wherever the pieces are cut. A tag quoted as code is text."""

    def __init__(self, on_text: Callable[[str], None], *, starts_thinking: bool = False) -> None:
        self._on_text = on_text
        self._shown: list[str] = []
        self._held = ""
        self._in_code = False
        self._thought: list[str] = []
        self._closing = "</think>" if starts_thinking else ""
        self._presumed = starts_thinking
        self.started_thinking = False
        """The chat template had opened the block, so that the reply has only the closing tag."""

    def add(self, piece: str) -> None:
        text, self._held = self._held + piece, ""
        while text:
            text = self._skip(text) if self._closing else self._pass(text)

    def finish(self, *, cut_short: bool) -> str:
        """The whole text. A block that never closed was no thinking if the reply is complete and did not open it."""
        if not self._closing or (not cut_short and (self._presumed or self._shown)):
            self._show("".join(self._thought) + self._held)
        text = "".join(self._shown)
        orphan = _ORPHAN.search(text)
        if orphan and "<think>" not in text[: orphan.start()] and text.count("`", 0, orphan.start()) % 2 == 0:
            self.started_thinking = True
            return text[orphan.end() :].lstrip()
        return text

    def _pass(self, text: str) -> str:
        start = text.find("<")
        if start < 0:
            self._show(text)
            return ""
        self._show(text[:start])
        text = text[start:]
        if not self._in_code:
            if opening := _OPENING.match(text):
                self._thought, self._closing = [opening[0]], "</" + opening[0][1:]
                return text[opening.end() :]
            if any(tag.startswith(text) for tag in _TAGS):
                self._held = text
                return ""
        self._show("<")
        return text[1:]

    def _skip(self, text: str) -> str:
        _, closed, rest = text.partition(self._closing)
        if closed:
            self.started_thinking |= self._presumed
            self._thought, self._closing, self._presumed = [], "", False
            return rest
        self._thought.append(text[:-_LONGEST])
        self._held = text[-_LONGEST:]
        return ""

    def _show(self, text: str) -> None:
        if text := text if self._shown else text.lstrip("\r\n "):
            self._in_code ^= text.count("`") % 2 == 1
            self._shown.append(text)
            self._on_text(text)
