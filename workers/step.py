"""One step of a tool loop, for the agent and its subagents alike: record the calls, run them, shape the results."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from datetime import UTC, datetime

from gateway.domain.entry import Entry
from workers.context.entries import replied, returned
from workers.context.steps import Vetted, vet
from workers.context.view import History
from workers.lengthy import off_the_loop_if_long
from workers.models.protocol import Completion
from workers.tools.tool import Result, Scope

MOST_AT_ONCE = 8
_LATE = "Not run: the request is hours old. Ask the user whether they still want this."


def record(completion: Completion, seq: int, turn: int, history: History) -> tuple[Entry, list[Vetted]]:
    vetted = vet(completion.calls, seq, history.entries, cut_off=completion.stop == "length")
    calls = tuple(each.call for each in vetted)
    written = completion.usage.output if completion.usage else 0
    return replied(seq, turn, datetime.now(UTC), completion.text, calls, completion.native, written), vetted


@asynccontextmanager
async def running(
    scope: Scope, vetted: Sequence[Vetted], *, late: bool = False
) -> AsyncIterator[list[asyncio.Task[Result]]]:
    """A task for each call, in order. They run side by side only if none of them changes anything."""
    toolbox = scope.runtime.toolbox
    slots = asyncio.Semaphore(MOST_AT_ONCE if all(toolbox.read_only(each.call) for each in vetted) else 1)

    async def run(each: Vetted) -> Result:
        if each.refusal:
            return Result(each.refusal, failed=True)
        if late and not toolbox.read_only(each.call):
            return Result(_LATE, failed=True)
        async with slots:
            return await toolbox.call(each.call, scope)

    tasks = [asyncio.create_task(run(each)) for each in vetted]
    try:
        yield tasks
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)


async def entry_of(result: Result, vetted: Vetted, seq: int, turn: int, history: History, page_tokens: int) -> Entry:
    bare = Entry(
        seq,
        "tool",
        result.text,
        datetime.now(UTC),
        author=vetted.call.name,
        turn=turn,
        call_id=vetted.call.id,
        failed=result.failed,
        skill=result.skill,
        sources=result.sources,
    )
    return await off_the_loop_if_long(result.text, lambda: returned(bare, history, page_tokens))
