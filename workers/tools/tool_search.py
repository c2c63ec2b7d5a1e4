"""Two fixed tools that stand for any number of others, so that loading one never changes the cached prefix."""

import asyncio
import json
import re
from collections.abc import Collection
from functools import lru_cache
from itertools import islice

from pydantic import JsonValue, field_validator

from gateway.domain.prompt import ToolSpec
from workers.context.tokens import clip
from workers.tools.mcp.catalog import PREFIX
from workers.tools.offer import REMOTE_PRIORITY, Bundle
from workers.tools.ranking import Item, Ranking
from workers.tools.specs import cost, describe
from workers.tools.tool import Arguments, Result, Scope, Tool

HITS = 5
FURTHER_NAMES = 15
SERVER_NAMES_TOKENS = 80

_KEYWORD = re.compile(r'"type":"\w+"|"(?:properties|description|required|items|enum|default|additionalProperties)":')


class Search(Arguments):
    query: str
    """What the tool should do, in English, or its name."""


class Use(Arguments):
    name: str
    arguments: dict[str, JsonValue] = {}  # noqa: RUF012

    @field_validator("arguments", mode="before")
    @classmethod
    def _decoded(cls, value: object) -> object:
        """Models often send a nested object as text."""
        return json.loads(value or "{}") if isinstance(value, str) else value


async def find_tools(scope: Scope, search: Search) -> Result:
    found = await asyncio.to_thread(best, scope.runtime.toolbox.usable(scope), search.query)
    if not found:
        return Result("No tool matches. Try other words, or a server's name.")
    # Schemas are given best first while they fit in a page. Asking for one by name always gives it.
    room = scope.page_tokens
    parts: list[str] = []
    for spec in found[:HITS]:
        room -= cost(spec)
        if parts and room < 0:
            parts.append(f"{spec.name}: {clip(spec.description, 20)} (search for its name to see its parameters)")
        else:
            parts.append(f"{spec.name}: {spec.description}\n{spec.parameters}")
    if further := found[HITS:]:
        parts.append(f"Less likely, and shown in full if asked for by name: {', '.join(spec.name for spec in further)}")
    return Result("\n\n".join(parts))


def best(specs: tuple[ToolSpec, ...], query: str) -> list[ToolSpec]:
    if named := [spec for spec in specs if spec.name == query.strip()]:
        return named
    return [specs[place] for place in islice(_ranking(specs).search(query), HITS + FURTHER_NAMES)]


@lru_cache(maxsize=8)
def _ranking(specs: tuple[ToolSpec, ...]) -> Ranking:
    return Ranking([_item(spec) for spec in specs])


def _item(spec: ToolSpec) -> Item:
    server, _, name = spec.name.removeprefix(PREFIX).rpartition("__")
    return Item(name, spec.description, _KEYWORD.sub(" ", spec.parameters), server)


FIND = Tool("find_tools", "Search for more tools", Search, find_tools)
USE = describe(
    "use_tool",
    "Call a tool that find_tools gave.",
    {"properties": {"name": {"type": "string"}, "arguments": {"type": "object"}}, "required": ["name"]},
)


def bundle(servers: Collection[str]) -> Bundle:
    """The model searches only for what it has reason to expect, so it is told the servers' names."""
    names = clip(", ".join(sorted(servers)), SERVER_NAMES_TOKENS)
    find = describe(FIND.name, f"{FIND.description}: {names}.", Search.model_json_schema())
    return Bundle((find, USE), cost(find) + cost(USE), REMOTE_PRIORITY)
