"""Downloading what came with a message, within limits, into its session's files."""

import asyncio
import hashlib
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from gateway.domain.message import Attachment, Message
from gateway.domain.problem import Problem
from gateway.platforms.port import MAX_ATTACHMENT_BYTES, Arrival, Download
from gateway.store import files
from gateway.store.database import Connection
from gateway.store.files import File

MAX_MESSAGE_BYTES = 50 * 1024 * 1024
DOWNLOAD_SECONDS = 60.0
"""For all of a message's attachments together."""

_PICTURES = ("image/jpeg", "image/png", "image/webp", "image/gif")
"""What every provider takes. One of another type would have the whole prompt refused."""
_TEXTS = ("image/svg+xml", "video/mp2t")  # The second is what a TypeScript file is taken for.


@dataclass(frozen=True, slots=True)
class Fetched:
    attachment: Attachment
    file: File | None = None


def described(name: str, media_type: str) -> Attachment:
    """What a file of this type is to Pith, on any platform."""
    media_type = media_type.partition(";")[0].strip().lower()
    family = "text" if media_type in _TEXTS else media_type.partition("/")[0]
    if media_type in _PICTURES:
        return Attachment("image", name, media_type)
    if family == "image":
        return Attachment("other", name, media_type, problem=f"I cannot see {name}: send it as JPEG, PNG, WebP or GIF.")
    if family == "video":
        return Attachment("other", name, media_type, problem=f"I cannot watch {name}.")
    return Attachment("voice" if family == "audio" else "document", name, media_type)


def safe_name(name: str) -> str:
    """A file name that no file system or shell reads as anything more. Its end, with the extension, is kept."""
    return re.sub(r"[^\w.-]+", "_", re.split(r"[/\\]", name)[-1])[-60:].lstrip(".-") or "file"


async def fetch_all(arrival: Arrival) -> Sequence[Fetched]:
    """Each attachment, with its content or with the reason why it has none."""
    deadline = asyncio.get_running_loop().time() + DOWNLOAD_SECONDS
    room = MAX_MESSAGE_BYTES
    fetched = []
    for index, download in enumerate(arrival.downloads):
        attachment = download.attachment
        try:
            if not arrival.message.addressed:
                raise Problem("It was not sent to the bot, so it was not downloaded.")
            if attachment.problem:
                raise Problem(attachment.problem)
            content = await _fetch(download, room, deadline)
        except Problem as problem:
            fetched.append(Fetched(replace(attachment, problem=str(problem))))
        else:
            room -= len(content)
            unique = hashlib.sha256(f"{arrival.key}/{index}".encode()).hexdigest()[:12]
            path = f"{files.RECEIVED}{unique}/{safe_name(attachment.name)}"
            fetched.append(Fetched(attachment, File(path, attachment.media_type, content)))
    return fetched


async def save_all(transaction: Connection, session_id: int, message: Message, fetched: Sequence[Fetched]) -> Message:
    """Store the files, and return the message with attachments that point to them."""
    attachments = list(message.attachments)
    for item in fetched:
        file_id = None
        if item.file:
            author = message.speaker.id
            file_id = await files.save(transaction, session_id, item.file, author_id=author, message_id=message.id)
        attachments.append(replace(item.attachment, file_id=file_id))
    return replace(message, attachments=tuple(attachments))


async def _fetch(download: Download, room: int, deadline: float) -> bytes:
    _check_size(download.size or 0, room)
    try:
        async with asyncio.timeout_at(deadline):
            content = await download.fetch()
    except TimeoutError:
        raise Problem(f"It could not be downloaded within {DOWNLOAD_SECONDS:g} seconds.") from None
    _check_size(len(content), room)
    return content


def _check_size(size: int, room: int) -> None:
    if size > MAX_ATTACHMENT_BYTES:
        raise Problem(f"It is larger than {MAX_ATTACHMENT_BYTES >> 20} MB, the most that I take.")
    if size > room:
        raise Problem(f"The files of one message may take {MAX_MESSAGE_BYTES >> 20} MB together, and it did not fit.")
