"""Asking a shared chat's admins whether a call may run."""

import asyncio
import json
import time
from collections.abc import Mapping
from datetime import timedelta

from pydantic import JsonValue

from gateway.domain.message import Invocation
from gateway.domain.problem import Problem
from gateway.domain.reply import Button, Reply
from gateway.store import approvals, outbox
from workers.tools.tool import Scope

COMMAND = "approve"
PATIENCE = timedelta(minutes=5)
POLL_SECONDS = 0.25
MAX_SHOWN = 12_000
"""Characters of arguments. Nobody is asked to allow what they were not shown."""


async def confirm(scope: Scope, name: str, arguments: Mapping[str, JsonValue]) -> None:
    """Return once an admin has allowed this very call. Anything else is a `Problem`."""
    db, session = scope.runtime.db, scope.session
    text = question(name, arguments)
    async with db.transaction() as transaction:
        token = await approvals.ask(transaction, session.id, PATIENCE)
        buttons = (
            Button("Allow", Invocation(COMMAND, f"{token} yes")),
            Button("Refuse", Invocation(COMMAND, f"{token} no")),
        )
        answers = session.turn.request.id if session.turn else ""
        await outbox.add(transaction, session.id, Reply(text, answers=answers, buttons=buttons))
    deadline = time.monotonic() + PATIENCE.total_seconds()
    try:
        await scope.runtime.signals.reply_waits(session.address.platform)
        answered = False
        while not answered and time.monotonic() < deadline:
            await asyncio.sleep(POLL_SECONDS)
            async with db.connect() as connection:
                answered = await approvals.is_answered(connection, token)
    finally:
        async with db.connect() as connection:
            granted = await approvals.close(connection, token)
    if granted is None:
        raise Problem("This call needs an admin's confirmation here, and none came in time. It was not made.")
    if not granted:
        raise Problem("An admin refused this call, so it was not made. Do not try it again.")


def question(name: str, arguments: Mapping[str, JsonValue]) -> str:
    shown = json.dumps(arguments, ensure_ascii=False, indent=1)
    if len(shown) > MAX_SHOWN:
        raise Problem(f"An admin must read this call first, so its arguments may be at most {MAX_SHOWN:,} characters.")
    return f"May I run `{name}`? An admin has to allow it.\n```\n{''.join(map(_visible, shown))}\n```"


def _visible(character: str) -> str:
    """A backtick could end the code block, and an unprintable character could hide or reorder what follows."""
    if character == "`":
        return r"\u0060"
    return character if character.isprintable() or character == "\n" else json.dumps(character).strip('"')
