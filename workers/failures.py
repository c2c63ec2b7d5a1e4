"""A message that fails every time is set aside, so that it never blocks its chat."""

from dataclasses import replace

import structlog

from gateway.domain.message import Message
from gateway.domain.reply import Reply
from gateway.domain.session import Session
from gateway.store import inbox, transcript
from workers import admission
from workers.ending import end_turn
from workers.lease import Lease

MOST_STRIKES = 13
"""With no commit between them. An error is two strikes, a worker's death one, and an outage none."""
NOTICE = "I could not handle that message, so I have set it aside. An admin can retry it with `pith inbox retry`."

log = structlog.get_logger()


def is_suspect(session: Session) -> bool:
    """The last attempt failed, so this one takes a single message: only the one at fault should pay."""
    return session.strikes > 1


def is_hopeless(session: Session) -> bool:
    return session.strikes > MOST_STRIKES


async def set_aside(lease: Lease) -> None:
    session_id = lease.session.id
    if turn := lease.session.turn:
        async with lease.runtime.db.connect() as connection:
            entries = await transcript.last_turn(connection, session_id, turn.seq)
        words = "\n".join(entry.text for entry in entries if entry.is_request)
        message: Message = replace(turn.request, text=words)
        end_turn(lease, NOTICE, entries)
    elif letters := await admission.waiting(lease):
        message = letters[0].message
        lease.take(letters[:1])
        if message.addressed:
            lease.reply(Reply(NOTICE, answers=message.id, ticket=message.ticket))
    else:
        return
    key = f"aside:{lease.session.fence}"
    lease.also(lambda connection: inbox.add(connection, session_id, key, message, "aside"))
    log.error("message set aside", message_id=message.id)
