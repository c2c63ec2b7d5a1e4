"""Every tool in one place: what is offered to the model, and running what it calls."""

import asyncio
import difflib
import importlib
import pkgutil
from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import asynccontextmanager
from dataclasses import replace
from functools import cached_property
from typing import Any, Self

import structlog
from pydantic import JsonValue, TypeAdapter, ValidationError

import workers.tools
from gateway.domain.problem import Problem
from gateway.domain.prompt import ToolCall, ToolSpec
from gateway.domain.session import Session
from gateway.domain.text import storable
from gateway.settings.schema import Config
from gateway.store.database import Database
from gateway.store.preamble import StoredPreamble
from workers import memory
from workers.tools import skill, tool_search
from workers.tools.mcp.catalog import PREFIX
from workers.tools.mcp.servers import Servers
from workers.tools.offer import Bundle, Offer, arrange
from workers.tools.skills.index import index_of
from workers.tools.skills.shelf import Shelf, Skills
from workers.tools.specs import cost, describe
from workers.tools.tool import Result, Scope, Tool

MAX_RESULT = 2_000_000
"""Characters."""
SCRIPTS_AT_ONCE = 4
NOT_FOR_SUBAGENTS = frozenset({"delegate_task", "pin"})

AnyTool = Tool[Any]
"""Each tool has its own type of arguments."""

_OBJECT = TypeAdapter(dict[str, JsonValue])

log = structlog.get_logger()


class Toolbox:
    def __init__(self, config: Config, db: Database) -> None:
        self._mode = config.settings.tool_search
        self._own = {tool.name: tool for tool in _built_in()}
        self._callable = self._own | {tool_search.FIND.name: tool_search.FIND}
        self._servers = Servers(config, db)
        self._offers: dict[tuple[frozenset[str], int], Offer] = {}
        self._offers_from: tuple[str, Skills] | None = None
        self.shelf = Shelf(config.home / "skills")
        # A script may wait for a subagent's script, so the two kinds never wait for the same slots.
        self.script_slots = {delegated: asyncio.Semaphore(SCRIPTS_AT_ONCE) for delegated in (False, True)}

    @classmethod
    @asynccontextmanager
    async def open(cls, config: Config, db: Database) -> AsyncIterator[Self]:
        toolbox = cls(config, db)
        try:
            yield toolbox
        finally:
            await toolbox._servers.close()

    async def start(self) -> None:
        """Connect the MCP servers. Raises `Problem` if the settings of one name a secret that is not set."""
        await self._servers.start()

    async def offer(self, session: Session, window: int, stored: StoredPreamble) -> Offer:
        if stored.listings_version != self._servers.version:
            await self._servers.read(stored.listings_version)
        skills = await self.shelf.current()
        if self._offers_from != (self._servers.version, skills):
            self._offers, self._offers_from = {}, (self._servers.version, skills)
        key = (self._servers.shown_in(session.address), window)
        if key not in self._offers:
            self._offers[key] = self._arrange(*key, skills)
        offer = self._offers[key]
        section = memory.section(stored.facts, window)
        return replace(offer, sections=(*offer.sections, section)) if section else offer

    async def call(self, call: ToolCall, scope: Scope) -> Result:
        """Run a call. Whatever goes wrong is a failed result that says so."""
        try:
            result = await self._run(*_resolve(call), scope)
        except Problem as problem:
            result = Result(str(problem), failed=True)
        except Exception as error:
            log.exception("A tool failed", tool=self.label(call), session=scope.session.id)
            result = Result(f"{self.label(call)} failed with an internal error ({type(error).__name__}).", failed=True)
        text = result.text
        if len(text) > MAX_RESULT:
            text = f"{text[:MAX_RESULT]}\n[Cut here: {len(text) - MAX_RESULT:,} more characters were dropped.]"
        return replace(result, text=storable(text))

    def read_only(self, call: ToolCall) -> bool:
        try:
            name, arguments = _resolve(call)
            if (tool := self._callable.get(name)) is None:
                return name in self._servers.tools and self._servers.tools[name].read_only
            return (
                tool.read_only(tool.arguments.model_validate(arguments)) if callable(tool.read_only) else tool.read_only
            )
        except (Problem, ValidationError):
            return True  # It will be refused.

    def label(self, call: ToolCall) -> str:
        """The name of the tool that really runs. It is always one of ours, never the model's own words."""
        try:
            name, _ = _resolve(call)
        except Problem:
            name = call.name
        return name if name in self._callable or name in self._servers.tools else "unknown_tool"

    def usable(self, scope: Scope) -> tuple[ToolSpec, ...]:
        """Every tool that this caller may use, whether or not it stands in the prompt."""
        closed = NOT_FOR_SUBAGENTS if scope.delegated else frozenset()
        servers = self._servers.open_to(scope)
        own = [bundle.specs[0] for name, bundle in self._bundles.items() if name not in closed]
        return (*own, *(tool.spec for tool in self._servers.tools.values() if tool.server in servers))

    @cached_property
    def _bundles(self) -> Mapping[str, Bundle]:
        bundles = {}
        for name, tool in self._own.items():
            spec = describe(name, tool.description, tool.arguments.model_json_schema())
            bundles[name] = Bundle((spec,), cost(spec), tool.priority)
        return bundles

    def _arrange(self, servers: frozenset[str], window: int, skills: Skills) -> Offer:
        own = [bundle for name, bundle in self._bundles.items() if skills.enabled or name != skill.TOOL.name]
        remote = [tool for tool in self._servers.tools.values() if tool.server in servers]
        offer = arrange(own, remote, tool_search.bundle({tool.server for tool in remote}), self._mode, window)
        loadable = any(spec.name == skill.TOOL.name for spec in offer.tools)
        sections = (index_of(tuple(skills.enabled.values()), window),) if loadable else ()
        return replace(offer, sections=sections, skills=frozenset(skills.enabled))

    async def _run(self, name: str, arguments: Mapping[str, JsonValue], scope: Scope) -> Result:
        if scope.delegated and name in NOT_FOR_SUBAGENTS:
            raise Problem(f"A subagent cannot use {name}.")
        if tool := self._callable.get(name):
            return await _run_own(tool, arguments, scope)
        if name.startswith(PREFIX) and name not in self._servers.tools:
            await self._servers.read()
        if remote := self._servers.tools.get(name):
            return await self._servers.call(remote, arguments, scope)
        names = [spec.name for spec in self.usable(scope)]
        like = [other for other in names if other.endswith(f"__{name}")] or difflib.get_close_matches(name[:64], names)
        hint = f" Did you mean {' or '.join(like[:3])}?" if like else ""
        raise Problem(f"There is no tool named {name[:64]!r}.{hint}")


