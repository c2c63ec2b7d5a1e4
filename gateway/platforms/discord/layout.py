"""A reply or a preview as the messages that will show it."""

from dataclasses import dataclass, replace

from gateway.domain.reply import Button, Preview, Reply
from gateway.domain.text import storable
from gateway.platforms.discord.markdown import escape, render
from gateway.platforms.discord.splitting import split
from gateway.store.files import File

MAX_CHARACTERS = 16_000
MAX_MESSAGES = 12
"""A reply past either limit comes as a file."""

_OPENING = 1500
_FOOTER = "-# …"
"""The last line of every preview starts so, in Discord's small print. No reply's does, since rendering escapes it."""


@dataclass(frozen=True, slots=True)
class Part:
    text: str
    file: File | None = None
    buttons: tuple[Button, ...] = ()


def lay_out(reply: Reply, file: File | None) -> list[Part]:
    text = storable(reply.text)
    messages = split(render(text)) if len(text) <= MAX_CHARACTERS else None
    if messages is None or len(messages) > MAX_MESSAGES:
        whole = File("reply.md", "text/markdown", text.encode())
        parts = [Part(f"{_opening(text)}\n-# The whole reply is in the file.".lstrip(), whole)]
    else:
        parts = [Part(message) for message in messages]
    if file and parts and not parts[-1].file:
        parts[-1] = replace(parts[-1], file=file)
    elif file or (reply.buttons and not parts):
        parts.append(Part("", file))
    if reply.buttons:
        parts[-1] = replace(parts[-1], buttons=reply.buttons)
    return parts


def preview_text(preview: Preview) -> str:
    """The start of the reply, over one quiet line that keeps moving when the message is full."""
    progress = f"{len(preview.text):,} characters so far" if len(preview.text) > _OPENING else ""
    status = escape(" ".join(preview.activity.split())[:100]) or progress
    return storable(f"{_opening(storable(preview.text[:_OPENING]))}\n{_FOOTER} {status}").strip()


def _opening(text: str) -> str:
    return next(iter(split(render(text[:_OPENING]), _OPENING + 200)), "")
