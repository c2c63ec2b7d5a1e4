"""The buttons under a tool call that waits for an admin."""

from gateway.domain.chat import Rank
from gateway.domain.command import Command
from gateway.domain.problem import Problem
from gateway.domain.reply import Reply
from gateway.store import approvals
from workers.commands.handler import Call, Instant
from workers.tools.approval import COMMAND as NAME


async def approve(call: Call) -> Reply:
    token, _, word = call.argument.partition(" ")
    if word not in ("yes", "no"):
        raise Problem("Use the buttons under the question.")
    async with call.runtime.db.connect() as connection:
        counted = await approvals.answer(connection, call.session.id, token, granted=word == "yes")
    if not counted:
        return Reply("That question is no longer open.", settles=True)
    return Reply("Allowed." if word == "yes" else "Refused.", settles=True)


HANDLER = Instant(
    Command(
        NAME, "Allow or refuse a tool call", argument="the question, then yes or no", rank=Rank.ADMIN, listed=False
    ),
    approve,
)
