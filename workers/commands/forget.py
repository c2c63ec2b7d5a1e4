"""/forget: erase a session, or one's own words, after a confirmation."""

from dataclasses import replace
from datetime import timedelta

from gateway.domain.chat import Rank
from gateway.domain.command import Command
from gateway.domain.message import Invocation
from gateway.domain.problem import Problem
from gateway.domain.reply import Button, Reply
from gateway.store import approvals, inbox, sessions
from workers import erasure
from workers.commands.handler import Call, InOrder
from workers.lease import Lease

PATIENCE = timedelta(minutes=15)

_LABELS = {"mine": "Erase my messages", "all": "Erase everything", "cancel": "Cancel"}
_PASSED_ON = Invocation("forget", passed_on=True)


async def forget(call: Call, lease: Lease) -> Reply | None:
    if call.message.command == _PASSED_ON:
        await erasure.erase_author(lease, call.speaker.id)
        return None
    choice, _, token = call.argument.casefold().partition(" ")
    if choice not in _LABELS or not token:
        return await _question(call)

    await _use_up(call, lease, token)
    if choice == "cancel":
        return Reply("Nothing was erased.", settles=True)
    if choice == "mine":
        await erasure.erase_author(lease, call.speaker.id)
        await _ask_other_threads(call)
        done = "Erased your messages in this chat, with my answers to them and your pins, files and memory."
        return Reply(done, settles=True)
    if call.speaker.rank < Rank.MODERATOR:
        raise Problem("Only this chat's moderators and the bot's admins can erase everybody's messages.")
    erasure.erase_session(lease)
    return Reply("Erased this conversation, with its summaries, pins, files and memory.", settles=True)


async def _question(call: Call) -> Reply:
    async with call.runtime.db.connect() as connection:
        token = await approvals.ask(connection, call.session.id, PATIENCE, only=call.speaker.id)
    if not call.session.address.shared:
        text, choices = "Erase this conversation and all that I remember of it?", ["all"]
    elif call.speaker.rank < Rank.MODERATOR:
        text, choices = "Erase your messages from my records of this chat and its threads?", ["mine"]
    else:
        text = "Erase your own messages, here and in every thread, or everything in this one conversation?"
        choices = ["mine", "all"]
    buttons = (Button(_LABELS[choice], Invocation("forget", f"{choice} {token}")) for choice in (*choices, "cancel"))
    return Reply(f"{text} It cannot be undone.", buttons=tuple(buttons))


async def _use_up(call: Call, lease: Lease, token: str) -> None:
    """A confirmation is its asker's, and counts once."""
    async with call.runtime.db.connect() as connection:
        if not await approvals.is_open_to(connection, call.session.id, token, call.speaker.id):
            raise Problem("That question is closed, or was somebody else's. Send /forget for one of your own.")
    lease.also(lambda transaction: approvals.close(transaction, token))


async def _ask_other_threads(call: Call) -> None:
    """Each thread has a lease of its own, so each gets the command. The sweeper wakes them."""
    key = f"forget:{call.session.id}:{call.session.fence}"
    async with call.runtime.db.connect() as connection:
        for thread in await sessions.of_chat(connection, call.session.chat.id):
            if thread.id != call.session.id:
                message = replace(call.message, address=thread.address, command=_PASSED_ON, ticket="")
                await inbox.add(connection, thread.id, key, message, "waiting")


HANDLER = InOrder(
    Command("forget", "Erase the conversation, or your own messages", "Leave empty", personal=True), forget
)
