"""Pith with one safeguard patched out, to show that the checker notices.

python -m bench.faults.safeguards NAME gateway|worker
"""

import secrets
import sys
from dataclasses import replace


def fencing():
    """A worker never learns that its lease is lost, and commits under whatever token is current."""
    from gateway.store import sessions
    from workers.keeper import Watch
    from workers.lease import Lease

    commit = Lease.commit

    async def commit_regardless(lease, **how):
        async with lease.runtime.db.connect() as connection:
            current = await sessions.get(connection, lease.session.id)
        lease._committed = replace(lease._committed, fence=current.fence)
        await commit(lease, **how)

    Lease.commit, Watch.alarm = commit_regardless, lambda *_: None


def recording_calls():
    """A tool call is committed with its result, and not before it runs."""
    from workers.lease import Lease

    commit = Lease.commit

    async def commit_unless_a_call(lease, **how):
        if not (lease._staged.entries and lease._staged.entries[-1].calls):
            await commit(lease, **how)

    Lease.commit = commit_unless_a_call


def closing_calls():
    """A call that a crash interrupted goes to the model with no result."""
    from workers import agent

    agent.close_calls, agent.is_well_formed = lambda *_: None, lambda _: True


def back_fill():
    """What was said on Discord while no gateway listened is never read."""
    from gateway.platforms.discord.backfill import Gap

    Gap._start = lambda *_: None


def nonces():
    """Discord cannot tell a second attempt from a new message."""
    from gateway.platforms.discord.rest import Rest

    create = Rest.create
    Rest.create = lambda rest, channel, body, _, file=None: create(rest, channel, body, secrets.token_hex(10), file)


def sealing():
    """A worker's cache of histories forgets whose they are."""
    from workers.histories import Histories

    keep, current, newest = Histories.keep, Histories.current, []

    def keep_for_anyone(histories, session, history):
        newest[:] = [history]
        keep(histories, session, history)

    def current_of_anyone(histories, session):
        own = current(histories, session)
        others = tuple(entry for history in newest for entry in history.entries[:1])
        return own and replace(own, entries=(*others, *own.entries))

    Histories.keep, Histories.current = keep_for_anyone, current_of_anyone


SAFEGUARDS = {
    # The patch, the faults that the safeguard is there for, and the violation that must follow.
    "fencing": (fencing, ("freeze-worker",), "stale write"),
    "recording-calls": (recording_calls, ("kill-worker",), "tool run twice"),
    "closing-calls": (closing_calls, ("kill-worker",), "bad request"),
    "back-fill": (back_fill, ("kill-gateway",), "lost"),
    "nonces": (nonces, ("platform-drop",), "duplicate"),
    "sealing": (sealing, ("empty-redis",), "leak"),
}

if __name__ == "__main__":
    from pith.cli import main

    SAFEGUARDS[sys.argv.pop(1)][0]()
    main()
