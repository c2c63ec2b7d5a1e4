"""Turn what Discord delivered into Pith's messages."""

import re
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial

import aiohttp
import discord

from gateway.attachments import described
from gateway.domain.chat import Speaker
from gateway.domain.message import Attachment, Invocation, Message
from gateway.domain.problem import Problem
from gateway.domain.text import storable
from gateway.platforms.discord import wire
from gateway.platforms.discord.directory import Directory, Place
from gateway.platforms.discord.rest import Refused, Rest
from gateway.platforms.port import Arrival, Download, NotNow

_MENTION = re.compile(r"<(@!?|@&|#)([0-9]{1,20})>")
_EMOJI = re.compile(r"<a?(:\w+:)[0-9]+>")
_CUT_LENGTHS = (range(1900, 2001), range(3900, 4001))  # The limit is 2,000 characters, or 4,000 with Nitro.


def looks_cut(post: wire.Post) -> bool:
    return any(len(post.content) in lengths for lengths in _CUT_LENGTHS)


def _name(user: wire.User, member: wire.Member | None = None) -> str:
    return storable((member and member.nick) or user.global_name or user.username)


def _attachment(upload: wire.Upload, body: wire.Body) -> Attachment:
    attachment = described(upload.filename, upload.content_type or "")
    return replace(attachment, kind="voice", problem="") if body.flags & wire.VOICE_MESSAGE else attachment


