"""Send replies so that trying again is safe: as messages, over a preview, or through an interaction."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from hashlib import blake2s

import structlog

from gateway.domain.problem import Problem
from gateway.domain.reply import Reply
from gateway.platforms.discord import slash, wire
from gateway.platforms.discord.directory import Place
from gateway.platforms.discord.layout import Part, lay_out
from gateway.platforms.discord.markdown import escape
from gateway.platforms.discord.previews import DiscordPreviews, reference
from gateway.platforms.discord.rest import Json, Refused, Rest
from gateway.platforms.port import Arrival, Delivery, NotNow, Send, Undeliverable
from gateway.recent import Recent

log = structlog.get_logger()

_NO_PERMISSION = 50013
_NOTES_FROM = 100  # Past any part's number, so that a note has a nonce of its own.
_ANSWERED_PRIVATELY = "-# Answered in private."


def _body(part: Part) -> Json:
    try:
        return {"content": part.text, "components": slash.components(part.buttons)}
    except Problem as problem:
        log.error("discord.buttons_dropped", reason=str(problem))
        return {"content": part.text}


class Sender:
    def __init__(self, rest: Rest) -> None:
        self._rest = rest
        self.previews = DiscordPreviews(rest)
        self._responses: Recent[str, str | None] = Recent(2000)
        """For each interaction's token, the delivery that has taken the place of its "thinking…"."""

    async def acknowledge(self, interaction: wire.Interaction, ticket: slash.Ticket) -> None:
        if ticket.pressed:
            await self._rest.defer_press(interaction)
        else:
            self._responses[ticket.token] = None
            await self._rest.defer(interaction, ephemeral=ticket.ephemeral)

    def parts(self, delivery: Delivery) -> Sequence[Send]:
        parts = lay_out(delivery.reply, delivery.file)
        return [partial(self._send, delivery, number, part) for number, part in enumerate(parts)]

    async def refuse(self, arrival: Arrival, refusal: str) -> None:
        message = arrival.message
        key = blake2s(arrival.key.encode(), digest_size=10).hexdigest()
        with suppress(NotNow, Undeliverable):
            for send in self.parts(Delivery(message.address, 0, Reply(refusal, message.id, message.ticket), key)):
                await send()

    async def _send(self, delivery: Delivery, number: int, part: Part) -> str | None:
        try:
            try:
                return await self._route(delivery, number, part)
            except Refused as refusal:
                if not (part.file and (refusal.status in (400, 413) or refusal.code == _NO_PERMISSION)):
                    raise
                name = escape(part.file.path[-100:])
                note = f"-# Discord refused {name}: it is too large, or the bot may not attach files here."
                await self._route(delivery, number, replace(part, text=part.text or note, file=None))
                if part.text:
                    await self._route(delivery, number + _NOTES_FROM, Part(note))
                return None
        except Refused as refusal:
            if refusal.status == 401:
                raise NotNow from None  # The token was reset. The reply can go once the operator sets the new one.
            raise Undeliverable(str(refusal)) from None
        finally:
            self.previews.replied(delivery.session_id)

    async def _route(self, delivery: Delivery, number: int, part: Part) -> str | None:
        reply, channel = delivery.reply, Place.at(delivery.address).id
        nonce = f"{delivery.key}-{number}"
        preview = await self.previews.take(delivery) if number == 0 else None
        if preview and not (part.file or reply.ticket):
            with suppress(Refused):  # Someone has deleted it.
                await self._rest.edit(channel, int(preview.message_id), _body(part))
                self.previews.spent(delivery)
                return preview.message_id
        if reply.ticket:
            await self._answer(delivery, number, part, nonce)
        else:
            await self._post(channel, part, nonce, reference(delivery.address, reply.answers) if number == 0 else {})
        if preview:
            await self.previews.erase(preview)
        return None

    async def _post(self, channel: int, part: Part, nonce: str, reply_to: Json) -> None:
        self.previews.spend(channel)
        try:
            await self._rest.create(channel, {**_body(part), **reply_to}, nonce, part.file)
        except Refused as refusal:
            if not reply_to or refusal.status not in (400, 403):
                raise
            # Replying takes the permission to read the history, which posting does not.
            await self._rest.create(channel, _body(part), nonce, part.file)

    async def _answer(self, delivery: Delivery, number: int, part: Part, nonce: str) -> None:
        ticket = slash.Ticket.unpack(delivery.reply.ticket)
        channel = Place.at(delivery.address).id
        personal = delivery.address.shared and (ticket.ephemeral or delivery.reply.personal)
        if number == 0 and ticket.pressed and delivery.reply.settles:
            with suppress(Refused):  # The question was deleted, or the token has lapsed.
                await self._rest.respond(ticket.token, {"components": []})
        try:
            if number == 0 and not ticket.pressed and await self._claim(ticket, delivery.key, part):
                if ticket.ephemeral or not personal:
                    return await self._rest.respond(ticket.token, _body(part), part.file)
                await self._rest.respond(ticket.token, {"content": _ANSWERED_PRIVATELY})
            elif not personal:
                with suppress(Refused):  # A follow-up takes no nonce, so an ordinary message is tried first.
                    return await self._post(channel, part, nonce, {})
            return await self._rest.follow_up(ticket.token, _body(part), part.file, ephemeral=personal)
        except Refused as refusal:
            if refusal.status not in (401, 404):
                raise
        # The token has lasted its fifteen minutes, or the acknowledgement came too late.
        if personal:
            channel = (await self._rest.private_channel(ticket.user)).id
        return await self._post(channel, part, nonce, {})

    async def _claim(self, ticket: slash.Ticket, key: str, part: Part) -> bool:
        """Whether this delivery is the interaction's first answer, which a later one must not overwrite."""
        if ticket.token not in self._responses:
            shown = await self._rest.response(ticket.token)
            vacant = shown.flags & wire.LOADING or shown.content in ("", part.text)
            self._responses[ticket.token] = None if vacant else ""
        if self._responses[ticket.token] is None:
            self._responses[ticket.token] = key
        return self._responses[ticket.token] == key
