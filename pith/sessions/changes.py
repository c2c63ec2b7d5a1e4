"""Compressing and deleting a session, by the code of /compress and /forget."""

from gateway.domain.chat import OPERATOR
from gateway.domain.problem import Problem
from gateway.ground import Ground
from gateway.store import aside, inbox
from pith.sessions.holding import holding
from workers import erasure
from workers.commands import compress as command
from workers.lease import Lease
from workers.runtime import Runtime


async def compress(
    ground: Ground, session_id: int, focus: str = "", *, preview: bool = False, undo: bool = False
) -> str:
    async def work(lease: Lease) -> str:
        if lease.session.turn:
            raise Problem("The session has a request that is not yet answered. Try again once Pith has answered it.")
        if preview:
            return await command.preview(lease, OPERATOR)
        if undo:
            return await command.undo(lease, OPERATOR)
        return await command.compress(lease, OPERATOR, focus.strip())

    async with Runtime.on(ground) as runtime:
        return await holding(runtime, session_id, work)


async def delete(ground: Ground, session_id: int) -> None:
    """Messages and replies that are still on their way go too: they would bring the words back."""

    async def work(lease: Lease) -> None:
        async with ground.db.connect() as connection:
            lease.take(await inbox.waiting(connection, session_id, lease.session.pending))
        lease.set_turn(None)
        erasure.erase_session(lease)
        lease.also(lambda transaction: aside.drop_every_reply(transaction, session_id))

    async with Runtime.on(ground) as runtime:
        await holding(runtime, session_id, work)
