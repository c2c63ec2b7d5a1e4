"""The people's side of Telegram: what they do in a chat, and what they see there."""

import asyncio
import itertools
import re
import time
from dataclasses import dataclass, field
from datetime import datetime

from tests.simulators.telegram.rules import covered, notified, units

CURSOR = "▍"
ANONYMOUS_ADMIN = {"id": 1087968824, "is_bot": True, "first_name": "Group", "username": "GroupAnonymousBot"}
_DETECTED = re.compile(r"(?P<bot_command>(?<!\S)/\w+(?:@\w+)?)|(?P<mention>(?<!\w)@\w{4,})", re.ASCII)


@dataclass(slots=True)
class BotMessage:
    """One of the bot's messages, as it now shows. Times are `time.monotonic()`."""

    id: int
    text: str
    entities: list
    reply_to: int | None
    sent_at: float
    changed_at: float
    buttons: dict = field(default_factory=dict)
    file: tuple[str, bytes] | None = None
    edits: int = 0
    read: bool = False
    sender: str = ""
    unconfirmed: bool = False
    """Of the call that last wrote it: where it came from, and whether its answer was lost."""

    @property
    def finished(self):
        """A preview ends with a cursor."""
        return not self.text.endswith(CURSOR)

    @property
    def notified(self):
        return notified(self.text, self.entities)

    def styled(self, kind):
        return [covered(self.text, entity) for entity in self.entities if entity["type"] == kind]


class Room:
    """What the topics of one chat share."""

    def __init__(self, chat_id, kind, title, moderators=()):
        self.id, self.kind, self.title = chat_id, kind, title
        self.moderators = {int(user) for user in moderators}
        self.numbers = itertools.count(2)
        self.posts = {}
        """Every message that still exists, as Telegram would quote it."""
        self.topics = {}
        self.moved_to = None
        self.blocked = False
        self.bot_is_admin = kind == "channel"
        self.bot_spoke_last = False
        self.json = {"id": chat_id, "type": kind, "first_name" if kind == "private" else "title": title}


