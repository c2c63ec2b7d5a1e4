"""Two fixed tools that stand for any number of others, so that loading one never changes the cached prefix."""

import asyncio
import json
from collections.abc import Collection
from functools import lru_cache
from itertools import islice

from pydantic import JsonValue, field_validator

from gateway.domain.prompt import ToolSpec
from workers.context.tokens import clip
from workers.tools.offer import REMOTE_PRIORITY, Bundle
from workers.tools.ranking import Item, Ranking
from workers.tools.specs import cost, describe, parameters_of
from workers.tools.tool import Arguments, Result, Scope, Tool

HITS = 5
SERVER_NAMES_TOKENS = 80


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
        return Result("No tool matches. Try other words.")
    # Schemas are given best first while they fit in a page. Asking for one by name always gives it.
    room, parts = scope.page_tokens, []
    for spec in found:
        room -= cost(spec)
        if parts and room < 0:
            parts.append(f"{spec.name}: {clip(spec.description, 20)} (search for its name to see its parameters)")
        else:
            parts.append(f"{spec.name}: {spec.description}\n{spec.parameters}")
    return Result("\n\n".join(parts))


def best(specs: tuple[ToolSpec, ...], query: str) -> list[ToolSpec]:
    if named := [spec for spec in specs if spec.name == query.strip()]:
        return named
    return [specs[place] for place in islice(_ranking(specs).search(query), HITS)]


@lru_cache(maxsize=8)
def _ranking(specs: tuple[ToolSpec, ...]) -> Ranking:
    return Ranking([_item(spec) for spec in specs])


def _item(spec: ToolSpec) -> Item:
    details = " ".join(f"{name} {description}" for name, description in parameters_of(spec).items())
    return Item(spec.name.removeprefix("mcp__"), spec.description, details)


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
