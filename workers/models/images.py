"""Getting a prompt's images to a model, or telling the model of those that it will not get."""

from collections.abc import Container, Iterable, Iterator
from dataclasses import replace

from gateway.domain.prompt import Prompt, PromptMessage, UserMessage
from gateway.store import files
from gateway.store.database import Database
from workers.models.figures import plural


def wanted(prompt: Prompt) -> set[int]:
    return {
        image.file_id for message in prompt.messages if isinstance(message, UserMessage) for image in message.images
    }


async def load(db: Database, session_id: int, file_ids: set[int]) -> dict[int, bytes]:
    """Those that are the session's own, and still exist."""
    if not file_ids:
        return {}
    async with db.connect() as connection:
        found = {file_id: await files.get(connection, session_id, file_id) for file_id in file_ids}
    return {file_id: file.content for file_id, file in found.items() if file}


def trials(file_ids: Iterable[int]) -> Iterator[tuple[list[int], list[int]]]:
    """Parts of a refused set of images to send, each with those to blame if it is the first that the server takes.

    A server does not say which image it refuses. The oldest go first, in case there are merely too many.
    If no part is taken, every image has been refused on its own.
    """
    ids = sorted(file_ids)
    for start in range(1, len(ids)):
        yield ids[start:], [ids[start - 1]]
    if len(ids) > 2:
        yield ids[:-1], ids[-1:]
    for alone in reversed(range(len(ids) - 1)):
        yield [ids[alone]], ids[alone + 1 :]


def keeping(prompt: Prompt, file_ids: Container[int]) -> Prompt:
    """The prompt with only these images, and a note wherever another was."""

    def shown(message: PromptMessage) -> PromptMessage:
        if not isinstance(message, UserMessage):
            return message
        kept = tuple(image for image in message.images if image.file_id in file_ids)
        if missing := len(message.images) - len(kept):
            return UserMessage(
                f"{message.text}\n[This came with {plural(missing, 'image')} that you cannot see.]", kept
            )
        return message

    return replace(prompt, messages=tuple(map(shown, prompt.messages)))