class Chat:
    """A private chat, group or channel, or one topic of it."""

    def __init__(self, telegram, room, thread=None):
        self._telegram, self.room, self.thread = telegram, room, thread
        self.id = room.id
        self.messages: list[BotMessage] = []
        self.drafts: list[str] = []
        """Every draft so far. `draft` is the one that shows now."""
        self.draft = None
        self.typing: list[float] = []
        self.alerts: list[str] = []
        self._changed = asyncio.Event()
        self._unread = 0
        room.topics[thread] = self

    def topic(self, thread):
        return self.room.topics.get(thread) or Chat(self._telegram, self.room, thread)

    def say(self, text, user=None, name="ana", mention=True, reply_to=None, at=None, **fields):
        """Returns the message's id. `mention` matters outside private chats. `fields` are Telegram's own."""
        return self.post(user, name, reply_to, at, **self._written("text", text, mention) | fields)

    def command(self, command, argument="", user=None, name="ana", **fields):
        bot = "" if self.room.kind == "private" else f"@{self._telegram.username}"
        return self.say(f"/{command}{bot} {argument}".strip(), user, name, mention=False, **fields)

    def photo(self, content, caption="", user=None, mention=True, delay=0, **fields):
        sizes = [(90, b"thumbnail"), (1280, content)]
        photo = [self._telegram.file(data, delay, width=side, height=side) for side, data in sizes]
        return self.post(user, photo=photo, **self._written("caption", caption, mention) | fields)

    def album(self, contents, caption="", user=None, mention=True):
        group = f"{self.id}{time.monotonic_ns()}"
        return [
            self.photo(content, "" if number else caption, user, mention and not number, media_group_id=group)
            for number, content in enumerate(contents)
        ]

    def document(self, name, content, caption="", user=None, mention=True, media_type="text/plain", delay=0):
        document = self._telegram.file(content, delay, file_name=name, mime_type=media_type)
        return self.post(user, document=document, **self._written("caption", caption, mention))

    def voice(self, content, user=None, **fields):
        return self.post(user, voice=self._telegram.file(content, duration=1, mime_type="audio/ogg"), **fields)

    def anonymous(self, text, mention=True):
        """As an administrator who stays anonymous."""
        return self.say(text, mention=mention, sender_chat=self.room.json, **{"from": ANONYMOUS_ADMIN})

    def post(self, user=None, name="ana", reply_to=None, at=None, **fields):
        """A message of any kind."""
        when = at.timestamp() if isinstance(at, datetime) else at or time.time()
        post = self.envelope(when, reply_to)
        post |= {"sender_chat": self.room.json} if self.room.kind == "channel" else {"from": self._user(user, name)}
        post |= fields
        self.room.posts[post["message_id"]] = post
        self._deliver("channel_post" if self.room.kind == "channel" else "message", post)
        self.room.bot_spoke_last = False
        return post["message_id"]

    def edit(self, message_id, text):
        post = self.room.posts[message_id] | {"entities": [], "edit_date": int(time.time())}
        self.room.posts[message_id] = post = post | self._written("text", text, False)
        self._deliver("edited_channel_post" if self.room.kind == "channel" else "edited_message", post)

    def delete(self, message_id):
        """Telegram tells a bot nothing of it."""
        del self.room.posts[message_id]
        self.messages[:] = [message for message in self.messages if message.id != message_id]
        self._unread = 0

    def press(self, label, user=None, name="ana"):
        """Press the newest button with this label."""
        message = next((message for message in reversed(self.messages) if label in message.buttons), None)
        assert message, f"No button reads {label!r}."
        number = f"{self.id}:{time.monotonic_ns()}"
        self._telegram.presses[number] = self
        press = {"id": number, "from": self._user(user, name), "chat_instance": str(self.id)}
        self._telegram.push(
            callback_query=press | {"message": self.room.posts[message.id], "data": message.buttons[label]}
        )

    def stop_draft(self):
        assert self.draft and self.draft["can_stop"], "No draft shows a stop button."
        stop = {"chat": self.room.json, "draft_id": self.draft["id"]}
        self._telegram.push(
            stopped_message_generation=stop | ({"message_thread_id": self.thread} if self.thread else {})
        )

    def add_bot(self, admin=False):
        self.room.bot_is_admin = admin
        bot, status = self._telegram.me, "administrator" if admin else "member"
        change = {
            "old_chat_member": {"user": bot, "status": "left"},
            "new_chat_member": {"user": bot, "status": status},
        }
        self._telegram.push(
            my_chat_member={"chat": self.room.json, "from": self._user(None, "ana"), "date": int(time.time())} | change
        )

    def block(self):
        self.room.blocked = True

    def migrate(self, new_id, announce=True):
        """Become a supergroup, which is returned."""
        supergroup = self._telegram.group(new_id, self.room.moderators, self.room.title)
        self.room.moved_to = new_id
        if announce:
            self.post(migrate_to_chat_id=new_id)
            supergroup.post(migrate_from_chat_id=self.id)
        return supergroup

    async def reply(self, timeout=30):
        """The bot's next finished message."""
        try:
            async with asyncio.timeout(timeout):
                while True:
                    while self._unread < len(self.messages) and self.messages[self._unread].read:
                        self._unread += 1
                    for message in self.messages[self._unread :]:
                        if message.finished and not message.read:
                            message.read = True
                            return message
                    self._changed.clear()
                    await self._changed.wait()
        except TimeoutError:
            shown = [message.text[:80] for message in self.messages[-3:]]
            raise TimeoutError(f"No reply in chat {self.id}: {shown=}, refused={self._telegram.refused[-3:]}") from None

    def changed(self):
        self._changed.set()

    def envelope(self, when, reply_to):
        post = {"message_id": next(self.room.numbers), "date": int(when), "chat": self.room.json}
        if self.thread:
            created = {"message_id": self.thread, "forum_topic_created": {"name": "Topic", "icon_color": 0}}
            root = post | created | {"from": self._telegram.me}
            post |= {"message_thread_id": self.thread, "is_topic_message": True, "reply_to_message": root}
        if reply_to:
            original = self.room.posts[int(getattr(reply_to, "id", reply_to))]
            post["reply_to_message"] = {key: value for key, value in original.items() if key != "reply_to_message"}
            if self.room.kind == "supergroup":
                post.setdefault("message_thread_id", original["message_id"])
        return post

    def _user(self, user, name):
        default = self.id if self.room.kind == "private" else 7
        return {"id": int(user or default), "is_bot": False, "first_name": name}

    def _written(self, key, text, mention):
        if mention and self.room.kind != "private":
            text = f"@{self._telegram.username} {text}".strip()
        entities = [
            {"type": found.lastgroup, "offset": units(text[: found.start()]), "length": len(found[0])}
            for found in _DETECTED.finditer(text)
        ]
        written = {key: text, "entities" if key == "text" else "caption_entities": entities}
        return {name: value for name, value in written.items() if value}

    def _deliver(self, kind, post):
        if self._telegram.privacy and self.room.kind != "private" and not self.room.bot_is_admin:
            command = re.match(r"/\w+(?:@(\w+))?", post.get("text", ""))
            ours = command and (command[1] == self._telegram.username if command[1] else self.room.bot_spoke_last)
            original = post.get("reply_to_message", {})
            replied = original.get("from") == self._telegram.me and "forum_topic_created" not in original
            if not (ours or replied or "migrate_to_chat_id" in post or "migrate_from_chat_id" in post):
                return
        self._telegram.push(**{kind: post})