async def _run_own(tool: AnyTool, arguments: Mapping[str, JsonValue], scope: Scope) -> Result:
    try:
        # Models write null for a parameter that they mean to leave out.
        parsed = tool.arguments.model_validate({name: value for name, value in arguments.items() if value is not None})
    except ValidationError as error:
        raise _bad_arguments(tool.name, error) from None
    try:
        async with asyncio.timeout(tool.seconds) as limit:
            return await tool.run(scope, parsed)
    except TimeoutError:
        if not limit.expired():
            raise
        raise Problem(f"{tool.name} was stopped after {tool.seconds:g} seconds.") from None


def _resolve(call: ToolCall) -> tuple[str, Mapping[str, JsonValue]]:
    """The tool that a call is really for, and its arguments."""
    try:
        name, arguments = call.name, _OBJECT.validate_json(call.arguments.strip() or "{}")
        if name == tool_search.USE.name:
            use = tool_search.Use.model_validate(arguments)
            return use.name, use.arguments
    except ValidationError as error:
        raise _bad_arguments(call.name, error) from None
    return name, arguments


def _bad_arguments(name: str, error: ValidationError) -> Problem:
    faults = (f"{'.'.join(map(str, fault['loc'])) or 'arguments'}: {fault['msg']}" for fault in error.errors()[:5])
    return Problem(f"{name[:64]} was not run. {'; '.join(faults)}.")


def _built_in() -> Iterator[AnyTool]:
    for found in pkgutil.iter_modules(workers.tools.__path__, "workers.tools."):
        if tool := getattr(importlib.import_module(found.name), "TOOL", None):
            yield tool
