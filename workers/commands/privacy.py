"""/privacy: see what the bot keeps of one's messages in a group, and opt out or back in."""

from gateway.domain.command import Command
from gateway.domain.problem import Problem
from gateway.store import consent
from workers.commands.handler import Call, Instant

_ERASE = "/forget erases what I have kept."


async def run(call: Call) -> str:
    chat, user = call.session.chat, call.speaker.id
    if not call.session.address.shared:
        return f"I keep what we say in this chat, and none of it reaches any other. {_ERASE}"
    async with call.runtime.db.connect() as connection:
        match call.argument.strip().lower():
            case "out":
                await consent.opt_out(connection, chat.id, user)
            case "in":
                await consent.opt_in(connection, chat.id, user)
            case "":
                pass
            case _:
                raise Problem("Send `/privacy out` or `/privacy in`.")
        opted_out = await consent.has_opted_out(connection, chat.id, user)
    if opted_out:
        return f"You have opted out: here I keep only what you say to me. `/privacy in` undoes that. {_ERASE}"
    if chat.preferences.keep_unaddressed or chat.preferences.always_answer:
        return f"I keep all your messages here. With `/privacy out` I keep only what you say to me. {_ERASE}"
    return f"In this chat I keep only what is said to me. {_ERASE}"


HANDLER = Instant(
    Command("privacy", "See what the bot keeps of your messages, or opt out", "out or in", personal=True), run
)
