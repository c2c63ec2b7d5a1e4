"""From Telegram's updates to the arrivals that every platform hands over."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import partial

from gateway.domain.chat import Address, Speaker
from gateway.domain.message import Invocation, Message
from gateway.domain.text import storable
from gateway.platforms.port import Arrival, Download
from gateway.platforms.telegram.content import Identity, attached, words
from gateway.platforms.telegram.lookups import Lookups
from gateway.platforms.telegram.wire import MESSAGE_UNITS, Chat, Post, Press, Stop, Update, User
from gateway.platforms.units import width

_FOR_A_BOT = re.compile(r"(/\w+)@(\w+)")
# The `from` of what is sent in a chat's name. Everyone shares them, and two are marked as bots.
_PLACEHOLDERS = {1087968824, 136817688, 777000}


@dataclass(frozen=True)
class Reader:
    me: Identity
    commands: Collection[str]
    lookups: Lookups

    def arrival(self, pieces: Sequence[Update]) -> Arrival | None:
        """What one update, or the several of an album or a paste, amount to. None if it is not for Pith."""
        first = pieces[0]
        # Telegram confirms from the front, so of several pieces the last is in every delivery of any.
        key = f"{self.me.id}:{pieces[-1].update_id}"
        if first.callback_query:
            return self._pressed(first.callback_query, key)
        if first.stopped_message_generation:
            return _stopped(first.stopped_message_generation, key)
        if first.edited:
            return self._edited(first.edited, key)
        posts = [piece.said for piece in pieces if piece.said]
        return self._said(posts, key) if posts else None

    def _said(self, posts: Sequence[Post], key: str) -> Arrival | None:
        arrival = self._spoken(posts, key)
        if arrival is None:
            return None
        message, first = arrival.message, posts[0]
        command, bot = _typed(message.text)
        if command and not (first.forward_origin or _opens_with_code(first)):
            if bot and bot.lower() != self.me.username.lower():
                return None
            # In a group, an unknown bare name is another bot's command or a path, and so only text.
            if command.name in self.commands or bot or not message.address.shared:
                message = replace(message, addressed=True, command=command)
        downloads = self._downloads(posts)
        if not downloads and message.addressed and (original := _original(first)) and not self._is_mine(original):
            # "What is this?", in reply to a photo or a file.
            downloads = tuple(d for d in self._downloads([original]) if d.attachment.kind in ("image", "document"))
        if len(posts) > 1:
            arrival = replace(arrival, pieces=tuple(post.id for post in posts))
        return replace(arrival, message=message, downloads=downloads) if message.text or downloads else None

    def _edited(self, post: Post, key: str) -> Arrival | None:
        # A live location or a poll is "edited" whenever it moves, and an edited command is not run again.
        if not (post.text or post.caption or post.rich_message) or (arrival := self._spoken([post], key)) is None:
            return None
        if _typed(arrival.message.text)[0]:
            return None
        return replace(arrival, message=replace(arrival.message, event="edited", sent_at=post.edit_date or post.date))

    def _spoken(self, posts: Sequence[Post], key: str) -> Arrival | None:
        first = posts[0]
        if first.sender and first.sender.is_bot and first.sender.id not in _PLACEHOLDERS:
            return None
        text, mentioned, seam = "", False, ""
        for post in posts:
            piece, mentions = words(post, self.me)
            text, mentioned = text + (seam if text and piece else "") + piece, mentioned or mentions
            # A client cuts a paste at a space or line end, which is then trimmed, unless it finds none.
            seam = "" if width(post.text) >= MESSAGE_UNITS else "\n"
        original = _original(first)
        if first.forward_origin:
            text, mentioned = f"[forwarded from {first.forward_origin.name}]\n{text}".strip(), False
        message = Message(
            _address(first),
            first.id,
            _speaker(first),
            storable(text),
            first.date,
            addressed=first.chat.type == "private" or mentioned or bool(original and self._is_mine(original)),
            quote=storable(self._quote(first, original)),
            quoted_id=original.id if original else "",
        )
        if first.sender_chat or not first.sender:
            # Only a chat's administrators can speak in its own name.
            own = first.sender_chat is None or first.sender_chat.id == first.chat.id
            return Arrival(message, key, storable(first.chat.name), moderates=_certainly if own else None)
        return self._from_user(message, key, first.chat, first.sender)

    def _pressed(self, press: Press, key: str) -> Arrival | None:
        if (command := Invocation.parse(storable(press.data))) is None:
            return None
        message = Message(
            _address(press.message),
            press.message.id,
            Speaker(str(press.sender.id), storable(press.sender.name)),
            str(command),
            datetime.now(UTC),
            command=command,
        )
        return self._from_user(message, key, press.message.chat, press.sender)

    def _from_user(self, message: Message, key: str, chat: Chat, user: User) -> Arrival:
        moderates = partial(self.lookups.administers, chat.id, user.id) if message.address.shared else None
        return Arrival(message, key, storable(chat.name), moderates=moderates)

    def _is_mine(self, post: Post) -> bool:
        return post.sender is not None and post.sender.id == self.me.id

    def _quote(self, post: Post, original: Post | None) -> str:
        chosen = post.quote.text if post.quote else ""
        if original:
            attachment = attached(original)
            whole = words(original, self.me)[0] or (f"[{attachment[0].name}]" if attachment else "")
            return f"{_speaker(original).name}: {chosen or whole}"
        return f"{post.external_reply.origin.name}: {chosen}" if post.external_reply and chosen else ""

    def _downloads(self, posts: Sequence[Post]) -> tuple[Download, ...]:
        return tuple(
            Download(
                replace(attachment, name=storable(attachment.name)),
                media.file_size if media else None,
                partial(self.lookups.download, attachment, media),
            )
            for attachment, media in filter(None, map(attached, posts))
        )


def _typed(text: str) -> tuple[Invocation | None, str]:
    """The command, and the bot that it names if it is written /command@bot."""
    named = _FOR_A_BOT.match(text)
    return (Invocation.parse(named[1] + text[named.end() :]), named[2]) if named else (Invocation.parse(text), "")


async def _certainly() -> bool:
    return True


def _stopped(stop: Stop, key: str) -> Arrival:
    """The stop button of a draft. Drafts exist only in private chats, whose id is their user's."""
    chat, name = str(stop.chat.id), storable(stop.chat.name)
    address = Address("telegram", chat, str(stop.message_thread_id or ""))
    message = Message(address, "", Speaker(chat, name), "/stop", datetime.now(UTC), command=Invocation("stop"))
    return Arrival(message, key, name)


def _address(post: Post) -> Address:
    # A plain chain of replies has a thread id too, and General, which is topic 1, is addressed without one.
    topic = post.message_thread_id if post.is_topic_message else None
    shared = post.chat.type != "private"
    return Address("telegram", str(post.chat.id), "" if not topic or (shared and topic == 1) else str(topic), shared)


def _speaker(post: Post) -> Speaker:
    if post.sender and not post.sender_chat:
        return Speaker(str(post.sender.id), storable(post.sender.name))
    chat = post.sender_chat or post.chat
    return Speaker(f"chat:{chat.id}", storable(post.author_signature or chat.name))


def _original(post: Post) -> Post | None:
    """What it replies to. In a topic, a message that replies to nothing points at the topic's creation."""
    original = post.reply_to_message
    return original if original and original.forum_topic_created is None else None


def _opens_with_code(post: Post) -> bool:
    return any(entity.offset == 0 and entity.type in ("code", "pre") for entity in post.entities)
