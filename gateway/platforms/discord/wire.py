"""The parts of Discord's payloads that Pith reads. Ids are snowflakes, which count up with time."""

from datetime import datetime
from typing import Self

from pydantic import BaseModel, ConfigDict, Field

EPHEMERAL = 1 << 6
LOADING = 1 << 7
VOICE_MESSAGE = 1 << 13

_SPOKEN_TYPES = (0, 19)  # An ordinary message, and a reply. The rest are Discord's own notices.
_THREAD_TYPES = (10, 11, 12)


class Payload(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)


class Thing(Payload):
    id: int
    name: str = ""


class User(Payload):
    id: int
    username: str = ""
    global_name: str | None = None
    bot: bool = False
    system: bool = False


class Member(Payload):
    user: User | None = None
    nick: str | None = None
    roles: tuple[int, ...] = ()
    permissions: int | None = None
    """Given with an interaction only."""


class Mention(User):
    member: Member | None = None


class RoleTags(Payload):
    bot_id: int | None = None


class Role(Thing):
    permissions: int = 0
    tags: RoleTags | None = None


class Overwrite(Payload):
    id: int
    allow: int = 0
    deny: int = 0


class ThreadMetadata(Payload):
    archived: bool = False
    archive_timestamp: datetime | None = None


class Channel(Payload):
    id: int
    type: int = 0
    name: str | None = None
    guild_id: int | None = None
    parent_id: int | None = None
    """A thread's channel, or a channel's category."""
    last_message_id: int | None = None
    permission_overwrites: tuple[Overwrite, ...] = ()
    thread_metadata: ThreadMetadata | None = None

    @property
    def thread_of(self) -> int | None:
        return self.parent_id if self.type in _THREAD_TYPES else None


class Threads(Payload):
    guild_id: int | None = None
    threads: tuple[Channel, ...] = ()
    has_more: bool = False


class Guild(Thing):
    unavailable: bool = False
    owner_id: int | None = None
    joined_at: datetime | None = None
    roles: tuple[Role, ...] = ()
    channels: tuple[Channel, ...] = ()
    threads: tuple[Channel, ...] = ()


class RoleChange(Payload):
    guild_id: int
    role: Role | None = None
    role_id: int | None = None
    """Given in place of the role when it is deleted."""


class Ready(Payload):
    guilds: tuple[Thing, ...] = ()


class Upload(Payload):
    id: int
    filename: str
    url: str
    size: int | None = None
    content_type: str | None = None


class Embed(Payload):
    type: str = "rich"
    title: str | None = None
    description: str | None = None


class PollText(Payload):
    text: str | None = None


class PollAnswer(Payload):
    poll_media: PollText


class Poll(Payload):
    question: PollText
    answers: tuple[PollAnswer, ...] = ()


class Body(Payload):
    """What a message says. A forward carries this much of its original, and no author."""

    content: str = ""
    flags: int = 0
    mentions: tuple[Mention, ...] = ()
    attachments: tuple[Upload, ...] = ()
    embeds: tuple[Embed, ...] = ()
    sticker_items: tuple[Thing, ...] = ()
    poll: Poll | None = None


class Snapshot(Payload):
    message: Body


class Post(Body):
    """A message. One read from the history has neither `guild_id` nor `member`."""

    id: int
    channel_id: int
    author: User
    timestamp: datetime
    type: int = 0
    guild_id: int | None = None
    member: Member | None = None
    webhook_id: int | None = None
    edited_timestamp: datetime | None = None
    referenced_message: Self | None = None
    message_snapshots: tuple[Snapshot, ...] = ()

    @property
    def by_a_person(self) -> bool:
        return self.type in _SPOKEN_TYPES and not (self.author.bot or self.author.system or self.webhook_id)


class Deletion(Payload):
    channel_id: int
    guild_id: int | None = None
    id: int | None = None
    ids: tuple[int, ...] = ()


class Option(Payload):
    value: str | float | bool = ""


class InteractionData(Payload):
    name: str = ""
    options: tuple[Option, ...] = ()
    custom_id: str = ""


class Interaction(Payload):
    id: int
    type: int
    token: str = Field(repr=False)
    channel_id: int
    data: InteractionData
    guild_id: int | None = None
    member: Member | None = None
    user: User | None = None
    message: Body | None = None
    """The message whose button was pressed."""


class Application(Payload):
    id: int
    flags: int | None = None


class StartLimit(Payload):
    total: int = 1000
    remaining: int = 1000
    reset_after: float = 0
    """In milliseconds."""


class Entrance(Payload):
    """Where the socket is, and on what terms."""

    url: str
    shards: int = 1
    session_start_limit: StartLimit = Field(default_factory=StartLimit)
