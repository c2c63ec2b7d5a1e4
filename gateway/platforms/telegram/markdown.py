"""Markdown as Telegram's text and entities, with nothing left out and no link but a web link.

telegramify-markdown does the layout. By itself it drops HTML (`List<String>`), links in tables and surplus cells,
and trusts every link, so the parser's events are corrected on their way to it.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import islice, product

import pyromark
from pyromark.event import Event, Range
from telegramify_markdown import MessageEntity, RenderConfig
from telegramify_markdown.converter import EventWalker

_OPTIONS = pyromark.Options.ENABLE_TABLES | pyromark.Options.ENABLE_STRIKETHROUGH | pyromark.Options.ENABLE_TASKLISTS
_WEB_LINK = re.compile(r"https?://(?:[\w-]+\.)+[^\W\d_][\w-]+(?::\d{1,5})?(?:[/?#]\S*)?", re.IGNORECASE)
_LINK_CHARACTERS = 2000
_LINE_BREAK = re.compile(r"<br\s*/?>", re.IGNORECASE)
_DUNDER = re.compile(rb"__[a-z_]+__")

# Inside a list item, the library lets a block run into whatever stands beside it.
_NEEDS_A_BREAK = set(product(("text", "closes", "rule"), ("text", "opens", "rule"))) - {("text", "text")}
_MAX_EVENTS = 10_000
_MAX_GROWTH = 40_000
"""Characters of padding and indentation. Past either limit, which no prose nears, Markdown is shown as written."""

_STYLE = RenderConfig.isolated()
_STYLE.markdown_symbol.task_uncompleted = "\N{BALLOT BOX}"  # The library's own has a tick in it.
_STYLE.cite_expandable = False
_STYLE.markdown_symbol.unordered_list_item = "•"
for _level in range(1, 7):
    setattr(_STYLE.markdown_symbol, f"heading_level_{_level}", "")


def convert(markdown: str) -> tuple[str, list[MessageEntity]]:
    parsed = list(islice(pyromark.events_with_range(markdown, options=_OPTIONS), _MAX_EVENTS))
    if len(parsed) == _MAX_EVENTS:
        return markdown, []
    text, entities, _ = EventWalker(_STYLE, markdown).walk(tuple(_Corrector(markdown).events(parsed)))
    return (text, entities) if len(text) <= len(markdown) + _MAX_GROWTH and text.strip() else (markdown, [])


def _role(event: Event) -> str:
    match event:
        case "Rule":
            return "rule"
        case {
            "Start": "Paragraph" | "HtmlBlock" | {"Heading": _} | {"CodeBlock": _} | {"BlockQuote": _} | {"Table": _}
        }:
            return "opens"
        case {"End": "CodeBlock" | "Table" | {"Heading": _} | {"BlockQuote": _}}:
            return "closes"
        case {"Start": "Item" | {"List": _}} | {"End": "Paragraph" | "Item" | "HtmlBlock" | {"List": _}}:
            return "other"
    return "text"


class _Corrector:
    def __init__(self, markdown: str) -> None:
        self._source = markdown.encode()
        self._closers: list[list[Event]] = []
        """For each open link or image, what ends it."""
        self._targets: set[str] = set()
        self._quotes = 0
        self._in_table = False
        self._cell_end = 0

    def events(self, parsed: Sequence[tuple[Event, Range]]) -> Iterator[tuple[Event, Range]]:
        gaps, covered, previous = [], 0, ""
        for event, span in parsed:
            if (previous, role := _role(event)) in _NEEDS_A_BREAK:
                yield "SoftBreak", span
            previous = role
            if span["start"] > covered:
                gaps.append(self._text(covered, span["start"]))
            covered = max(covered, span["end"])
            yield from ((corrected, span) for corrected in self._corrected(event, span))
        gaps.append(self._text(covered, len(self._source)))
        # Between blocks stand the definitions of links. One that nothing refers to is a list of sources.
        lines = (line.strip() for gap in gaps for line in gap.splitlines())
        if unused := [line for line in lines if line and self._targets.isdisjoint(re.split(r"[\s<>]|\]:", line))]:
            paragraph: list[Event] = [{"Start": "Paragraph"}, {"Text": "\n".join(unused)}, {"End": "Paragraph"}]
            end = len(self._source)
            yield from ((event, Range(start=end, end=end)) for event in paragraph)

    def _corrected(self, event: Event, span: Range) -> list[Event]:
        match event:
            case {"Html": str(html)}:
                return [{"Text": html}]
            case {"InlineHtml": str(html)}:
                return ["SoftBreak"] if _LINE_BREAK.fullmatch(html) else [{"Text": html}]
            case {"Start": "HtmlBlock"}:
                return [{"Start": "Paragraph"}]
            case {"End": "HtmlBlock"}:
                return [{"End": "Paragraph"}]
            case {"Start": "Emphasis" | "Strong" | "Strikethrough" as style} | {
                "End": "Emphasis" | "Strong" | "Strikethrough" as style
            }:
                marks = self._literal_marks(str(style), span)
                return [{"Text": marks}] if marks else [event]
            case {"Start": {"Link": {"dest_url": str(target), "title": str(title), "link_type": kind}}}:
                return self._link(event, span, target, title, {"End": "Link"}, bare=kind in ("Autolink", "Email"))
            case {"Start": {"Image": {"dest_url": str(target), "title": str(title)}}}:
                return self._link(event, span, target, title, {"End": "Image"}, bare=False)
            case {"End": "Link" | "Image"}:
                return self._closers.pop()
            case {"Code": str(code)} if self._closers:  # Telegram lets no link hold code.
                return [{"Text": code}]
            case {"Start": {"BlockQuote": _}}:  # Nor a quotation another.
                self._quotes += 1
                return [event] if self._quotes == 1 else []
            case {"End": {"BlockQuote": _}}:
                self._quotes -= 1
                return [] if self._quotes else [event]
            case {"Start": {"Table": _}}:
                self._in_table = True
            case {"End": "Table"}:
                self._in_table = False
            case {"End": "TableCell"}:
                self._cell_end = span["end"]
            case {"End": "TableRow"} if surplus := self._text(self._cell_end, span["end"]).strip("| \t\r\n"):
                return [{"Start": "TableCell"}, {"Text": surplus}, {"End": "TableCell"}, event]
        return [event]

    def _literal_marks(self, style: str, span: Range) -> str:
        """The marks of `2*3*4`, `__init__` and `~5 to ~6`, which are no styles though Markdown reads them so."""
        start, end = span["start"], span["end"]
        marks = self._text(start, start + (1 if style == "Emphasis" else 2))
        if style == "Strikethrough":
            return "" if marks == "~~" else "~"
        inside_word = self._source[start - 1 : start].isalnum() and self._source[end : end + 1].isalnum()
        return marks if inside_word or _DUNDER.fullmatch(self._source, start, end) else ""

    def _link(self, event: Event, span: Range, target: str, title: str, end: Event, *, bare: bool) -> list[Event]:
        """A target that cannot be a link is shown, as code, so that Telegram makes no link of it either."""
        self._targets.add(target)
        after: list[Event] = [{"Text": f" ({title})"}] if title else []
        web = len(target) <= _LINK_CHARACTERS and _WEB_LINK.fullmatch(target)
        labelled = not self._text(span["start"], span["start"] + 64).removeprefix("[").lstrip().startswith("]")
        if web and labelled and not self._in_table and not self._closers:
            self._closers.append([end, *after])
            return [event]
        if target and not bare:
            after = [
                {"Text": " ("},
                {"Text": target} if web or self._closers else {"Code": target},
                {"Text": ")"},
                *after,
            ]
        self._closers.append(after)
        return []

    def _text(self, start: int, end: int) -> str:
        return self._source[start:end].decode(errors="ignore")
