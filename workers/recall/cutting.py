"""Cutting a long text into passages, at the seams that it has."""

import re
from collections.abc import Iterator

from workers.recall.lexicon import IS_UNSPACED

_TERMINAL_CODES = re.compile(r"\x1b\[[0-9;?]{0,20}[A-Za-z]|[\x00-\x08\x0e-\x1f\x7f]")
_BLANKS = re.compile(r"[^\S\n]{2,}|[^\S\n ]")
_LINE_END = re.compile(r" ?\n[ \n]*")

# Best first: between records, lines, sentences, clauses and words.
_SEAMS = (("},", "}\n"), ("\n",), (". ", "? ", "! ", "。", "！", "？"), ("; ", ", ", '",', "，", "、"), (" ",))
_LONGEST_WORD = 1000


def cut(text: str, size: int) -> Iterator[str]:
    """Passages of at most about `size` characters, or half that in dense scripts, each on one line."""
    text = _LINE_END.sub("\n", _BLANKS.sub(" ", _TERMINAL_CODES.sub("", text))).strip()
    start = 0
    while start < len(text):
        room = size // 2 if len(IS_UNSPACED.findall(text, start, start + size)) > size // 4 else size
        end = len(text) if len(text) - start <= room * 1.25 else _seam(text, start + room // 3, start + room)
        if passage := text[start:end].replace("\n", " ").strip():
            yield passage
        start = end


def _seam(text: str, earliest: int, latest: int) -> int:
    for seams in _SEAMS:
        if ends := [found + len(seam) for seam in seams if (found := text.rfind(seam, earliest, latest)) >= 0]:
            return max(ends)
    # A long link is worth a long passage.
    rest = re.compile(rf"[!-~]{{0,{_LONGEST_WORD}}}").match(text, latest)
    return rest.end() if rest else latest
