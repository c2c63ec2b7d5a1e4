"""The `memory` tool: saving and removing lasting facts."""

from gateway.domain.problem import Problem
from gateway.store import memories
from workers import memory
from workers.tools.tool import Arguments, Result, Scope, Tool


class Change(Arguments):
    save: str = ""
    """One short fact."""
    remove: tuple[int, ...] = ()
    """Numbers of outdated facts."""


async def _change(scope: Scope, change: Change) -> Result:
    session, done = scope.session, []
    if not (change.save or change.remove):
        raise Problem("Give a fact to save, or the numbers of facts to remove.")
    async with scope.runtime.db.transaction() as transaction:
        known = [fact for fact in await memories.lock(transaction, session) if fact.id not in change.remove]
        if change.remove:
            await memory.forget(transaction, session, scope.requester, change.remove)
            done.append("Removed.")
        if change.save:
            seq = session.turn.seq if session.turn else session.last_seq
            fact = await memory.save(transaction, session, known, change.save, scope.requester, seq)
            done.append(f"Saved as fact {fact.id}.")
    return Result(" ".join(done))


TOOL = Tool(
    "memory",
    "Keep lasting facts about the people here, across conversations. Not for task progress.",
    Change,
    _change,
    read_only=False,
    priority=4,
)
