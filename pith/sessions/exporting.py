"""A session's export, a batch at a time, so that its length costs no memory."""

from collections.abc import AsyncIterator
from typing import Literal

from gateway.domain.session import Session
from gateway.platforms.terminal.text import inert
from gateway.store.database import Database
from workers import histories
from workers.context.export import NEW_IN_JSONL, NEW_IN_MARKDOWN, as_jsonl, as_markdown

Format = Literal["markdown", "jsonl"]


async def export(db: Database, session: Session, form: Format, *, whole: bool) -> AsyncIterator[str]:
    """`whole` includes what came before /new."""
    write, boundary = (as_jsonl, NEW_IN_JSONL) if form == "jsonl" else (as_markdown, NEW_IN_MARKDOWN)

    async def between(first: int, last: int) -> AsyncIterator[str]:
        async for entries in histories.batches(db, session.id, first, last):
            if entries:
                yield inert("".join(write(entries)))

    earlier = False
    async for text in between(1, session.start_seq - 1 if whole else 0):
        earlier = True
        yield text
    if earlier:
        yield boundary
    async for text in between(session.start_seq, session.last_seq):
        yield text
