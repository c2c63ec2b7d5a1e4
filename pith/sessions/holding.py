"""Changing a session from the command line, under the lease that the workers take, whether or not any are running."""

import asyncio
import sys
import time
from collections.abc import Awaitable, Callable
from datetime import UTC, datetime
from typing import TypeVar

from gateway.domain.chat import OPERATOR
from gateway.domain.message import Invocation, Message
from gateway.domain.problem import Problem
from gateway.store import roster
from workers.commands.handler import Call
from workers.lease import Lease, under_lease
from workers.runtime import Runtime

T = TypeVar("T")

WAIT_SECONDS = 60
_POLL_SECONDS = 0.1
_SILENT_SECONDS = 2


async def holding(runtime: Runtime, session_id: int, work: Callable[[Lease], Awaitable[T]]) -> T:
    """Wait for the lease, and commit what `work` stages, or none of it if that raises a `Problem`."""
    outcome: list[T | Problem] = []

    async def attend(lease: Lease) -> None:
        outcome.append(Problem("A worker took the session over meanwhile, so the change was not made. Try again."))
        result: T | Problem
        try:
            result = await work(lease)
        except Problem as problem:
            lease.discard()
            result = problem
        await lease.commit(keep=False)
        outcome[0] = result

    keeper = asyncio.create_task(runtime.keeper.run(runtime.db, runtime.signals))
    began, told = time.monotonic(), False
    try:
        while True:
            async with runtime.db.connect() as connection:
                queue = await roster.call_up(connection, session_id)
            if queue is None:
                raise Problem("That session has just been removed.")
            await under_lease(runtime, session_id, queue, attend)
            if outcome:
                break
            if (waited := time.monotonic() - began) > WAIT_SECONDS:
                raise Problem(f"A worker has held the session for {WAIT_SECONDS} s, so nothing has changed. Try again.")
            if waited > _SILENT_SECONDS and not told:
                print("Waiting for the worker that holds the session.", file=sys.stderr)
                told = True
            await asyncio.sleep(_POLL_SECONDS)
    finally:
        keeper.cancel()
        await asyncio.gather(keeper, return_exceptions=True)
    if isinstance(outcome[0], Problem):
        raise outcome[0]
    return outcome[0]


def call_of(lease: Lease, command: Invocation) -> Call:
    """A chat command as if the operator had sent it. Its answer goes to the caller, and never to the chat."""
    message = Message(lease.session.address, "", OPERATOR, "", datetime.now(UTC), command=command)
    return Call(lease.runtime, lease.session, message)
