"""The `delegate_task` tool: subagents with a fresh context, of which only the answer returns."""

import asyncio
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from typing import Annotated

from pydantic import Field

from gateway.domain.cut import Cut, Prefix, Section
from gateway.domain.entry import Entry
from gateway.domain.problem import Problem
from gateway.domain.session import Turn
from workers import step
from workers.context.forms import counted
from workers.context.plan import plan_for
from workers.context.prompts import prompt
from workers.context.steps import reason_to_pause
from workers.context.tokens import count
from workers.context.view import History
from workers.models.errand import Errand
from workers.sizing import Sizing, sizing_of
from workers.tools.tool import Arguments, Result, Scope, Tool

MOST_TASKS = 8
_FIRST_SEQ = 900_000_000
"""A subagent's entries are numbered from here, so that no pointer can be mistaken for one of the session's."""


@dataclass(frozen=True, slots=True)
class SubagentScope(Scope):
    entries: dict[int, Entry] = field(default_factory=dict)
    """Its own results, which are never stored."""


class Tasks(Arguments):
    tasks: Annotated[list[str], Field(min_length=1, max_length=MOST_TASKS)]
    """Each complete in itself."""


async def _delegate(scope: Scope, asked: Tasks) -> Result:
    sizing = await sizing_of(scope.runtime, scope.session)
    async with asyncio.TaskGroup() as group:
        running = [group.create_task(_attempt(scope, sizing, task, n)) for n, task in enumerate(asked.tasks)]
    results = [task.result() for task in running]
    if len(results) == 1:
        return results[0]
    text = "\n\n".join(f"Task {n}:\n{result.text}" for n, result in enumerate(results, start=1))
    sources = tuple(sorted({seq for result in results for seq in result.sources}))
    return Result(text, all(result.failed for result in results), sources)


async def _attempt(parent: Scope, sizing: Sizing, task: str, number: int) -> Result:
    scope = SubagentScope(parent.runtime, parent.session, parent.requester, parent.offered, parent.page_tokens, True)
    try:
        answer = await _work(scope, sizing, task, number)
    except Problem as problem:
        return Result(f"The subagent failed: {problem}", failed=True)
    sources = {seq for entry in scope.entries.values() for seq in entry.sources if seq < _FIRST_SEQ}
    return Result(answer, sources=tuple(sorted(sources)))


async def _work(scope: SubagentScope, sizing: Sizing, task: str, number: int) -> str:
    session = scope.session
    assert session.turn
    turn = Turn(_FIRST_SEQ, session.turn.request)
    now = datetime.now(UTC)
    request = counted(Entry(turn.seq, "user", task, now, turn=turn.seq, day=f"{now:%a %Y-%m-%d %Z}"))
    history = History(Cut(prefix=await _prefix(scope), tail_from=turn.seq), (request,))
    errand = Errand(session, "delegate", scope.requester, cache_key=f"pith-{session.id}-{session.last_seq}-{number}")
    while not (reason := reason_to_pause(turn, history.entries, scope.runtime.config.settings.max_turns)):
        history = _pruned_if_due(history, sizing)
        completion = await sizing.model.complete(history.prompt(), errand)
        if not completion.calls:
            return completion.text
        entry, vetted = step.record(completion, history.entries[-1].seq + 1, turn.seq, history)
        history, turn = (
            history.plus(entry),
            replace(turn, steps=turn.steps + 1, spent_tokens=turn.spent_tokens + completion.fresh_tokens),
        )
        page = sizing.page_limits.result_page(len(vetted))
        async with step.running(replace(scope, page_tokens=page), vetted) as tasks:
            for seq, (each, running) in enumerate(zip(vetted, tasks, strict=True), start=entry.seq + 1):
                scope.entries[seq] = await step.entry_of(await running, each, seq, turn.seq, history, page)
                history = history.plus(scope.entries[seq])
    raise Problem(f"It stopped {reason}.")


async def _prefix(scope: Scope) -> Prefix:
    """The caller's tools, skills and operator's instructions, under a system prompt of its own."""
    theirs = (await scope.runtime.histories.load(scope.runtime.db, scope.session)).cut.prefix
    shared = [section for section in theirs.sections if section.name in ("instructions", "skills")]
    return replace(theirs, sections=(Section("system", prompt("delegate"), count(prompt("delegate"))), *shared))


def _pruned_if_due(history: History, sizing: Sizing) -> History:
    """A subagent is short-lived, so it is only pruned. `expand` still opens what it read."""
    limits = sizing.estimated_limits
    if history.tokens < limits.due_at:
        return history
    plan = plan_for(history, history.cut.prefix, 0, limits, _FIRST_SEQ, history.tokens)
    return plan.carry_out(_FIRST_SEQ, (), history.cut)


TOOL = Tool(
    "delegate_task",
    "Have subagents with your tools and a fresh context do bulky tasks in parallel. Only their answers return.",
    Tasks,
    _delegate,
    read_only=False,
    priority=8,
    seconds=3600,
)
