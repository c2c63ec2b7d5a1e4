"""Putting a conversation that was read from a file into a session, in one transaction."""

import asyncio
from collections.abc import Sequence

from gateway.domain.entry import Entry
from gateway.domain.message import Invocation
from gateway.domain.problem import Problem
from gateway.domain.session import Session
from gateway.ground import Ground
from gateway.store import roster, sessions
from pith.sessions import names
from pith.sessions.holding import call_of, holding
from pith.sessions.lines import Line, entries_of
from pith.sessions.reading import Conversation
from workers.commands.new import new
from workers.lease import Lease
from workers.runtime import Runtime
from workers.sizing import sizing_of


async def bring_in(ground: Ground, conversation: Conversation, name: str) -> Session:
    async def work(lease: Lease) -> None:
        async with ground.db.connect() as connection:
            taken = await roster.stored_messages(connection, session.id, lease.session.start_seq)
        if taken:
            raise Problem(
                f"{names.name_of(session.address)} has a conversation already. "
                "Choose another session with --to, or send /new there first."
            )
        entries = await _entries_for(lease, conversation.lines)
        if conversation.starts_at:
            await _stage(lease, entries[: conversation.starts_at])
            await new(call_of(lease, Invocation("new")), lease)
        await _stage(lease, entries[conversation.starts_at :])

    async with Runtime.on(ground) as runtime:
        session = await _target(ground, name)
        await holding(runtime, session.id, work)
    return session


async def _entries_for(lease: Lease, lines: Sequence[Line]) -> list[Entry]:
    """Counted off the loop, which has the lease to renew."""
    session, limits = lease.session, (await sizing_of(lease.runtime, lease.session)).page_limits
    zone = session.zone(lease.runtime.config.settings.timezone)
    return await asyncio.to_thread(list, entries_of(lines, lease.next_seq, session.address, zone, limits))


async def _target(ground: Ground, name: str) -> Session:
    if session := await names.look_up(ground.db, name):
        return session
    address = names.address_of(name)
    if names.is_number(name):
        raise Problem(f"There is no session {name}. To give a terminal session that name, write terminal:{name}.")
    if address.platform != "terminal":
        raise Problem(f"Pith has not heard from {name!r} yet. Send /new to the bot there, and try again.")
    names.check_terminal_name(name if address.thread else address.chat)
    async with ground.db.connect() as connection:
        return await sessions.ensure(connection, address, address.chat)


async def _stage(lease: Lease, entries: Sequence[Entry]) -> None:
    """With a cut, so that the session's size is that of its view, in which finished turns have shrunk."""
    lease.append(*entries)
    lease.show(await lease.history())
