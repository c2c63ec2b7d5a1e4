"""/pin, /unpin and /pins."""

from gateway.domain.command import Command
from gateway.domain.problem import Problem
from workers import pins
from workers.commands.handler import Call, Instant
from workers.sizing import sizing_of


async def pin(call: Call) -> str:
    if not call.argument:
        raise Problem("Say what to pin, as in `/pin always answer in Spanish`.")
    budget = (await sizing_of(call.runtime, call.session)).limits.pins
    async with call.runtime.db.transaction() as transaction:
        await pins.add(transaction, call.session, call.speaker, call.argument, budget)
    return "Pinned. It stays in front of me, word for word, until /unpin."


async def unpin(call: Call) -> str:
    withdrawn = await pins.withdraw(call.runtime.db, call.session, call.speaker, call.argument)
    return f"Unpinned: {withdrawn.text}"


async def list_pins(call: Call) -> str:
    found = await pins.in_force(call.runtime.db, call.session)
    return "\n".join(f"{n}. {pins.line(pin)}" for n, pin in enumerate(found, start=1)) or "Nothing is pinned."


HANDLERS = (
    Instant(Command("pin", "Keep something in front of the model, word for word", "The words to keep"), pin),
    Instant(Command("unpin", "Withdraw a pin", "Its number in /pins, or some of its words"), unpin),
    Instant(Command("pins", "List the pins"), list_pins),
)
