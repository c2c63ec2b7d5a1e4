"""The calls that put a page in a chat."""

from dataclasses import dataclass

from telegram import Bot, InlineKeyboardMarkup, InputFile, ReplyParameters

from gateway.domain.chat import Address
from gateway.platforms.telegram.pages import Page
from gateway.store.files import File

# Telegram would fetch a link to preview it, so a model could be talked into leaking the chat through one.
_NO_PREVIEW = {"link_preview_options": {"is_disabled": True}}


@dataclass(frozen=True, slots=True)
class Place:
    """Where a message goes, and what it replies to."""

    bot: Bot
    address: Address
    answers: str = ""

    async def send(self, page: Page, buttons: InlineKeyboardMarkup | None = None) -> int:
        sent = await self.bot.send_message(
            self.address.chat,
            page.text,
            message_thread_id=self._topic,
            reply_parameters=self._original,
            reply_markup=buttons,
            api_kwargs=_entities(page) | _NO_PREVIEW,
        )
        return sent.message_id

    async def edit(self, message_id: int, page: Page, buttons: InlineKeyboardMarkup | None = None) -> None:
        await self.bot.edit_message_text(
            page.text,
            self.address.chat,
            message_id,
            reply_markup=buttons,
            api_kwargs=_entities(page) | _NO_PREVIEW,
        )

    async def remove_buttons(self) -> None:
        """From the message that it replies to."""
        if self._answered:
            await self.bot.edit_message_reply_markup(self.address.chat, self._answered)

    async def draft(self, draft_id: int, page: Page) -> None:
        await self.bot.send_message_draft(
            int(self.address.chat),
            draft_id,
            page.text,
            self._topic,
            api_kwargs=_entities(page) | {"can_stop": True},
        )

    async def upload(self, file: File) -> None:
        await self.bot.send_document(
            self.address.chat,
            InputFile(file.content, " ".join(file.path.rpartition("/")[2].split())),
            message_thread_id=self._topic,
            reply_parameters=self._original,
        )

    async def type(self) -> None:
        await self.bot.send_chat_action(self.address.chat, "typing", self._topic)

    @property
    def _topic(self) -> int | None:
        return int(self.address.thread) if self.address.thread else None

    @property
    def _answered(self) -> int | None:
        """`None` for a message of the group that this supergroup was: here its number means another."""
        number = self.answers.removeprefix(f"{self.address.chat}:")
        return int(number) if number.isdecimal() else None

    @property
    def _original(self) -> ReplyParameters | None:
        if not (self.address.shared and self._answered):
            return None
        return ReplyParameters(self._answered, allow_sending_without_reply=True)


def _entities(page: Page) -> dict[str, object]:
    """Passed as they are: making the library's own objects of them would be the dearest step of a send."""
    return {"entities": [entity.to_dict() for entity in page.entities] or None}
