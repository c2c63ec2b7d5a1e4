"""Deciding which tools and skills stand in the prompt. It is pure, so every worker decides alike."""

from collections.abc import Sequence
from dataclasses import dataclass

from gateway.domain.cut import Section
from gateway.domain.prompt import ToolSpec
from gateway.settings.tools import ToolSearch
from workers.tools.mcp.catalog import RemoteTool

WINDOW_SHARE = 12
"""Tools take at most a twelfth of the window."""
INLINE_TOKENS = 2500
"""With `tool_search: auto`, MCP tools stand in the prompt up to this size, or half of the tools' share."""
MAX_TOOLS = 128
"""OpenAI refuses more."""
REMOTE_PRIORITY = 2


@dataclass(frozen=True, slots=True)
class Offer:
    tools: tuple[ToolSpec, ...]
    tool_tokens: int
    sections: tuple[Section, ...] = ()
    skills: frozenset[str] = frozenset()
    """The skills whose text may be shown."""


@dataclass(frozen=True, slots=True)
class Bundle:
    """Tools that are offered together or not at all."""

    specs: tuple[ToolSpec, ...]
    tokens: int
    priority: int


def arrange(
    own: Sequence[Bundle], remote: Sequence[RemoteTool], search: Bundle, mode: ToolSearch, window: int
) -> Offer:
    """Fill the tools' share of the window by priority. `search` stands for `remote` if that is too large."""
    room = window // WINDOW_SHARE
    bundles = list(own)
    if remote:
        inline = Bundle(tuple(tool.spec for tool in remote), sum(tool.tokens for tool in remote), REMOTE_PRIORITY)
        # Even `off` yields where the request would be refused, or leave no room for the conversation.
        most = {"on": 0, "auto": min(INLINE_TOKENS, room // 2), "off": window // 4}[mode]
        if inline.tokens > most or len(own) + len(remote) > MAX_TOOLS:
            bundles.append(search)
        else:
            bundles.append(inline)
            room += inline.tokens if mode == "off" else 0
    specs: list[ToolSpec] = []
    tokens = 0
    for bundle in sorted(bundles, key=lambda bundle: (bundle.priority, bundle.specs[0].name)):
        if not specs or tokens + bundle.tokens <= room:
            specs += bundle.specs
            tokens += bundle.tokens
    return Offer(tuple(sorted(specs, key=lambda spec: spec.name)), tokens)
