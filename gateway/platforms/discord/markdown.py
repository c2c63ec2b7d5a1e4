"""Rewrite CommonMark in Discord's dialect, which has no tables, rules, images, deep headings or nested quotes."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache

from markdown_it import MarkdownIt
from markdown_it.token import Token
from markdown_it.tree import SyntaxTreeNode as Node
from rich.cells import cell_len

TABLE_WIDTH = 64
"""A wider table would wrap in a code block, so it becomes a list."""

_MAX_NESTING = 40
_MAX_TOKENS = 12_000
_MAX_LINK_CHARACTERS = 50_000
_WEB = re.compile(r"https?://[^\s<>]+")
_LOOKS_LIKE_MARKUP = re.compile(
    r"""(?P<kept>https?://[^\s<>]+|<a?:\w+:\d+>)
    | \\(?![^\W_]|[ ]) | `
    | (?<![ ])\* | \*(?![ ])
    | (?<![^\W_])_ | _(?![^\W_])
    | ~(?=~) | (?<=~)~ | \|(?=\|) | (?<=\|)\| | \](?=\()""",
    re.VERBOSE,
)
_OPENS_A_BLOCK = re.compile(r"^( *)(?=(?:\#{1,3}|-\#|>|>>>) )", re.MULTILINE)
_WRAPPERS = {"strong": "**", "em": "*", "s": "~~"}


@dataclass(frozen=True, slots=True)
class Block:
    text: str
    language: str | None = None
    """Set for code, if only to nothing."""
    tight: bool = False
    """No blank line stands before it."""


@cache
def _parser() -> MarkdownIt:
    # With HTML off, `Vec<T>` and real tags alike stay on show as text.
    options = {"html": False, "maxNesting": _MAX_NESTING, "inline_definitions": True}
    return MarkdownIt("commonmark", options).enable(["table", "strikethrough"])


def escape(text: str) -> str:
    """Escape only what Discord would take for markup, so that copied text stays clean."""
    return _LOOKS_LIKE_MARKUP.sub(lambda found: found["kept"] or f"\\{found[0]}", text)


def render(markdown: str) -> list[Block]:
    """What is past the limits, or would come out blank, is shown as it was written."""
    tokens = _parser().parse(markdown)
    flat = [each for token in tokens for each in (token, *(token.children or ()))]
    links = [_target(each) for each in flat if each.attrs]
    # The parser drops what lies deeper than its limit. And a short text can stand for a huge one, through a table's
    # missing cells or one long link used many times.
    shallow = all(each.level < _MAX_NESTING - 1 for each in flat)
    if shallow and len(flat) <= _MAX_TOKENS and sum(map(len, links)) <= _MAX_LINK_CHARACTERS:
        source = _Source(re.split(r"\r\n?|\n", markdown), set(links))
        if blocks := [block for block in _blocks(Node(tokens).children, source) if block.text.strip()]:
            return blocks
    return [Block(_lines(escape(markdown.strip())))] if markdown.strip() else []


@dataclass(frozen=True, slots=True)
class _Source:
    lines: Sequence[str]
    linked: set[str]

    def of(self, node: Node) -> str:
        return "\n".join(self.lines[slice(*node.map)]) if node.map else ""


def _blocks(nodes: Sequence[Node], source: _Source, *, quoted: bool = False) -> Iterator[Block]:
    for node in nodes:
        match node.type:
            case "paragraph":
                yield Block(_lines(_inline(node)), tight=node.hidden)
            case "heading" if title := _inline(node).replace("\n", " "):
                yield Block(f"{'#' * min(int(node.tag[1]), 3)} {title}")
            case "fence" | "code_block":
                code = _code(node.content, node.info)
                if caption := node.info.strip().removeprefix(code.language or "").strip():
                    yield Block(_lines(escape(caption)))
                yield code
            case "hr":
                yield Block("─" * 12)
            case "table":
                yield _table(node, source)
            case "definition" if node.meta["url"] not in source.linked:
                yield Block(escape(source.of(node).strip()), tight=True)
            case "blockquote":
                for block in _blocks(node.children, source, quoted=True):
                    yield block if quoted else _indented(block, "> ", "> ", block.tight)
            case "bullet_list" | "ordered_list":
                yield from _list(node, source, quoted)


def _list(node: Node, source: _Source, quoted: bool) -> Iterator[Block]:
    nested = node.parent is not None and node.parent.type == "list_item"
    for index, item in enumerate(node.children):
        marker = f"{int(node.attrs.get('start', 1)) + index}. " if node.type == "ordered_list" else "- "
        indent = " " * len(marker)
        blocks = list(_blocks(item.children, source, quoted=quoted))
        if not blocks or blocks[0].language is not None:
            blocks.insert(0, Block(""))
        yield _indented(blocks[0], marker, indent, tight=nested or index > 0)
        yield from (_indented(block, indent, indent, tight=True) for block in blocks[1:])


def _indented(block: Block, first: str, later: str, tight: bool) -> Block:
    """Code stays at the margin, since Discord would keep the indent as part of it."""
    if block.language is not None:
        return block
    return Block(first + block.text.replace("\n", f"\n{later}"), tight=tight)


def _code(text: str, info: str = "") -> Block:
    # Three backticks end a block wherever they stand, and cannot be escaped. A zero-width space parts them.
    language = re.match(r"[A-Za-z0-9+#.-]{0,20}", info.strip())
    return Block(re.sub(r"``(?=`)", "``\u200b", text.rstrip("\n")), language[0] if language else "", tight=True)


