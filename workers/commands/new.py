"""/new: start a fresh conversation."""

from gateway.domain.chat import Rank
from gateway.domain.command import Command
from gateway.store import pins
from workers.commands.handler import Call, InOrder
from workers.erasure import start_afresh
from workers.lease import Lease


async def new(call: Call, lease: Lease) -> str:
    start_afresh(lease)
    lease.also(lambda transaction: pins.clear(transaction, call.session.id))
    return "Started a new conversation. Memory and files are kept; the old messages and pins no longer count."


HANDLER = InOrder(Command("new", "Start a new conversation", rank=Rank.MODERATOR, interrupts=True), new)
