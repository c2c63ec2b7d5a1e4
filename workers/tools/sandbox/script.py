"""One run of a script in a Monty process of its own, answering each call that it makes to the outside."""

import asyncio
import json
from collections.abc import Callable
from dataclasses import replace
from pathlib import PurePath

from pydantic_monty import (
    AsyncFunctionSnapshot,
    AsyncFutureSnapshot,
    AsyncMonty,
    AsyncMontySession,
    AsyncSnapshot,
    ExternalSettledResult,
    MontyComplete,
    MontyError,
    MontyRuntimeError,
    MontySyntaxError,
    ResourceLimits,
)

from gateway.domain.entry import FILES
from gateway.domain.problem import Problem
from gateway.domain.prompt import ToolCall
from workers.tools import execute_code, skill, tool_search
from workers.tools.sandbox.disk import Disk
from workers.tools.tool import Result, Scope

CPU_SECONDS = 20
WALL_SECONDS = 600
"""With all waiting for tools, and for confirmations."""
MEMORY_BYTES = 128 * 2**20
MAX_OUTPUT = 100_000
"""Characters."""
MAX_CALLS = 200
MAX_REQUESTS = 100_000
"""Of any kind: each `write` to a file is one."""
MAX_ERROR = 2000
UNPAGED = 10**9

# Output cannot be traced back to a skill's text, which could then not be pruned.
_CLOSED = (execute_code.TOOL.name, skill.TOOL.name)


class Script:
    def __init__(self, scope: Scope) -> None:
        self._scope = replace(scope, page_tokens=UNPAGED)
        self._toolbox = scope.runtime.toolbox
        self._disk = Disk(scope)
        specs = (*self._toolbox.usable(scope), *tool_search.bundle(()).specs)
        self._functions = {spec.name.replace("-", "_"): spec for spec in specs}
        self._calls = 0
        self._sources = {FILES}
        self._printed: list[str] = []
        self._room = MAX_OUTPUT

    async def run(self, code: str) -> Result:
        limits = ResourceLimits(
            max_feed_duration_secs=CPU_SECONDS, max_memory=MEMORY_BYTES, max_suspensions=MAX_REQUESTS
        )
        failure = ""
        try:
            async with (
                asyncio.timeout(WALL_SECONDS),
                AsyncMonty(max_processes=1) as pool,
                pool.checkout(limits=limits, os_policy={"sleep": "call_host"}) as session,
            ):
                await self._drive(session, code)
        except (MontyRuntimeError, MontySyntaxError) as error:
            failure = error.display()
        except MontyError as error:
            failure = f"The sandbox stopped: {error}"
        except TimeoutError:
            failure = f"The script was stopped after {WALL_SECONDS} seconds."
        except Problem as problem:
            failure = str(problem)
        try:
            await self._disk.save()
        except Problem as problem:
            failure += f"\nNot every file was saved. {problem}"
        parts = ["".join(self._printed).rstrip("\n")]
        if self._room < 0:
            parts.append(f"[Output stops here, at the limit of {MAX_OUTPUT:,} characters.]")
        parts.append(
            failure if len(failure) <= MAX_ERROR else f"{failure[: MAX_ERROR // 2]}…{failure[-MAX_ERROR // 2 :]}"
        )
        text = "\n".join(filter(None, parts)) or "The script ran and printed nothing."
        return Result(text, failed=bool(failure), sources=tuple(sorted(self._sources)))

    async def _drive(self, session: AsyncMontySession, code: str) -> None:
        awaited: dict[int, ExternalSettledResult] = {}
        step: AsyncSnapshot = await session.feed_start(code, print_callback=self._print)
        while not isinstance(step, MontyComplete):
            if isinstance(step, AsyncFunctionSnapshot):
                answer = await (self._system(step) if step.is_os_function else self._tool(step))
                if answer is None:
                    step = await step.resume_not_handled()
                # Tools are plain functions, but a model that writes `await` before one means the same.
                elif step.allow_eager_await or step.function_name == "asyncio.sleep":
                    awaited[step.call_id] = answer
                    step = await step.resume({"future": ...})
                else:
                    step = await step.resume(answer)
            elif isinstance(step, AsyncFutureSnapshot):
                step = await step.resume({call_id: awaited.pop(call_id) for call_id in step.pending_call_ids})
            elif step.variable_name in self._functions:
                step = await step.resume(value=_stand_in(step.variable_name))
            else:
                step = await step.resume()

    def _print(self, _stream: str, text: str) -> None:
        if self._room > 0:
            self._printed.append(text[: self._room])
        self._room -= len(text)

    async def _system(self, call: AsyncFunctionSnapshot) -> ExternalSettledResult | None:
        """`None` leaves it to the sandbox, which refuses it."""
        try:
            match call.function_name, call.args:
                case "time.sleep" | "asyncio.sleep", (int(seconds) | float(seconds), *_):
                    await asyncio.sleep(seconds)
                    return {"return_value": None}
            return {"return_value": await self._disk.answer(call.function_name, call.args, call.kwargs)}
        except (OSError, UnicodeError) as error:
            return {"exception": error}
        except Problem as problem:
            return {"exception": OSError(str(problem))}
        except NotImplementedError:
            return None

    async def _tool(self, call: AsyncFunctionSnapshot) -> ExternalSettledResult:
        if (spec := self._functions.get(call.function_name)) is None:
            return {"exception": NameError(f"name {call.function_name!r} is not defined")}
        self._calls += 1
        if self._calls > MAX_CALLS:
            raise Problem(f"The script was stopped: it may call tools at most {MAX_CALLS} times.")
        names = list(json.loads(spec.parameters)["properties"])
        if len(call.args) > len(names):
            return {"exception": TypeError(f"{spec.name}() takes only {', '.join(names) or 'no arguments'}")}
        try:
            arguments = json.dumps(dict(zip(names, call.args, strict=False)) | call.kwargs, default=_path_as_text)
        except (TypeError, ValueError, RecursionError) as error:
            return {"exception": TypeError(f"{spec.name}() takes only what JSON can hold: {error}")}
        inner = ToolCall(f"script-{self._calls}", spec.name, arguments)
        if (name := self._toolbox.label(inner)) in _CLOSED:
            return {"exception": PermissionError(f"{name} cannot be used in a script. Call it directly.")}
        await self._disk.hand_over()
        result = await self._toolbox.call(inner, self._scope)
        self._sources.update(result.sources)
        return {"exception": RuntimeError(result.text)} if result.failed else {"return_value": result.text}


def _path_as_text(value: object) -> str:
    if isinstance(value, PurePath):
        return str(value)
    raise TypeError(f"a {type(value).__name__} is not JSON")


def _stand_in(name: str) -> Callable[[], None]:
    """What a tool is when a script passes it around, as in `get = web_fetch`. Its calls come back by name."""

    def function() -> None: ...

    function.__name__ = name
    return function
