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


def trials(file_ids: Iterable[int]) -> Iterator[tuple[list[int], int | None]]:
    """Ever fewer images to send, down to none, each with the one to blame if the server takes just those.

    A server does not say which image it refuses. The oldest goes first, in case there are merely too many.
    """
    oldest_first = sorted(file_ids)
    yield oldest_first, None
    if len(oldest_first) > 1:
        yield oldest_first[1:], oldest_first[0]
    for kept in reversed(range(len(oldest_first))):
        yield oldest_first[:kept], oldest_first[kept]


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
