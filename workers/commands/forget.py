"""/forget: erase a session, or one's own words, after a confirmation."""

from dataclasses import replace

from gateway.domain.chat import Rank
from gateway.domain.command import Command
from gateway.domain.message import Invocation
from gateway.domain.problem import Problem
from gateway.domain.reply import Button, Reply
from gateway.store import inbox, sessions
from workers import erasure
from workers.commands.handler import Answer, Call, InOrder
from workers.lease import Lease

_MINE = Button("Erase my messages", Invocation("forget", "confirm mine"))
_ALL = Button("Erase everything", Invocation("forget", "confirm all"))
_CANCEL = Button("Cancel", Invocation("forget", "cancel"))
_QUIETLY = Invocation("forget", "confirm mine quietly")


async def forget(call: Call, lease: Lease) -> Answer | None:
    asked = Invocation("forget", " ".join(call.argument.casefold().split()))
    if asked == _ALL.command:
        if call.speaker.rank < Rank.MODERATOR:
            raise Problem("Only this chat's moderators and the bot's admins can erase everybody's messages.")
        erasure.erase_session(lease)
        return "Erased this conversation, with its summaries, pins, files and memory."
    if asked in (_MINE.command, _QUIETLY):
        await erasure.erase_author(lease, call.speaker.id)
        if asked == _QUIETLY:
            return None
        await _ask_other_threads(call)
        return "Erased your messages in this chat, with my answers to them and your pins, files and memory."
    return "Nothing was erased." if asked == _CANCEL.command else _question(call)


def _question(call: Call) -> Reply:
    if not call.session.address.shared:
        return Reply(
            "Erase this conversation and all that I remember of it? It cannot be undone.", buttons=(_ALL, _CANCEL)
        )
    buttons = (_MINE, _ALL, _CANCEL) if call.speaker.rank >= Rank.MODERATOR else (_MINE, _CANCEL)
    return Reply("What should I erase from my records? It cannot be undone.", buttons=buttons)


async def _ask_other_threads(call: Call) -> None:
    """Each thread has a lease of its own, so each gets the command. The sweeper wakes them."""
    async with call.runtime.db.connect() as connection:
        threads = await sessions.of_chat(connection, call.session.chat.id)
        for thread in threads:
            if thread.id != call.session.id:
                message = replace(call.message, address=thread.address, command=_QUIETLY, ticket="")
                await inbox.add(
                    connection, thread.id, f"forget:{call.session.id}:{call.session.fence}", message, "waiting"
                )


HANDLER = InOrder(
    Command("forget", "Erase the conversation, or your own messages", "Leave empty", personal=True), forget
)
