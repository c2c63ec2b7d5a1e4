"""/allow: let this chat in, or a user or a chat by id, or name another admin."""

from gateway import allowlists
from gateway.domain.chat import Rank
from gateway.domain.command import Command
from gateway.domain.platform import BOTS
from gateway.domain.problem import Problem
from workers.commands.handler import Call, Instant


def subject_of(call: Call) -> tuple[str, bool]:
    """The id that a command names, this chat's if it names none, and whether it says "admin"."""
    address = call.session.address
    if address.platform not in BOTS:
        raise Problem("The terminal is open to whoever runs it. For a bot, use `pith access`.")
    words = call.argument.split()
    kind = words.pop(0).lower() if words and words[0].lower() in ("admin", "user", "chat") else ""
    subject = " ".join(words)
    if not subject and (not address.shared or kind in ("admin", "user")):
        raise Problem("Add the id of a user or a chat. In a group, the command alone means that group.")
    return subject or address.chat, kind == "admin"


async def run(call: Call) -> str:
    subject, admin = subject_of(call)
    here = call.session.address.shared and subject == call.session.address.chat
    outcome = await allowlists.allow(call.runtime, call.session.address.platform, subject, admin=admin, is_chat=here)
    return "Everyone in this chat may now talk to me." if here else outcome


HANDLER = Instant(
    Command("allow", "Let this chat, or a user or chat by id, use the bot", "an id, or admin and an id", Rank.ADMIN),
    run,
)
