"""Getting a prompt's images to a model, or telling the model of those that it will not get."""

from collections.abc import Container
from dataclasses import replace

from gateway.domain.prompt import Prompt, PromptMessage, UserMessage
from gateway.store import files
from gateway.store.database import Database
from workers.models.figures import counted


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


def keeping(prompt: Prompt, file_ids: Container[int]) -> Prompt:
    """The prompt with only these images, and a note wherever another was."""

    def shown(message: PromptMessage) -> PromptMessage:
        if not isinstance(message, UserMessage):
            return message
        kept = tuple(image for image in message.images if image.file_id in file_ids)
        if missing := len(message.images) - len(kept):
            return UserMessage(
                f"{message.text}\n[This came with {counted(missing, 'image')} that you cannot see.]", kept
            )
        return message

    return replace(prompt, messages=tuple(map(shown, prompt.messages)))
