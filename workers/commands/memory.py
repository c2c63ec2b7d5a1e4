"""/memory: the facts that this chat keeps, and removing them."""

import re

from gateway.domain.command import Command
from gateway.domain.problem import Problem
from gateway.store import memories
from workers.commands.handler import Call, Instant
from workers.memory import MEMORY_TOKENS, forget, may_remove, used

_REMOVE = re.compile(r"(?:remove|delete|forget)((?:[\s,#]+[0-9]{1,18}\.?)+)")


async def memory(call: Call) -> str:
    session, asked = call.session, call.argument.lower()
    async with call.runtime.db.connect() as connection:
        facts = await memories.seen_from(connection, session)
        if not facts and asked in ("", "list", "clear"):
            return "This chat's memory is empty."
        if asked in ("", "list"):
            lines = "\n".join(f"{fact.id}. {fact.text}" for fact in facts).replace("`", "'")
            return (
                f"Memory, {used(facts):,} of {MEMORY_TOKENS:,} tokens:\n```\n{lines}\n```\n"
                "Remove a fact with `/memory remove NUMBER`."
            )
        if asked == "clear":
            numbers = [fact.id for fact in facts if may_remove(session, call.speaker, fact)]
        elif removal := _REMOVE.fullmatch(asked):
            numbers = sorted(set(map(int, re.findall("[0-9]+", removal[1]))))
        else:
            raise Problem("Use `/memory`, `/memory remove NUMBER` or `/memory clear`.")
        await forget(connection, session, call.speaker, numbers)
    return f"Removed {len(numbers)} of {len(facts)}."


HANDLER = Instant(
    Command(
        "memory", "List or remove what is remembered in this chat", argument="remove NUMBER, or clear", personal=True
    ),
    memory,
)
