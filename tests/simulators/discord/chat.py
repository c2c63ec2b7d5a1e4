"""One private chat, channel or thread: what people do in it, and what they see."""

import asyncio
import secrets
import time
from dataclasses import dataclass, field
from datetime import UTC, datetime

from tests.simulators.discord.rules import EPHEMERAL, LOADING, VOICE_MESSAGE

TEXT, PRIVATE, THREAD, FORUM = 0, 1, 11, 15
MANAGE_MESSAGES = 1 << 13
PREVIEW_FOOTER = "-# …"


def now():
    return datetime.now(UTC).isoformat()


@dataclass
class Upload:
    name: str
    content: bytes
    media_type: str = "text/plain"


@dataclass(eq=False)
class Shown:
    """A message of the bot's, as it now stands. Times are `time.monotonic()`."""

    id: int
    text: str = ""
    reply_to: int | None = None
    files: dict[str, bytes] = field(default_factory=dict)
    buttons: dict[str, str] = field(default_factory=dict)
    flags: int = 0
    interaction: int | None = None
    sent_at: float = field(default_factory=time.monotonic)
    changed_at: float = 0
    versions: list[str] = field(default_factory=list)

    @property
    def ephemeral(self):
        return bool(self.flags & EPHEMERAL)

    @property
    def finished(self):
        return not (self.flags & LOADING or self.text.rpartition("\n")[2].startswith(PREVIEW_FOOTER))


@dataclass
class Interaction:
    id: int
    chat: "Chat"
    made_at: float = field(default_factory=time.monotonic)
    response: Shown | None = None
    pressed: Shown | None = None


