"""The parts of an update that Pith reads. python-telegram-bot's own types lack the newest of them."""

from datetime import datetime

from pydantic import BaseModel, Field, JsonValue

MESSAGE_UNITS = 4096


class User(BaseModel):
    id: int
    is_bot: bool = False
    first_name: str = ""
    last_name: str = ""

    @property
    def name(self) -> str:
        return f"{self.first_name} {self.last_name}".strip() or str(self.id)


class Chat(BaseModel):
    id: int
    type: str
    title: str = ""
    first_name: str = ""

    @property
    def name(self) -> str:
        return self.title or self.first_name or str(self.id)


class Entity(BaseModel):
    type: str
    offset: int
    length: int
    url: str = ""
    user: User | None = None


class Media(BaseModel):
    file_id: str
    file_size: int | None = None
    file_name: str = ""
    mime_type: str = ""
    width: int = 0
    emoji: str = ""


class Origin(BaseModel):
    sender_user: User | None = None
    sender_user_name: str = ""
    sender_chat: Chat | None = None
    chat: Chat | None = None

    @property
    def name(self) -> str:
        known = self.sender_user or self.sender_chat or self.chat
        return known.name if known else self.sender_user_name


class ExternalReply(BaseModel):
    origin: Origin


class Text(BaseModel):
    text: str


class Location(BaseModel):
    latitude: float
    longitude: float


class Venue(BaseModel):
    title: str
    address: str


class Contact(BaseModel):
    first_name: str
    last_name: str = ""
    phone_number: str


class Poll(BaseModel):
    question: str
    options: tuple[Text, ...]


class Dice(BaseModel):
    emoji: str
    value: int


class Post(BaseModel):
    """What Telegram calls a Message."""

    message_id: int
    date: datetime
    edit_date: datetime | None = None
    chat: Chat
    sender: User | None = Field(None, alias="from")
    sender_chat: Chat | None = None
    author_signature: str = ""
    message_thread_id: int | None = None
    is_topic_message: bool = False
    media_group_id: str = ""

    text: str = ""
    entities: tuple[Entity, ...] = ()
    caption: str = ""
    caption_entities: tuple[Entity, ...] = ()
    rich_message: JsonValue = None
    reply_to_message: "Post | None" = None
    external_reply: ExternalReply | None = None
    quote: Text | None = None
    forward_origin: Origin | None = None

    photo: tuple[Media, ...] = ()
    document: Media | None = None
    voice: Media | None = None
    audio: Media | None = None
    sticker: Media | None = None
    location: Location | None = None
    venue: Venue | None = None
    contact: Contact | None = None
    poll: Poll | None = None
    dice: Dice | None = None

    # Only their presence is read.
    animation: object = None
    video: object = None
    video_note: object = None
    story: object = None
    paid_media: object = None
    game: object = None
    invoice: object = None
    checklist: object = None
    giveaway: object = None
    forum_topic_created: object = None

    migrate_to_chat_id: int | None = None
    migrate_from_chat_id: int | None = None

    @property
    def id(self) -> str:
        """A group that becomes a supergroup keeps its session and numbers its messages anew, so its ids name it."""
        return f"{self.chat.id}:{self.message_id}" if self.chat.type == "group" else str(self.message_id)

    @property
    def migration(self) -> tuple[int, int] | None:
        """The old and new ids of a group that has become a supergroup. Each of the two announces it."""
        if self.migrate_to_chat_id:
            return self.chat.id, self.migrate_to_chat_id
        return (self.migrate_from_chat_id, self.chat.id) if self.migrate_from_chat_id else None


class Press(BaseModel):
    id: str
    sender: User = Field(alias="from")
    message: Post
    data: str


class Stop(BaseModel):
    chat: Chat
    message_thread_id: int | None = None


class Member(BaseModel):
    status: str


class Membership(BaseModel):
    chat: Chat
    old_chat_member: Member
    new_chat_member: Member


class Numbered(BaseModel):
    update_id: int


class Update(Numbered):
    message: Post | None = None
    edited_message: Post | None = None
    channel_post: Post | None = None
    edited_channel_post: Post | None = None
    callback_query: Press | None = None
    stopped_message_generation: Stop | None = None
    my_chat_member: Membership | None = None

    @property
    def said(self) -> Post | None:
        return self.message or self.channel_post

    @property
    def edited(self) -> Post | None:
        return self.edited_message or self.edited_channel_post

    @property
    def chat(self) -> Chat | None:
        pressed = self.callback_query and self.callback_query.message
        event = self.said or self.edited or pressed or self.stopped_message_generation or self.my_chat_member
        return event.chat if event else None


UPDATE_KINDS = tuple(name for name in Update.model_fields if name != "update_id")
