"""Hands each event to the intake, and says the few things that the adapter says by itself."""

import asyncio
import contextlib
from collections.abc import Sequence
from dataclasses import dataclass, field

import structlog
from telegram import Bot, ChatMember
from telegram.error import TelegramError

from gateway.domain.chat import Address
from gateway.platforms.port import Arrival, Intake
from gateway.platforms.telegram.arrivals import Reader
from gateway.platforms.telegram.replies import Replies, group_address
from gateway.platforms.telegram.wire import Membership, Update

log = structlog.get_logger()

PRIVACY_HINT = (
    "Telegram's privacy mode hides this group's messages from me, even those that mention me. I see only commands "
    "and replies to my own messages. To change that, make me an administrator here, or send `/setprivacy` to "
    "`@BotFather`, choose Disable, and then remove me from the group and add me again."
)
NOT_TAKEN = "Something went wrong, and I could not take that message. Please send it again."

_RETRY_PAUSES = (0.2, 1.0)
_ALERT_CHARACTERS = 200
_FIRST_MESSAGES = 10


@dataclass
class Reception:
    bot: Bot
    reader: Reader
    replies: Replies
    intake: Intake
    tasks: asyncio.TaskGroup
    """For what is said in passing, so that it holds up no update."""
    _checked: set[Address] = field(default_factory=set)
    """The groups in which privacy mode has been looked into."""

    async def handle(self, pieces: Sequence[Update]) -> bool:
        """True if it was turned away, and a notice that its group has moved could yet change that.

        The intake waits out outages. Anything else that it keeps raising must not block the chat for ever.
        """
        arrival = None
        for pause in (*_RETRY_PAUSES, None):
            try:
                arrival = self.reader.arrival(pieces)
                await self._hand_over(pieces[0], arrival)
                return bool(arrival and _among_the_first(pieces[0]) and self.intake.turned_away(arrival))
            except Exception:
                if pause is None:
                    log.exception("Gave up on a Telegram update", update=pieces[0].update_id)
                else:
                    await asyncio.sleep(pause)
        if arrival and arrival.message.addressed:
            self.tasks.create_task(self.replies.remark(arrival.message.address, NOT_TAKEN, arrival.message.id))
        return False

    async def _hand_over(self, update: Update, arrival: Arrival | None) -> None:
        if update.said and (migration := update.said.migration):
            await self.intake.moved(*map(group_address, migration))
        elif update.my_chat_member and _joined_group(update.my_chat_member):
            self._checked.discard(address := group_address(update.my_chat_member.chat.id))
            self._check_privacy(address)
        elif arrival:
            message, refusal = arrival.message, await self.intake.accept(arrival)
            if update.callback_query:
                self.tasks.create_task(self._acknowledge(update.callback_query.id, refusal))
            elif refusal:
                self.tasks.create_task(self.replies.remark(message.address, refusal, message.id))
            elif message.address.shared and message.command and message.command.name in ("allow", "help"):
                self._check_privacy(message.address)

    async def _acknowledge(self, press_id: str, refusal: str | None) -> None:
        """Stops the button's spinner."""
        with contextlib.suppress(TelegramError):
            await self.bot.answer_callback_query(press_id, refusal and refusal[:_ALERT_CHARACTERS], bool(refusal))

    def _check_privacy(self, address: Address) -> None:
        if address not in self._checked:
            self._checked.add(address)
            self.tasks.create_task(self._hint_if_hidden(address))

    async def _hint_if_hidden(self, address: Address) -> None:
        with contextlib.suppress(TelegramError):
            me = await self.bot.get_me()
            if not me.can_read_all_group_messages and not await self.reader.lookups.administers(
                int(address.chat), me.id
            ):
                await self.replies.remark(address, PRIVACY_HINT)


def _among_the_first(update: Update) -> bool:
    """A group that becomes a supergroup numbers its messages anew."""
    post = update.said
    return post is not None and post.chat.type == "supergroup" and post.message_id <= _FIRST_MESSAGES


def _joined_group(change: Membership) -> bool:
    return (
        change.chat.type in ("group", "supergroup")
        and change.old_chat_member.status in (ChatMember.LEFT, ChatMember.BANNED)
        and change.new_chat_member.status == ChatMember.MEMBER
    )