class Chat:
    def __init__(self, dc, channel_id, kind, name="", *, guild=None, parent=None, user=7, moderators=()):
        self.dc, self.id, self.kind, self.name = dc, channel_id, kind, name
        self.guild, self.parent, self.user, self.moderators = guild, parent, user, set(moderators)
        self.denied = set()
        """What the bot may not do here, of "view", "send", "read_history" and "attach"."""
        self.archived_at = None
        self.typing = []
        self.history = {}
        self.shown = {}
        self._finished = asyncio.Queue()

    @property
    def messages(self):
        return list(self.shown.values())

    async def reply(self, timeout=30):
        """The next message of the bot's that is neither a preview nor still "thinking…"."""
        try:
            return await asyncio.wait_for(self._finished.get(), timeout)
        except TimeoutError:
            raise TimeoutError(f"No reply in {self.id}. Shown: {self.messages[-3:]}. {self.dc.refused=}") from None

    def say(self, text, user=None, name=None, mention=True, reply_to=None, at=None, files=(), voice=False, **fields):
        """Post a message and return its id. `at` is the time it shows, and `fields` go into the payload as they are."""
        author = self.dc.user(user or self.user, name)
        text = f"<@{self.dc.bot_id}> {text}".strip() if mention and self.guild else text
        post = self.post(self.dc.next_id(), author, text, reply_to)
        post["attachments"] = [self.dc.host(upload) for upload in files]
        post |= {"flags": VOICE_MESSAGE if voice else 0, **({"timestamp": at.isoformat()} if at else {}), **fields}
        self.publish(post)
        return int(post["id"])

    def forward(self, text, user=None, files=()):
        original = {"type": 0, "content": text, "attachments": [self.dc.host(upload) for upload in files]}
        return self.say(
            "", user, mention=False, message_snapshots=[{"message": original}], message_reference={"type": 1}
        )

    def edit(self, message_id, text):
        self.update(message_id, content=text, mentions=self.dc.mentioned(text), edited_timestamp=now())

    def update(self, message_id, **fields):
        """Change a message as Discord does when it pins one, or adds a link's preview."""
        self.history[message_id] |= fields
        self._announce("MESSAGE_UPDATE", self.history[message_id])

    def delete(self, *message_ids):
        for message_id in message_ids:
            del self.history[message_id]
            self.shown.pop(message_id, None)
        if len(message_ids) == 1:
            self._dispatch("MESSAGE_DELETE", {"id": str(message_ids[0])})
        else:
            self._dispatch("MESSAGE_DELETE_BULK", {"ids": list(map(str, message_ids))})

    def command(self, command, argument="", user=None, name=None):
        """Pick a slash command from the menu, which holds only what the bot has published."""
        definition = self.dc.commands[command]
        options = [{"type": 3, "name": definition["options"][0]["name"], "value": argument}] if argument else []
        data = {"id": definition["id"], "type": 1, "name": command, "options": options}
        return self._interact(2, data, user, name)

    def press(self, label, user=None, name=None):
        shown = next(each for each in reversed(self.shown.values()) if label in each.buttons)
        message = self.post(shown.id, self.dc.bot, shown.text) | {"flags": shown.flags}
        return self._interact(
            3, {"component_type": 2, "custom_id": shown.buttons[label]}, user, name, shown, message=message
        )

    def thread(self, name="thread", thread_id=None):
        """Open a thread in a channel, or a post in a forum."""
        thread = Chat(self.dc, thread_id or self.dc.next_id(), THREAD, name, guild=self.guild, parent=self)
        self.dc.chats[thread.id] = thread
        self.dc.gateway.dispatch("THREAD_CREATE", thread.payload() | {"newly_created": True}, self.guild)
        return thread

    def archive(self):
        self.archived_at = now()
        self.dc.gateway.dispatch("THREAD_UPDATE", self.payload(), self.guild)

    # What follows is for the simulator's own use.

    def payload(self):
        last = next(reversed(self.history), None)
        payload = {"id": str(self.id), "type": self.kind, "last_message_id": last and str(last)}
        if self.kind == PRIVATE:
            return payload | {"recipients": [self.dc.user(self.user)]}
        payload |= {"guild_id": str(self.guild), "name": self.name, "parent_id": self.parent and str(self.parent.id)}
        if self.kind == THREAD:
            metadata = {"archived": bool(self.archived_at), "archive_timestamp": self.archived_at or now()}
            return payload | {"thread_metadata": metadata}
        granted = [{"id": str(user), "type": 1, "allow": str(MANAGE_MESSAGES), "deny": "0"} for user in self.moderators]
        return payload | {"permission_overwrites": granted}

    def post(self, message_id, author, text, reply_to=None):
        post = {"id": str(message_id), "channel_id": str(self.id), "type": 0, "author": author, "content": text}
        post |= {"timestamp": now(), "edited_timestamp": None, "mentions": self.dc.mentioned(text), "attachments": []}
        if reply_to:
            original = self.history.get(reply_to)
            post |= {"type": 19, "message_reference": {"message_id": str(reply_to), "channel_id": str(self.id)}}
            post["referenced_message"] = original and {k: v for k, v in original.items() if k != "referenced_message"}
        return post

    def publish(self, post):
        self.history[int(post["id"])] = post
        if self.archived_at:
            self.archived_at = None
            self.dc.gateway.dispatch("THREAD_UPDATE", self.payload(), self.guild)
        self._announce("MESSAGE_CREATE", post)

    def write(self, shown, body, files):
        """Apply the bot's new message or edit, and return it as Discord would."""
        was_new, was_finished = shown.id not in self.shown, shown.id in self.shown and shown.finished
        shown.text = body.get("content", shown.text).strip()
        shown.flags = body.get("flags", 0) & (EPHEMERAL | LOADING if was_new else 0) | shown.flags & EPHEMERAL
        shown.files |= files
        if "components" in body:
            shown.buttons = {b["label"]: b["custom_id"] for row in body["components"] for b in row["components"]}
        shown.changed_at = time.monotonic()
        shown.versions.append(shown.text)
        self.shown[shown.id] = shown
        post = self.post(shown.id, self.dc.bot, shown.text, shown.reply_to) | {"flags": shown.flags}
        if was_new and not shown.ephemeral:
            self.publish(post)
        elif shown.id in self.history:
            self.update(shown.id, content=shown.text, flags=shown.flags, edited_timestamp=now())
        if shown.finished and not was_finished:
            self._finished.put_nowait(shown)
        return post

    def _interact(self, kind, data, user, name, pressed=None, **fields):
        token, author = secrets.token_urlsafe(48), self.dc.user(user or self.user, name)
        interaction = self.dc.interactions[token] = Interaction(self.dc.next_id(), self, pressed=pressed)
        fields |= {"id": str(interaction.id), "application_id": str(self.dc.application_id), "token": token}
        if self.guild:
            held = self.dc.permissions(int(author["id"]))
            held |= MANAGE_MESSAGES if int(author["id"]) in (self.parent or self).moderators else 0
            fields["member"] = self.dc.member(int(author["id"])) | {"user": author, "permissions": str(held)}
        else:
            fields["user"] = author
        self._dispatch("INTERACTION_CREATE", {"type": kind, "data": data, "version": 1, **fields})
        return interaction.id

    def _announce(self, event, post):
        self._dispatch(event, post | {"member": self.dc.member(int(post["author"]["id"]))} if self.guild else post)

    def _dispatch(self, event, data):
        where = {"channel_id": str(self.id), **({"guild_id": str(self.guild)} if self.guild else {})}
        if "view" not in self.denied or event == "INTERACTION_CREATE":
            self.dc.gateway.dispatch(event, data | where, self.guild)
