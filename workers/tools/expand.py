"""The `expand` tool: open any pointer in the view."""

from gateway.domain.entry import Entry
from gateway.domain.problem import Problem
from gateway.store import transcript
from workers.context.forms import SKILL_PRUNED
from workers.context.prune import page
from workers.tools.delegate_task import SubagentScope
from workers.tools.tool import Arguments, Result, Scope, Tool

_MARGIN = 20  # tokens, so that a page is not paged again as a result


class Pointer(Arguments):
    id: int
    offset: int = 0


async def _find(scope: Scope, seq: int) -> Entry:
    if isinstance(scope, SubagentScope) and seq in scope.entries:
        return scope.entries[seq]
    if scope.session.start_seq <= seq <= scope.session.last_seq:
        async with scope.runtime.db.connect() as connection:
            for entry in await transcript.picked(connection, scope.session.id, [seq]):
                return entry
    raise Problem(f"This conversation has no message #{seq}.")


async def _expand(scope: Scope, pointer: Pointer) -> Result:
    entry = await _find(scope, pointer.id)
    if entry.skill:
        return Result(f"{SKILL_PRUNED} Load the skill again to read it.")
    text = "\n".join(filter(None, [entry.text, *(f"{call.name} {call.arguments}" for call in entry.calls)]))
    if not 0 <= pointer.offset <= len(text):
        raise Problem(f"Message #{entry.seq} has {len(text)} characters.")
    return Result(page(text, entry.seq, scope.page_tokens - _MARGIN, pointer.offset), sources=(entry.seq,))


TOOL = Tool(
    "expand", "Read in full a message or result that was cut or pruned, by its #number.", Pointer, _expand, priority=0
)
