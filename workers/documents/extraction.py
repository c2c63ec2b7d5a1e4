"""From a file's bytes to its text, within limits that a hostile file cannot pass."""

import asyncio
import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import PurePath

from w3lib.encoding import html_to_unicode

from gateway.domain.problem import Problem
from gateway.domain.text import decoded, storable
from workers.documents import reader

_FORMATS = {
    ".pdf": "PDF",
    "application/pdf": "PDF",
    ".docx": "DOCX",
    "application/vnd.openxmlformats-officedocument.wordprocessingml.document": "DOCX",
    ".html": "HTML",
    ".htm": "HTML",
    ".xhtml": "HTML",
    "text/html": "HTML",
    "application/xhtml+xml": "HTML",
}
SUFFIXES = frozenset({".md", ".markdown", ".mdx", ".rst", ".txt", *(key for key in _FORMATS if key[0] == ".")})
"""Of the files that are taken from a folder."""

AT_ONCE = 2
_readers = ThreadPoolExecutor(AT_ONCE, thread_name_prefix="extract")


@dataclass(frozen=True, slots=True)
class ParseLimits:
    megabytes: int
    characters: int
    seconds: int

    def check_size(self, name: str, size: int) -> None:
        if size > self.megabytes << 20:
            raise Problem(f"{name} is larger than {self.megabytes} MB.")


UNTRUSTED = ParseLimits(megabytes=25, characters=5_000_000, seconds=60)
OPERATORS = ParseLimits(megabytes=200, characters=40_000_000, seconds=900)


@dataclass(frozen=True, slots=True)
class Extracted:
    pages: tuple[str, ...]
    paged: bool = False
    """Only a PDF has pages. Any other file is one."""

    @property
    def text(self) -> str:
        if not self.paged:
            return self.pages[0]
        return "\n\n".join(f"[page {number}]\n{page}" for number, page in enumerate(self.pages, 1))

    @property
    def extent(self) -> str:
        """As in "12 pages"."""
        count, unit = (len(self.pages), "page") if self.paged else (self.pages[0].rstrip().count("\n") + 1, "line")
        return f"{count:,} {unit}{'s' * (count != 1)}"


async def extract(
    content: bytes, name: str, media_type: str = "", limits: ParseLimits = UNTRUSTED, charset: str | None = None
) -> Extracted:
    """The text of a PDF, DOCX, HTML or plain file. Raises a `Problem` that starts with `name` if there is none."""
    limits.check_size(name, len(content))
    kind = format_of(content, name, media_type)
    return await asyncio.get_running_loop().run_in_executor(_readers, _extract, content, name, kind, limits, charset)


def format_of(content: bytes, name: str, media_type: str) -> str | None:
    """`None` stands for plain text."""
    if content.startswith(b"%PDF-"):
        return "PDF"
    return _FORMATS.get(media_type.partition(";")[0].strip().lower()) or _FORMATS.get(PurePath(name).suffix.lower())


def _extract(content: bytes, name: str, kind: str | None, limits: ParseLimits, charset: str | None) -> Extracted:
    if kind == "HTML":  # As a browser reads it. Its parser would overlook the charset that it declares.
        content = html_to_unicode(charset and f"text/html; charset={charset}", content)[1].encode()
    pages = _parse(content, name, kind, limits) if kind and content else [decoded(content, name, charset or "UTF-8")]
    if sum(map(len, pages)) > limits.characters:
        raise Problem(f"{name} has more than {limits.characters:,} characters of text.")
    if not any(page.strip() for page in pages):
        raise Problem(f"{name} holds no text{': a scan needs OCR first' if kind == 'PDF' and content else ''}.")
    cleaned = (storable(page).replace("\r\n", "\n").replace("\r", "\n") for page in pages)
    return Extracted(tuple(cleaned), paged=kind == "PDF")


def _parse(content: bytes, name: str, kind: str, limits: ParseLimits) -> list[str]:
    try:
        done = subprocess.run(
            [sys.executable, "-P", reader.__file__, kind, str(limits.seconds), str(limits.characters)],
            input=content,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env={"PYTHONPATH": os.pathsep.join(filter(None, sys.path))},  # And no secrets.
            timeout=limits.seconds,
        )
    except subprocess.TimeoutExpired:
        raise Problem(f"{name} takes more than {limits.seconds} s to read.") from None
    if done.returncode == reader.REFUSED:
        raise Problem(f"{name} {done.stdout.decode()}.")
    if done.returncode:
        raise Problem(f"{name} is damaged, or is not a {kind} file.")
    pages: list[str] = json.loads(done.stdout)
    return pages
