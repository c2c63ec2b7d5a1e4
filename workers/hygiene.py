"""The hygiene worker: takes in what has arrived, and compacts a swollen session before the agent sees it."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from itertools import takewhile

import structlog

from gateway.domain.problem import Problem
from workers import admission, agent, erasure, failures, upkeep
from workers.commands.dispatch import run_in_order
from workers.keeper import Stopped
from workers.lease import Lease, under_lease
from workers.progress import showing_progress
from workers.runtime import Runtime
from workers.sizing import sizing_of

log = structlog.get_logger()


async def run(runtime: Runtime, session_id: int, become_agent: Callable[[], bool]) -> None:
    """If `become_agent` agrees, a turn goes on under this lease. If not, it goes to the agent's queue."""
    await under_lease(runtime, session_id, "hygiene", lambda lease: _attend(lease, become_agent))


async def _attend(lease: Lease, become_agent: Callable[[], bool]) -> None:
    if failures.is_hopeless(lease.session):
        await failures.set_aside(lease)
        return
    said_before = lease.session.said_tokens
    sizing = await sizing_of(lease.runtime, lease.session)

    if lease.session.turn is None:
        letters = await admission.waiting(lease)
        if failures.is_suspect(lease.session):
            letters = letters[:1]
        if letters and letters[0].message.command:
            await run_in_order(lease, letters[0])
        elif deletions := list(takewhile(lambda letter: letter.message.event == "deleted", letters)):
            lease.take(deletions)
            await erasure.erase_messages(lease, [letter.message.id for letter in deletions])
        else:
            await admission.admit(lease, admission.opening(letters, sizing.page_limits), sizing.page_limits)

    if lease.session.turn:
        if sizing.gauge.size(lease.session.tokens) >= sizing.limits.hard_line:
            await lease.commit()
            # Either is the agent's to tell the chat of, and it will meet the same at its first step.
            with suppress(Stopped, Problem):
                async with showing_progress(lease):
                    await upkeep.at_hard_line(lease, sizing, "hygiene")
        lease.set_turn(replace(lease.turn, checked=True))
        log.info("admitted", message=lease.turn.request.id, tokens=lease.session.tokens)
    await lease.commit(keep=lease.session.turn is not None and become_agent())
    await upkeep.invite_compactor(lease.runtime, lease.session, said_before, sizing)
    if lease.held:
        await agent.attend(lease)
