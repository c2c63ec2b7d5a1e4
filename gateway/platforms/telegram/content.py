"""What a Telegram message holds, as text and attachments."""

from collections.abc import Iterator
from dataclasses import dataclass

from pydantic import JsonValue

from gateway.attachments import described
from gateway.domain.message import Attachment
from gateway.domain.text import storable
from gateway.platforms.telegram.wire import Entity, Media, Post
from gateway.platforms.units import Units

_UNREADABLE = ("animation", "video", "video_note", "story", "paid_media", "game", "invoice", "checklist", "giveaway")


@dataclass(frozen=True, slots=True)
class Identity:
    """The bot itself."""

    id: int
    username: str


def words(post: Post, me: Identity) -> tuple[str, bool]:
    """Its text, with hidden links spelt out and without the bot's own mention, and whether it had one."""
    text, entities = (post.text, post.entities) if post.text else (post.caption, post.caption_entities)
    if not text:
        return _described(post), False
    units, result, done, mentioned = Units(text), "", 0, False
    for entity in sorted(entities, key=lambda entity: entity.offset + entity.length):
        end = entity.offset + entity.length
        covered = units.between(entity.offset, end)
        if entity.type == "text_link" and entity.url.rstrip("/") != covered.rstrip("/"):
            result, done = f"{result}{units.between(done, end)} ({entity.url})", max(done, end)
        elif _names(entity, covered, me):
            result, mentioned = result + units.between(done, entity.offset), True
            following = units.between(end, end + 2)
            if not result.strip():
                following_text = following.lstrip(",:").lstrip(" ")
            else:
                result, following_text = result.removesuffix(" "), following
            done = end + len(following) - len(following_text)
    result = (result + units.between(done, len(units))).strip()
    return result or text, mentioned


def _names(entity: Entity, covered: str, me: Identity) -> bool:
    if entity.type == "text_mention":
        return entity.user is not None and entity.user.id == me.id
    return entity.type == "mention" and covered.lower() == f"@{me.username.lower()}"


def _described(post: Post) -> str:
    if post.rich_message:
        return "".join(_flattened(post.rich_message)).strip()
    if post.sticker:
        return f"[sticker {post.sticker.emoji}".rstrip() + "]"
    if post.location:
        place = f"{post.venue.title}, {post.venue.address}, " if post.venue else ""
        return f"[location: {place}{post.location.latitude}, {post.location.longitude}]"
    if post.contact:
        name = f"{post.contact.first_name} {post.contact.last_name}".strip()
        return f"[contact: {name}, {post.contact.phone_number}]"
    if post.poll:
        return f"[poll: {post.poll.question} ({' / '.join(option.text for option in post.poll.options)})]"
    return f"[{post.dice.emoji} {post.dice.value}]" if post.dice else ""


def _flattened(node: JsonValue) -> Iterator[str]:
    """The words of a rich message. Its many kinds of block and span keep them under a few names."""
    match node:
        case str():
            yield node
        case list():
            for child in node:
                yield from _flattened(child)
        case dict():
            if node.get("type") in ("photo", "video", "animation", "audio", "voice_note", "document", "map"):
                yield f"[{node['type']}] "
            if label := node.get("label"):
                yield f"{label} "
            for name in ("text", "expression", "alternative_text", "summary"):
                yield from _flattened(node.get(name))
            if url := node.get("url"):
                yield f" ({url})"
            lines = [_line(child) for name in ("blocks", "items", "cells") for child in _listed(node.get(name))]
            lines += [_line(node[name]) for name in ("caption", "credit") if name in node]
            yield ("\n" if "summary" in node else "") + "\n".join(lines)


def _line(node: JsonValue) -> str:
    return " | ".join("".join(_flattened(cell)) for cell in _listed(node))


def _listed(node: JsonValue) -> list[JsonValue]:
    return node if isinstance(node, list) else [] if node is None else [node]


def attached(post: Post) -> tuple[Attachment, Media | None] | None:
    """What came with it, and where to fetch that if it can be read."""
    for kind in _UNREADABLE:  # First, because an animation is also given as a document.
        if getattr(post, kind) is not None:
            name = kind.replace("_", " ")
            return Attachment("other", name, problem=f"I can't read this {name}."), None
    if post.photo:
        largest = max(post.photo, key=lambda size: size.width)
        return Attachment("image", f"photo-{post.message_id}.jpg", "image/jpeg"), largest
    if sound := post.voice or post.audio:
        name = sound.file_name or f"voice-{post.message_id}.{'ogg' if post.voice else 'mp3'}"
        return Attachment("voice", name, sound.mime_type or ("audio/ogg" if post.voice else "audio/mpeg")), sound
    if file := post.document:
        return described(storable(file.file_name) or f"file-{post.message_id}", file.mime_type), file
    return None
