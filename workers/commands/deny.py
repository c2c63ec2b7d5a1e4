"""/deny: shut this chat out, or a user or a chat by id."""

from gateway import allowlists
from gateway.domain.chat import Rank
from gateway.domain.command import Command
from workers.commands.allow import subject_of
from workers.commands.handler import Call, Instant


async def run(call: Call) -> str:
    subject, _ = subject_of(call)
    outcome = await allowlists.deny(call.runtime, call.session.address.platform, subject, by=call.speaker.id)
    here = subject == call.session.address.chat
    return "I no longer read or answer this chat. An admin can undo that with /allow." if here else outcome


HANDLER = Instant(Command("deny", "Shut this chat out, or a user or chat by id", "an id", Rank.ADMIN), run)