class Reader:
    def __init__(self, me: wire.User, rest: Rest, directory: Directory) -> None:
        self._me = me
        self._rest = rest
        self._directory = directory

    def said(self, pieces: Sequence[wire.Post], place: Place) -> Arrival:
        """One message, or the pieces of one paste. It takes the last id, so that the bookmark passes them all."""
        first, last = pieces[0], pieces[-1]
        addressed = not place.shared or any(self._addresses_me(piece, place) for piece in pieces)
        body = self._without_me(_joined(pieces), place)
        text = self._text(body, place)
        quote = self._quote(first, place)
        downloads = tuple(download for piece in pieces for download in self._downloads(piece))
        if addressed and not (text or quote or downloads):
            text = f"@{_name(self._me)}"
        message = Message(
            place.address,
            str(last.id),
            Speaker(str(first.author.id), _name(first.author, first.member)),
            text,
            first.timestamp,
            addressed,
            command=Invocation.parse(storable(body.content)) if addressed else None,  # /allow needs ids, not names.
            quote=quote,
            quoted_id=str(first.referenced_message.id) if first.referenced_message else "",
        )
        joined = tuple(str(piece.id) for piece in pieces) if len(pieces) > 1 else ()
        return replace(self._arrival(message, message.id, place, first.member), downloads=downloads, pieces=joined)

    def edited(self, pieces: Sequence[wire.Post], place: Place, at: datetime) -> Arrival:
        arrival = self.said(pieces, place)
        message = replace(arrival.message, event="edited", sent_at=at)
        return replace(arrival, message=message, key=f"{message.id}:edited:{at.timestamp()}", downloads=())

    def deleted(self, message_id: int, place: Place) -> Arrival:
        """Discord says neither whose message it was nor who deleted it."""
        nobody = Speaker("", "")
        message = Message(place.address, str(message_id), nobody, "", datetime.now(UTC), False, "deleted")
        return self._arrival(message, f"{message_id}:deleted", place, None)

    def invoked(
        self, interaction: wire.Interaction, user: wire.User, command: Invocation, ticket: str, place: Place
    ) -> Arrival:
        message = Message(
            place.address,
            str(interaction.id),
            Speaker(str(user.id), _name(user, interaction.member)),
            str(command),
            datetime.now(UTC),
            command=command,
            ticket=ticket,
        )
        return self._arrival(message, message.id, place, interaction.member)

    def _arrival(self, message: Message, key: str, place: Place, member: wire.Member | None) -> Arrival:
        if not place.shared:
            return Arrival(message, key, message.speaker.name)
        roles = tuple(map(str, member.roles)) if member else ()
        return Arrival(message, key, self._directory.title(place), roles, self._moderates(message, place, member))

    def _moderates(self, message: Message, place: Place, member: wire.Member | None) -> Callable[[], Awaitable[bool]]:
        async def moderates() -> bool:
            return member is not None and self._directory.moderates(place, int(message.speaker.id), member)

        return moderates

    def _addresses_me(self, post: wire.Post, place: Place) -> bool:
        return (
            (post.referenced_message is not None and post.referenced_message.author.id == self._me.id)
            or any(user.id == self._me.id for user in post.mentions)
            or any(kind == "@&" and self._is_me(kind, int(key), place) for kind, key in _MENTION.findall(post.content))
        )

    def _is_me(self, kind: str, key: int, place: Place) -> bool:
        """Discord gives a bot a role of the same name, which people pick from the menu as often as the bot."""
        if kind != "@&":
            return key == self._me.id
        role = self._directory.server(place.guild).roles.get(key)
        return role is not None and role.tags is not None and role.tags.bot_id == self._me.id

    def _without_me(self, body: wire.Body, place: Place) -> wire.Body:
        content = _MENTION.sub(lambda at: "" if self._is_me(at[1], int(at[2]), place) else at[0], body.content)
        return body.model_copy(update={"content": content})

    def _text(self, body: wire.Body, place: Place) -> str:
        """The message as people saw it, with names in place of ids."""
        users = {user.id: _name(user, user.member) for user in body.mentions}

        def name(mention: re.Match[str]) -> str:
            kind, key = mention[1], int(mention[2])
            if kind == "#":
                channel = self._directory.channels.get(key)
                # Another server's channel is not this chat's to know of.
                return f"#{channel.name}" if channel and channel.guild_id == place.guild else mention[0]
            role = self._directory.server(place.guild).roles.get(key)
            found = role.name if role and kind == "@&" else users.get(key)
            return f"@{found}" if found else mention[0]

        lines = [_EMOJI.sub(r"\1", _MENTION.sub(name, body.content)).strip()]
        lines += [f"[sticker: {sticker.name}]" for sticker in body.sticker_items]
        lines += [
            text or "" for embed in body.embeds if embed.type == "rich" for text in (embed.title, embed.description)
        ]
        if body.poll:
            choices = " / ".join(answer.poll_media.text or "" for answer in body.poll.answers)
            lines.append(f"[poll: {body.poll.question.text} {choices}]")
        return storable("\n".join(filter(None, lines)))

    def _quote(self, post: wire.Post, place: Place) -> str:
        if post.message_snapshots:
            return "\n".join(f"forwarded: {self._summary(each.message, place)}" for each in post.message_snapshots)
        original = post.referenced_message
        return f"{_name(original.author)}: {self._summary(original, place)}" if original else ""

    def _summary(self, body: wire.Body, place: Place) -> str:
        return self._text(body, place) or " ".join(f"[{upload.filename}]" for upload in body.attachments)

    def _downloads(self, post: wire.Post) -> list[Download]:
        return [
            Download(_attachment(upload, body), upload.size, partial(self._fetch, upload, post))
            for body in _bodies(post)
            for upload in body.attachments
        ]

    async def _fetch(self, upload: wire.Upload, post: wire.Post) -> bytes:
        try:
            try:
                return await self._rest.get_from_cdn(upload.url)
            except discord.HTTPException:
                # A link is signed and expires. Reading the message again renews it.
                fresh = await self._rest.post(post.channel_id, post.id)
                links = {each.id: each.url for body in _bodies(fresh) for each in body.attachments}
                return await self._rest.get_from_cdn(links.get(upload.id, upload.url))
        except (discord.HTTPException, aiohttp.ClientError, OSError, Refused, NotNow):
            raise Problem(f"Discord would not hand over {upload.filename}, so please send it again.") from None


def _bodies(post: wire.Post) -> tuple[wire.Body, ...]:
    return (post, *(snapshot.message for snapshot in post.message_snapshots))


def _joined(pieces: Sequence[wire.Post]) -> wire.Body:
    if len(pieces) == 1:
        return pieces[0]
    # A piece that fills the limit was cut in mid-flow, and a shorter one at the end of a line.
    content = "".join(piece.content + ("\n" if len(piece.content) % 2000 else "") for piece in pieces)
    mentions = tuple(user for piece in pieces for user in piece.mentions)
    return pieces[-1].model_copy(update={"content": content, "mentions": mentions})
