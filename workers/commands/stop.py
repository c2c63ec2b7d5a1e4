"""/stop: end the running turn at once."""

from gateway.domain.command import Command
from gateway.domain.problem import Problem
from gateway.store import sessions
from workers.commands.handler import Call, Instant


async def stop(call: Call) -> str | None:
    turn = call.session.turn
    if turn and not turn.yields_to(call.speaker):
        raise Problem("Only whoever asked, or a moderator, can stop that.")
    async with call.runtime.db.connect() as connection:
        if not turn or not await sessions.request_stop(connection, call.session.id):
            return "Nothing is running."
    await call.runtime.signals.stop_requested()
    # The turn itself says that it stopped. Only a slash command is left waiting for a word of its own.
    return "Stopping." if call.message.hangs else None


HANDLER = Instant(Command("stop", "Stop the answer that is being written", personal=True), stop)
