"""The `pin` tool: keep a standing instruction word for word, if the words really are the requester's."""

from gateway.domain.problem import Problem
from workers import pins
from workers.context.summary import quotes
from workers.sizing import sizing_of
from workers.tools.tool import Arguments, Result, Scope, Tool


class Quote(Arguments):
    words: str
    """Exactly as the user wrote them."""
    withdraw: bool = False


async def _pin(scope: Scope, quote: Quote) -> Result:
    runtime, session = scope.runtime, scope.session
    if quote.withdraw:
        return Result(f"Unpinned: {(await pins.withdraw(runtime.db, session, scope.requester, quote.words)).text}")
    history = await runtime.histories.load(runtime.db, session)
    theirs = (
        entry for entry in reversed(history.entries) if entry.is_request and entry.author_id == scope.requester.id
    )
    source = next((entry for entry in theirs if quotes(entry, quote.words)), None)
    if source is None:
        raise Problem("Those are not the requester's exact words.")
    budget = (await sizing_of(runtime, session)).limits.pins
    async with runtime.db.transaction() as transaction:
        await pins.add(transaction, session, scope.requester, quote.words, budget, source.seq)
    return Result("Pinned.")


TOOL = Tool("pin", "Keep a user's standing instruction in view for good, or withdraw it.", Quote, _pin, read_only=False)
