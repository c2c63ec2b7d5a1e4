"""Discord's REST API: discord.py's client and rate limiter, aimed at `api_url`, with typed results."""

import asyncio
import io
import json
import logging
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from typing import Any, TypeVar

import aiohttp
import discord
from discord.http import HTTPClient, Route
from pydantic import ValidationError

from gateway.platforms.discord import wire
from gateway.platforms.port import NotNow
from gateway.store.files import File

P = TypeVar("P", bound=wire.Payload)

PAGE = 100
Json = Mapping[str, object]

_SUPPRESS_EMBEDS = 1 << 2
_QUICK = aiohttp.ClientTimeout(total=20)
_UPLOAD = aiohttp.ClientTimeout(total=120)

# Its warning about a 429 prints the URL, which for an interaction holds a token.
logging.getLogger("discord.http").setLevel(logging.ERROR)


class Refused(Exception):
    """Discord said no, and would say so again."""

    def __init__(self, status: int, code: int, reason: str) -> None:
        super().__init__(f"{reason} ({status})")
        self.status = status
        self.code = code


def _read(kind: type[P], data: object) -> P:
    try:
        return kind.model_validate(data)
    except ValidationError:
        raise Refused(200, 0, f"The answer is no {kind.__name__} of Discord's") from None


class Rest(HTTPClient):
    """Every call raises either `Refused` or `NotNow`."""

    def __init__(self, api_url: str) -> None:
        super().__init__(asyncio.get_running_loop(), max_ratelimit_timeout=30)
        self._api_url = api_url.rstrip("/")
        self._application = 0

    async def request(
        self,
        route: Route,
        *,
        files: Sequence[discord.File] | None = None,
        form: Iterable[dict[str, Any]] | None = None,
        **options: Any,
    ) -> Any:
        route.url = self._api_url + route.url.removeprefix(Route.BASE)
        try:
            return await super().request(route, files=files, form=form, timeout=_UPLOAD if files else _QUICK, **options)
        except discord.RateLimited as limited:
            raise NotNow(limited.retry_after) from None
        except discord.HTTPException as error:
            if error.status == 429:
                wait = error.response.headers.get("Retry-After", "")
                raise NotNow(float(wait) if wait.replace(".", "", 1).isdecimal() else None) from None
            if error.status >= 500:
                raise NotNow from None
            raise Refused(error.status, error.code, error.text[:200]) from None
        except (aiohttp.ClientError, OSError):
            raise NotNow from None
        except asyncio.CancelledError:
            # Cancelled while it waits out a global 429, discord.py would hold back every later request for good.
            self._global_over.set()
            raise

    async def log_in(self, token: str) -> tuple[wire.User, wire.Application]:
        me = _read(wire.User, await self.static_login(token))
        application = _read(wire.Application, await self.application_info())
        self._application = application.id
        return me, application

    async def publish(self, definitions: Sequence[Json]) -> list[int]:
        """Replace the slash commands. One that was there before keeps its id."""
        route = Route("PUT", "/applications/{application_id}/commands", application_id=self._application)
        return [_read(wire.Thing, command).id for command in await self.request(route, json=definitions) or ()]

    async def entrance(self) -> wire.Entrance:
        return _read(wire.Entrance, await self.request(Route("GET", "/gateway/bot")))

    async def channel(self, channel: int) -> wire.Channel:
        return _read(wire.Channel, await self.get_channel(channel))

    async def private_channel(self, user: int) -> wire.Channel:
        return _read(wire.Channel, await self.start_private_message(user))

    async def member(self, guild: int, user: int) -> wire.Member:
        return _read(wire.Member, await self.get_member(guild, user))

    async def archived_threads(self, channel: int, before: datetime | None) -> wire.Threads:
        page = await self.get_public_archived_threads(channel, before.isoformat() if before else None)
        return _read(wire.Threads, page)

    async def history(self, channel: int, after: int) -> list[wire.Post]:
        """One page of the messages that follow `after`, oldest first."""
        page = await self.logs_from(channel, PAGE, after=after)
        return sorted((_read(wire.Post, post) for post in page), key=lambda post: post.id)

    async def post(self, channel: int, message: int) -> wire.Post:
        return _read(wire.Post, await self.get_message(channel, message))

    async def create(self, channel: int, body: Json, nonce: str, file: File | None = None) -> int:
        """For a few minutes, the same nonce gives the same message back and makes no second one."""
        route = Route("POST", "/channels/{channel_id}/messages", channel_id=channel)
        return _read(wire.Thing, await self._write(route, {**body, "nonce": nonce, "enforce_nonce": True}, file)).id

    async def edit(self, channel: int, message: int, body: Json) -> None:
        path = "/channels/{channel_id}/messages/{message_id}"
        await self._write(Route("PATCH", path, channel_id=channel, message_id=message), body)

    async def defer(self, interaction: wire.Interaction, *, ephemeral: bool) -> None:
        """Show "thinking…"."""
        await self._call_back(interaction, {"type": 5, "data": {"flags": wire.EPHEMERAL if ephemeral else 0}})

    async def defer_press(self, interaction: wire.Interaction) -> None:
        """Stop a button's spinner. Its message becomes the response, which alone lets an ephemeral one be edited."""
        await self._call_back(interaction, {"type": 6})

    async def _call_back(self, interaction: wire.Interaction, body: Json) -> None:
        """The parameters' names give each interaction a rate limit of its own."""
        path = "/interactions/{webhook_id}/{webhook_token}/callback"
        await self.request(Route("POST", path, webhook_id=interaction.id, webhook_token=interaction.token), json=body)

    async def response(self, token: str) -> wire.Body:
        return _read(wire.Body, await self.request(self._webhook("GET", token, "/messages/@original")))

    async def respond(self, token: str, body: Json, file: File | None = None) -> None:
        await self._write(self._webhook("PATCH", token, "/messages/@original"), body, file)

    async def follow_up(self, token: str, body: Json, file: File | None, *, ephemeral: bool) -> None:
        await self._write(self._webhook("POST", token), body, file, flags=wire.EPHEMERAL if ephemeral else 0)

    def _webhook(self, method: str, token: str, rest: str = "") -> Route:
        path = "/webhooks/{webhook_id}/{webhook_token}" + rest
        return Route(method, path, webhook_id=self._application, webhook_token=token)

    async def _write(self, route: Route, body: Json, file: File | None = None, flags: int = 0) -> object:
        """All text leaves through here, so nothing pings anyone, and Discord visits no link that a model wrote."""
        body = {**body, "allowed_mentions": {"parse": []}, "flags": flags | _SUPPRESS_EMBEDS}
        if file is None:
            return await self.request(route, json=body)
        upload = discord.File(io.BytesIO(file.content), file.path.rpartition("/")[2])
        payload = json.dumps({**body, "attachments": [upload.to_dict(0)]})
        form: list[dict[str, object]] = [
            {"name": "payload_json", "value": payload},
            {"name": "files[0]", "value": upload.fp, "filename": upload.filename},
        ]
        return await self.request(route, files=[upload], form=form)
