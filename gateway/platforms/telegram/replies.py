"""A reply as Telegram messages, and what each of Telegram's refusals means for it."""

import contextlib
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from functools import partial

from telegram import Bot, InlineKeyboardButton, InlineKeyboardMarkup
from telegram.error import BadRequest, ChatMigrated, Forbidden, RetryAfter, TelegramError

from gateway.domain.chat import Address
from gateway.domain.reply import Button
from gateway.domain.text import storable
from gateway.platforms.port import Delivery, Intake, NotNow, Send, Undeliverable
from gateway.platforms.telegram.calls import Place
from gateway.platforms.telegram.pacing import Pacing
from gateway.platforms.telegram.pages import Page, pages, plain
from gateway.platforms.telegram.previews import TelegramPreviews
from gateway.platforms.telegram.transport import wait_asked
from gateway.store.files import File
from gateway.store.sketches import Sketch

MAX_PAGES = 8
"""A longer reply comes as its opening and a file. A group takes only 20 messages a minute."""
_MAX_CHARACTERS = 32_000
_OPENING_CHARACTERS = 1500
_UPLOAD_BYTES = 50 * 1000 * 1000
_BUTTON_BYTES = 64
_BUTTONS_IN_A_ROW = 3

_Act = Callable[[Place], Awaitable[str | None]]


def group_address(chat_id: int) -> Address:
    return Address("telegram", str(chat_id), shared=True)


@dataclass
class Replies:
    bot: Bot
    pacing: Pacing
    previews: TelegramPreviews
    intake: Intake | None = None
    """Told when a send shows that a group has moved."""

    def parts(self, delivery: Delivery) -> Sequence[Send]:
        reply = delivery.reply
        written, files = _laid_out(delivery)
        buttons = _keyboard([button for button in reply.buttons if _fits(button)])
        acts: list[_Act] = [
            partial(self._write, delivery if number == 1 else None, page, buttons if number == len(written) else None)
            for number, page in enumerate(written, 1)
        ]
        acts += [partial(self._upload, delivery, file) for file in files]
        places = [Place(self.bot, delivery.address, "" if number else reply.answers) for number in range(len(acts))]
        return [partial(self._send, delivery.session_id, act, place) for act, place in zip(acts, places, strict=True)]

    async def remark(self, address: Address, markdown: str, answers: str = "") -> None:
        """Say something that is not stored, and so is tried once."""
        with contextlib.suppress(NotNow, Undeliverable):
            for page in pages(markdown):
                await self._attempt(partial(self._write, None, page, None), Place(self.bot, address, answers))

    async def _send(self, session_id: int, act: _Act, place: Place) -> str | None:
        try:
            return await self._attempt(act, place)
        finally:
            self.previews.replied(session_id)

    async def _attempt(self, act: _Act, place: Place) -> str | None:
        self.pacing.count_reply(place.address)
        try:
            return await act(place)
        except ChatMigrated as error:
            supergroup = group_address(error.new_chat_id)
            if self.intake:
                await self.intake.moved(place.address, supergroup)
            return await self._attempt(act, Place(self.bot, supergroup))
        except RetryAfter as error:
            self.pacing.pause(place.address, wait_asked(error))
            raise NotNow(wait_asked(error)) from None
        except (BadRequest, Forbidden) as error:
            raise Undeliverable(error.message) from None
        except TelegramError as error:  # Even a revoked token: replies wait for the new one.
            raise NotNow from error

    async def _write(
        self, opens: Delivery | None, page: Page, buttons: InlineKeyboardMarkup | None, place: Place
    ) -> str | None:
        if opens and opens.reply.settles:
            with contextlib.suppress(BadRequest):  # They are gone already, or the answer was typed.
                await place.remove_buttons()
        preview = opens and self.previews.end(opens.session_id, opens.reply.turn, reuse_in=place.address)
        if preview and await self._replace(preview, page, buttons, place):
            return preview.message_id
        try:
            await place.send(page, buttons)
        except BadRequest:
            if not page.entities:
                raise
            *earlier, last = plain(page)
            for part in earlier:
                await place.send(part)
            await place.send(last, buttons)
        return None

    async def _replace(self, preview: Sketch, page: Page, buttons: InlineKeyboardMarkup | None, place: Place) -> bool:
        """If this fails in any way the preview goes, so that the page can be sent anew and still show once."""
        try:
            await place.edit(int(preview.message_id), page, buttons)
        except TelegramError as error:
            self.previews.discard(preview)
            if isinstance(error, BadRequest):
                return False
            raise
        return True

    async def _upload(self, delivery: Delivery, file: File, place: Place) -> None:
        self.previews.end(delivery.session_id, delivery.reply.turn)
        try:
            await place.upload(file)
        except BadRequest:
            await place.send(Page(storable(f"Telegram refused the file {file.path[-100:]}.")))


def _laid_out(delivery: Delivery) -> tuple[list[Page], list[File]]:
    markdown, file = delivery.reply.text, delivery.file
    files = [file] if file and 0 < len(file.content) <= _UPLOAD_BYTES else []
    notes = [f"{button.label}: `{button.command}`" for button in delivery.reply.buttons if not _fits(button)]
    if file and not files:
        notes.append(f"`{file.path}` is {'over 50 MB' if file.content else 'empty'}, so Telegram does not take it.")
    written = pages(markdown) if len(markdown) <= _MAX_CHARACTERS else None
    if written is None or len(written) > MAX_PAGES:
        files.insert(0, File("reply.md", "text/markdown", storable(markdown).encode()))
        opening = markdown[:_OPENING_CHARACTERS]
        opening = opening[: opening.rfind("\n", _OPENING_CHARACTERS // 2) + 1] or opening
        written = pages(opening, "The whole reply is in the file below.")
    if notes:
        written += pages("\n\n".join(notes))
    if not written and (delivery.reply.buttons or not files):
        written = [Page("…")]  # Telegram takes no blank message.
    return written, files


def _fits(button: Button) -> bool:
    return len(str(button.command).encode()) <= _BUTTON_BYTES


def _keyboard(buttons: Sequence[Button]) -> InlineKeyboardMarkup | None:
    keys = [InlineKeyboardButton(button.label, callback_data=str(button.command)) for button in buttons]
    rows = [keys[start : start + _BUTTONS_IN_A_ROW] for start in range(0, len(keys), _BUTTONS_IN_A_ROW)]
    return InlineKeyboardMarkup(rows) if rows else None
