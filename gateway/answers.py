"""Answers that the gateway gives in the workers' place."""

from gateway.domain.reply import Reply
from gateway.platforms.port import Arrival
from gateway.store import inbox, outbox
from gateway.store.database import Connection


async def store_answer(transaction: Connection, arrival: Arrival, session_id: int, text: str) -> None:
    """Once, however often the event is delivered. What was said is not kept."""
    message = arrival.message
    if await inbox.add(transaction, session_id, arrival.key, message, "done") is not None:
        await outbox.add(transaction, session_id, Reply(text, message.id, message.ticket, personal=True))
