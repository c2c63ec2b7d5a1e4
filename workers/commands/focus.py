"""/focus: hide the line about tools at work, or bring it back."""

from dataclasses import replace

from gateway.domain.chat import Rank
from gateway.domain.command import Command
from gateway.domain.problem import Problem
from gateway.store import chats
from workers.commands.details import describe
from workers.commands.handler import Call, Instant


async def run(call: Call) -> str:
    if (word := call.argument.strip().lower()) not in ("", "on", "off"):
        raise Problem("Send `/focus` or `/focus off`.")
    hide = word != "off"
    async with call.runtime.db.transaction() as transaction:
        await chats.choose(transaction, call.session.chat.id, lambda chosen: replace(chosen, hide_activity=hide))
    if hide:
        return "Tool activity is hidden in this chat. /details shows the last turn's, and `/focus off` brings it back."
    return f"Tool activity shows again.\n\n{await describe(call)}"


HANDLER = Instant(Command("focus", "Hide tool activity in this chat, or show it again", "off", Rank.MODERATOR), run)