def _lines(text: str) -> str:
    return _OPENS_A_BLOCK.sub(r"\1\\", text)


def _inline(node: Node, within: frozenset[str] = frozenset()) -> str:
    match node.type:
        case "text":
            return escape(node.content)
        case "softbreak" | "hardbreak":
            return "\n"
        case "code_inline" if "``" in node.content:
            return escape(node.content)
        case "code_inline":
            return f"`` {node.content} ``" if "`" in node.content else f"`{node.content}`"
    inner = "".join(_inline(child, within | {node.type}) for child in node.children)
    if node.type in ("link", "image"):
        return _link(inner, node)
    mark = "" if node.type in within else _WRAPPERS.get(node.type, "")
    return mark + inner + mark


def _link(label: str, node: Node) -> str:
    """Discord masks web links only, and not behind a label that holds an address or brackets."""
    url = _target(node)
    title = f" ({escape(str(node.attrs['title']))})" if node.attrs.get("title") else ""
    if node.markup == "autolink" or not url or label == url:
        return label + title
    if _WEB.fullmatch(url) and label.strip() and not re.search(r"://|[\[\]\n]", label):
        return f"[{label}]({url.replace('(', '%28').replace(')', '%29')}){title}"
    return f"{label} ({f'<{url}>' if _WEB.fullmatch(url) else escape(url)}){title}".lstrip()


def _target(node: Node | Token) -> str:
    return str(node.attrs.get("href") or node.attrs.get("src") or "")


def _plain(node: Node) -> str:
    return node.content if node.type in ("text", "code_inline") else "".join(map(_plain, node.children))


def _table(table: Node, source: _Source) -> Block:
    rows = [row.children for section in table.children for row in section.children]
    written = source.of(table)
    if _letters(written) > sum(_letters(cell.children[0].content) for row in rows for cell in row):
        return _code(written)  # A row has more cells than the head, and the parser has dropped them.
    cells = [[_plain(cell) for cell in row] for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
    if sum(widths) + 2 * (len(widths) - 1) <= TABLE_WIDTH and not any(map(_target, _spans(table))):
        right = [cell.attrs.get("style") == "text-align:right" for cell in rows[0]]
        cells.insert(1, ["─" * width for width in widths])
        return _code("\n".join("  ".join(map(_padded, row, widths, right)).rstrip() for row in cells))
    head = [_inline(cell, frozenset({"strong"})) for cell in rows[0]]
    lines = [
        f"{'  ' if column else '- '}{f'**{name}:** ' if name else ''}{_inline(cell)}"
        for row in rows[1:]
        for column, (name, cell) in enumerate(zip(head, row, strict=True))
    ]
    return Block("\n".join(lines) or " · ".join(head))


def _spans(node: Node) -> Iterator[Node]:
    return (each for each in node.walk() if each.type in ("link", "image"))


def _letters(text: str) -> int:
    return sum(map(str.isalnum, text))


def _padded(text: str, width: int, right: bool) -> str:
    padding = " " * (width - cell_len(text))
    return padding + text if right else text + padding
