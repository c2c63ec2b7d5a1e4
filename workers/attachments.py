"""What becomes of a message's attachments: images are shown, voice is transcribed, documents are indexed."""

from dataclasses import dataclass

from gateway.domain.message import Attachment, Message
from gateway.domain.problem import Problem
from gateway.domain.prompt import Image
from gateway.domain.session import Session
from gateway.store import files
from workers import documents
from workers.models.errand import Errand
from workers.runtime import Runtime


@dataclass(frozen=True, slots=True)
class Unpacked:
    text: str
    images: tuple[Image, ...] = ()
    problems: tuple[str, ...] = ()
    """A sentence for the sender about each attachment that could not be read."""
    readable: bool = True
    """There is something to answer."""


async def unpack(runtime: Runtime, session: Session, message: Message) -> Unpacked:
    if not message.attachments:
        return Unpacked(message.text)
    lines, images, problems = [], [], []
    for attachment in message.attachments:
        try:
            file_id = _stored(attachment)
            if attachment.kind == "image":
                await _check_sight(runtime, session)
                images.append(Image(file_id, attachment.media_type))
            elif attachment.kind == "voice":
                lines.append(f"[voice message] {await _transcribe(runtime, session, message, file_id)}")
            else:
                extent = await documents.attach(runtime.db, session.id, file_id)
                lines.append(f"[file {attachment.name}: {extent}; search or read it with your tools]")
        except Problem as problem:
            problems.append(str(problem))
            lines.append(f"[{attachment.name or attachment.kind}, not read]")
    readable = bool(message.text.strip()) or len(problems) < len(message.attachments)
    return Unpacked("\n".join([*lines, message.text]).strip(), tuple(images), tuple(dict.fromkeys(problems)), readable)


def _stored(attachment: Attachment) -> int:
    if attachment.file_id is None or attachment.kind == "other":
        raise Problem(attachment.problem or f"I cannot read that ({attachment.name or 'attachment'}).")
    return attachment.file_id


async def _check_sight(runtime: Runtime, session: Session) -> None:
    model = await runtime.models.chat(session.chat.preferences)
    if not model.sees_images:
        raise Problem(f"The model {model.name} cannot see images.")


async def _transcribe(runtime: Runtime, session: Session, message: Message, file_id: int) -> str:
    async with runtime.db.connect() as connection:
        file = await files.get(connection, session.id, file_id)
    if file is None:
        raise Problem("That voice message has been erased.")
    return await runtime.models.transcribe(Errand(session, "transcription", message.speaker), file.path, file.content)
