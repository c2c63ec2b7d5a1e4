"""/undo and /retry: take back the last exchange, and perhaps ask again."""

from collections.abc import Sequence
from dataclasses import replace

from gateway.domain.chat import Rank
from gateway.domain.command import Command
from gateway.domain.entry import Entry
from gateway.domain.message import Attachment
from gateway.domain.problem import Problem
from gateway.store import transcript
from gateway.store.erasure import said
from workers import admission, erasure
from workers.commands.handler import Call, InOrder
from workers.lease import Lease
from workers.sizing import sizing_of


async def _take_back(call: Call, lease: Lease) -> Sequence[Entry]:
    """The last turn's entries, and after them any edits of its requests."""
    async with call.runtime.db.connect() as connection:
        entries = [*await transcript.last_turn(connection, call.session.id, call.session.start_seq)]
        message_ids = [entry.message_id for entry in entries if entry.message_id]
        versions = await said(connection, call.session.id, message_ids=message_ids)
        # With a new token, the bot's private chats count their messages from 1 again.
        edits = [seq for seq, turn in versions.items() if not turn and seq > entries[0].seq]
        entries += await transcript.picked(connection, call.session.id, edits)
    if not entries:
        raise Problem("Nothing has been asked yet.")
    if entries[0].author_id != call.speaker.id and call.speaker.rank < Rank.MODERATOR:
        raise Problem("The last request was somebody else's, and only they or a moderator can take it back.")
    await erasure.erase(lease, [entry.seq for entry in entries])
    return entries


async def undo(call: Call, lease: Lease) -> str:
    entries = await _take_back(call, lease)
    acted = any(entry.calls for entry in entries)
    return "Took back the last request and its answer." + " What its tools did is not undone." * acted


async def retry(call: Call, lease: Lease) -> None:
    entries = await _take_back(call, lease)
    requests = [entry for entry in entries if entry.is_request]
    latest = {entry.message_id or entry.seq: entry.text for entry in entries if entry.role == "user"}
    if requests[0].author_id != call.speaker.id:
        # It would run with the wrong person's rights.
        raise Problem("The last request was somebody else's, and only they can have it tried again.")
    images = [Attachment("image", "", image.media_type, image.file_id) for entry in requests for image in entry.images]
    again = replace(
        call.message,
        text="\n".join(latest.values()),
        command=None,
        addressed=True,
        quote=requests[-1].quote,
        attachments=tuple(images),
    )
    await admission.enter(lease, [again], (await sizing_of(call.runtime, call.session)).page_limits)
    # Deleting the first message on the platform must still reach its words.
    entry = (await lease.history()).entries[-1]
    await lease.amend(replace(entry, message_id=requests[-1].message_id, sources=requests[-1].sources))


HANDLERS = (
    InOrder(Command("undo", "Take back your last request and its answer"), undo),
    InOrder(Command("retry", "Answer your last request again"), retry),
)
