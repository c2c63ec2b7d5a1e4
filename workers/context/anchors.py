"""Anchors: the identifiers in a text, found by their form in any language, with a few words of context."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import log2

from workers.context import tokens
from workers.context.redact import redact

_MONTH = (
    r"(?i:jan|feb|f[eé]v|m[aä]r|a[pbv]r|ma[iyg]|ju[nli]|giu|lug|aug|ago|ao[uû]|se[pt]|o[ckut]t|nov|d[eéi][cz]|ene|gen"
    r"|янв|фев|мар|апр|мая|июн|июл|авг|сен|окт|ноя|дек)"
    r"(?i:uary?|ruary?|ch|il|e|y|ust|t|t?embe?r[eo]?|ober|[eu]i?ro|rero|zo|ço|o|[ih]o|sto|tiembre|iembre|[ou]br[eo]"
    r"|vier|rier|s|n|llet|z|i|[а-я]{1,5})?\b"
)
_CURRENCY = r"(?:USD|EUR|GBP|CHF|JPY|CNY|INR|BRL|RUB|PLN|[Ee]uros?|dollars?|pounds|pesos|reais|zł|руб|[$€£¥₽₹元円원])"
_FIGURE = r"\d{1,12}+(?:[.,'\u00a0\u202f]\d{1,3}+){0,5}+"
_NAME = r"[\w.@+~-]{1,100}+"
_EXTENSION = (
    r"py|[jt]sx?|json|ya?ml|toml|ini|cfg|conf|env|md|txt|csv|pdf|docx?|xlsx?|pptx?|html|css|xml|sql|sh|go|rs|java|rb"
    r"|cpp|log|zip|gz|png|jpe?g|svg"
)

# The first form that fits wins. Word characters are ASCII, so that an id is found in text that has no spaces.
_FORMS = {
    "url": r"(?:[a-z][a-z0-9+]{1,15}+://|www\.)[^\s<>\"'`\\|\u3000-\u303f\uff00-\uffef]{2,1000}(?<![.,;:!?)\]}*])",
    "email": r"[\w.+-]{1,64}+@[\w-]{1,63}+(?:\.[\w-]{1,63}+){1,6}+",
    "hash": r"[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}|(?=\d*+[a-f])(?=[a-f]*+\d)[0-9a-f]{7,128}+(?![\w-])",
    "address": r"\d{1,3}+(?:\.\d{1,3}+){3}(?:[:/]\d{1,5}+)?|[0-9a-fA-F]{2,4}+(?:::?[0-9a-fA-F]{1,4}+){3,7}+",
    "date": r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d[\d:.]{0,13}+Z?)?(?![\w-])|\d\d?[./]\d\d?[./](?:19|20)\d\d\b"
    r"|(?:\d{4}[年년] ?)?\d\d?[月월] ?\d\d?[日号일]"
    rf"|\d\d?(?:st|nd|rd|th|er|\.)? (?:of |de )?(?u:{_MONTH})(?:,? (?:de )?\d{{4}})?"
    rf"|(?u:{_MONTH}) \d\d?(?:st|nd|rd|th)?\b(?:, \d{{4}})?|\d\d?:\d\d(?::\d\d)?(?: ?[apAP][mM])?\b|\d\d? ?[ap]m\b",
    "amount": rf"(?:R?\$|[€£¥₽₹]|(?:USD|EUR|GBP|CHF) ) ?{_FIGURE}[kKM]?|{_FIGURE} ?[万千]?{_CURRENCY}",
    "phone": r"\+\d(?:[ .()-]{0,2}\d){7,14}+|(?:\(\d{2,4}\) ?|\d{3}[.-])\d{3,5}[ .-]\d{4}\b(?!-)"
    r"|0\d(?:[ -]?\d){8,10}\b",
    "version": r"(?:v\d{1,4}+|\d{1,4}+\.\d{1,4}+)(?:\.\d{1,5}+){1,2}+(?:[-+]?[a-z][a-z0-9.]{0,20}(?<!\.))?",
    "path": rf"(?:(?:~|\.\.?)?/{_NAME}|{_NAME}(?=/{_NAME}/|/[\w-]{{1,100}}+\.\w))(?:/{_NAME}){{1,30}}+"
    rf"|[A-Z]:(?:\\{{1,2}}{_NAME}){{1,30}}+|(?:~/)?[\w-]{{1,100}}(?:\.[\w-]{{1,30}}){{0,3}}?\.(?:{_EXTENSION})\b",
    "host": r"(?:[a-z0-9-]{1,63}+\.){1,6}(?:com|org|net|io|dev|app|ai|co|edu|gov|internal|local|cloud)\b"
    r"(?:/[\w/-]{1,200})?",
    "account": r"[A-Z]{2}\d\d(?: [A-Z0-9]{4}\b){2,7}(?: \d{1,3}\b)?",
    "id": r"(?=[\w/-]{0,60}?\d)(?=[\w/-]{0,60}?[A-Za-z])(?!\d{1,4}-?[A-Za-z][a-z]{0,7}(?![\w-]))"
    r"[A-Za-z0-9]\w{0,127}+(?:[-/]\w{1,64}+){0,8}+(?<=[\w/-]{4})|#\d{2,12}+|\d{2,12}+(?:-\d{2,12}+){1,6}+(?<=[\d-]{8})",
    "name": r"@[A-Za-z]\w{2,31}+|[A-Z]{5,8}\b|[a-z]{2,20}+(?:-[a-z]{2,20}+){2,5}+",
    "number": r"\d{1,12}+(?:[.,]\d{1,6}+){1,4}+%?|\d{3,40}+|\d\d?%",
}
_PLAIN_WORD = r"[A-Za-z][a-z]{0,30}+(?:[,\"')?!]|\.?\s(?!\d))"
_ANCHOR = re.compile(
    rf"(?=[\w$€£¥₽₹+(~./#@])(?<!\w)(?!{_PLAIN_WORD})(?:{'|'.join(f'(?P<{k}>{form})' for k, form in _FORMS.items())})",
    re.ASCII,
)

_WORTH = {"date": 2, "amount": 3, "number": 1, "name": 1, "version": 3, "path": 4, "host": 4}
_MOST_WORTH = 5
_ID_PREFIX = re.compile(r"[A-Za-z]{1,12}[-_]|[A-Za-z]{2,12}(?=\d)|#")
_LAST_WORD = re.compile(r"([^\W\d]+)\W*\Z")
_BREAK = re.compile(r"\n|[.!?] |[。！？]|[{}\[\]]|\", ")
_DIFF_FILE = re.compile(r"(?:\+\+\+|---|diff --git) \Z")
_NOISE = re.compile(r"[\s\"`*|\\]+")

_READ_HEAD, _READ_TAIL = 40_000, 10_000
"""Of a huge text only the ends are read here, in characters. Recall finds the rest."""


@dataclass(frozen=True, slots=True)
class Anchor:
    kind: str
    value: str
    start: int

    @property
    def end(self) -> int:
        return self.start + len(self.value)

    @property
    def worth(self) -> int:
        """From 1 to 5: how likely it is to be asked for again, and how hard it is to guess."""
        if self.kind == "number" and self.value.isdigit() and len(self.value) > 4:
            return 4
        return _WORTH.get(self.kind, _MOST_WORTH)

    @property
    def shape(self) -> str:
        """What a value that replaces this one would have in common with it."""
        if self.kind == "id" and (prefix := _ID_PREFIX.match(self.value)):
            return prefix[0].lower()
        return "id" if self.kind == "name" else self.kind


def find(text: str) -> Iterator[Anchor]:
    for match in _ANCHOR.finditer(text):
        yield Anchor(match.lastgroup or "", match[0].rstrip("."), match.start())


def in_context(text: str, anchors: Sequence[Anchor], before: int, after: int) -> str:
    """The stretch that holds these anchors, with whole words of its sentence within so many characters."""
    start, end = anchors[0].start, anchors[-1].end
    left, right = text[max(start - before, 0) : start], text[end : end + after]
    if len(parts := _BREAK.split(left)) > 1:
        left = parts[-1]
    elif start > before:
        left = left.split(" ", 1)[-1]
    if len(parts := _BREAK.split(right)) > 1:
        right = parts[0]
    elif end + after < len(text):
        right = right.rsplit(" ", 1)[0]
    return _NOISE.sub(" ", left + text[start:end].replace("\\", "\0") + right).replace("\0", "\\").strip(" ,.:")


def most_useful(text: str) -> list[Anchor]:
    """Each value once, best first. One of a kind comes before the hundredth line of a listing."""
    first: dict[str, Anchor] = {}
    for anchor in find(text):
        first.setdefault(anchor.value, anchor)
    families = {anchor: _family(text, anchor) for anchor in first.values()}
    sizes = Counter(families.values())
    seen: Counter[str] = Counter()
    scores = {}
    for anchor, family in families.items():
        seen[family] += 1
        changed = _DIFF_FILE.search(text, max(anchor.start - 12, 0), anchor.start)
        scores[anchor] = _MOST_WORTH if changed else anchor.worth - log2(seen[family] * sizes[family]) / 3
    return sorted(scores, key=scores.__getitem__, reverse=True)


def _family(text: str, anchor: Anchor) -> str:
    label = _LAST_WORD.search(text[max(anchor.start - 20, 0) : anchor.start])
    return f"{label[1] if label else ''} {anchor.shape}"


def identifiers(text: str, budget_tokens: int) -> str:
    """The most useful identifiers of a text, each after its label, on one line and in the text's order."""
    text = redact(text)
    if len(text) > _READ_HEAD + _READ_TAIL:
        text = f"{text[:_READ_HEAD].rpartition(' ')[0]}\n{text[-_READ_TAIL:].partition(' ')[2]}"
    chosen: dict[int, str] = {}
    for anchor in most_useful(text)[: max(budget_tokens, 0) // 3]:
        item = in_context(text, [anchor], before=24, after=0)
        cost = tokens.count(f"; {item}") + 1
        if cost <= budget_tokens and not any(anchor.value in other for other in chosen.values()):
            chosen[anchor.start] = item
            budget_tokens -= cost
    return "; ".join(chosen[start] for start in sorted(chosen))
