"""/export: the conversation as a file."""

import asyncio

from gateway.domain.chat import Rank
from gateway.domain.command import Command
from gateway.domain.problem import Problem
from gateway.domain.reply import MAX_FILE_BYTES, Reply
from gateway.store import files
from gateway.store.erasure import EXPORTS
from workers import histories
from workers.commands.handler import Call, InOrder
from workers.context.export import as_jsonl, as_markdown
from workers.lease import Lease

_MARKDOWN = (as_markdown, "conversation.md", "text/markdown")
_JSONL = (as_jsonl, "conversation.jsonl", "application/jsonl")
_FORMATS = {"": _MARKDOWN, "md": _MARKDOWN, "markdown": _MARKDOWN, "json": _JSONL, "jsonl": _JSONL}


async def export(call: Call, _: Lease) -> Reply:
    """In order, so that no erasure can fall between reading the entries and storing the file."""
    if (chosen := _FORMATS.get(call.argument.casefold())) is None:
        raise Problem("The formats are `markdown` and `jsonl`.")
    write, name, media_type = chosen
    db, session = call.runtime.db, call.session
    entries = await histories.read(db, session.id, session.start_seq, session.last_seq)
    if not entries:
        raise Problem("Nothing has been said yet.")
    content = await asyncio.to_thread(lambda: "".join(write(entries)).encode())
    if len(content) > MAX_FILE_BYTES:
        raise Problem(f"That is too large to send here. An admin can run `pith sessions export {session.id}`.")
    async with db.connect() as connection:
        file_id = await files.save(connection, session.id, files.File(EXPORTS + name, media_type, content))
    return Reply(f"The conversation, in {len(entries):,} messages.", file_id=file_id)


HANDLER = InOrder(Command("export", "Get the conversation as a file", "markdown or jsonl", Rank.MODERATOR), export)
