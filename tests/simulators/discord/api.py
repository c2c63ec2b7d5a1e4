"""The REST routes. Each has a short name, by which faults are injected and calls are counted."""

import asyncio
import json
import time
from dataclasses import dataclass
from functools import partial
from itertools import islice

from aiohttp import web

from tests.simulators.discord import rules
from tests.simulators.discord.chat import FORUM, PRIVATE, Shown
from tests.simulators.discord.rules import EPHEMERAL, LOADING, Refusal

ROUTES = {
    "me": "GET /users/@me",
    "application": "GET /oauth2/applications/@me",
    "entrance": "GET /gateway/bot",
    "publish": "PUT /applications/{application}/commands",
    "open_private": "POST /users/@me/channels",
    "member": "GET /guilds/{guild}/members/{user}",
    "channel": "GET /channels/{channel}",
    "archived": "GET /channels/{channel}/threads/archived/public",
    "history": "GET /channels/{channel}/messages",
    "message": "GET /channels/{channel}/messages/{message}",
    "send": "POST /channels/{channel}/messages",
    "edit": "PATCH /channels/{channel}/messages/{message}",
    "delete": "DELETE /channels/{channel}/messages/{message}",
    "typing": "POST /channels/{channel}/typing",
    "acknowledge": "POST /interactions/{interaction}/{token}/callback",
    "response": "GET /webhooks/{application}/{token}/messages/@original",
    "respond": "PATCH /webhooks/{application}/{token}/messages/@original",
    "follow_up": "POST /webhooks/{application}/{token}",
}
NONCE_SECONDS = 120


@dataclass
class Fault:
    route: str
    status: int | None = None
    retry_after: float = 1
    drop: bool = False
    stall: asyncio.Event | None = None
    after: bool = False
    skip: int = 0
    times: int = 1
    chat: int | None = None


@dataclass
class Call:
    path: dict
    query: dict
    body: dict | list
    files: dict


def respond(data, status=200, headers=()):
    # discord.py parses nothing whose type has a charset, and retries no 429 that lacks a Via.
    headers = {"Via": "1.1 google", **dict(headers)}
    if data is None:
        return web.Response(status=204, headers=headers)
    return web.Response(body=json.dumps(data).encode(), status=status, content_type="application/json", headers=headers)


def too_many(seconds, everywhere=False, headers=()):
    body = {"message": "You are being rate limited.", "retry_after": seconds, "global": everywhere}
    return respond(body, 429, {**dict(headers), "Retry-After": str(int(seconds) + 1)})


class Api:
    def __init__(self, dc):
        self.dc = dc
        self.faults = []
        self._windows = rules.Windows()
        self._nonces = {}

    def routes(self):
        for name, route in ROUTES.items():
            method, path = route.split()
            yield web.route(method, f"/api/v10{path}", partial(self._serve, name))
        yield web.route("*", "/api/{rest:.*}", partial(self._serve, "unknown"))

    async def _serve(self, name, request):
        call = await _read(request)
        self.dc.calls[name] += 1
        fault = self._fault_for(name, call)
        if fault and fault.stall:
            await fault.stall.wait()
        if not (fault and (fault.status or fault.drop)):
            return self._answer(name, request, call)
        if fault.after:
            self._answer(name, request, call)
        if fault.drop:
            request.transport.abort()
        if fault.status == 429:
            return too_many(fault.retry_after)
        return respond({"message": "Injected fault", "code": 0}, fault.status or 500)

    def _fault_for(self, name, call):
        for fault in self.faults:
            if fault.route == name and fault.times and fault.chat in (None, int(call.path.get("channel", 0))):
                fault.skip -= 1
                if fault.skip < 0:
                    fault.times -= 1
                    return fault
        return None

    def _answer(self, name, request, call):
        dc, headers, by_token = self.dc, {}, "token" in call.path
        if dc.rate_limits and not by_token:
            left, seconds = self._windows.take("global", *rules.GLOBAL_LIMIT)
            if left < 0:
                dc.throttled.append(name)
                return too_many(seconds, everywhere=True)
        if dc.rate_limits and name in rules.ROUTE_LIMITS:
            limit, per = rules.ROUTE_LIMITS[name]
            left, seconds = self._windows.take((name, call.path.get("channel") or call.path["token"]), limit, per)
            values = {"Bucket": name, "Limit": limit, "Remaining": max(left, 0), "Reset-After": seconds}
            headers = {f"X-RateLimit-{k}": str(v) for k, v in {**values, "Reset": time.time() + seconds}.items()}
            if left < 0:
                dc.throttled.append(name)
                return too_many(seconds, headers=headers)
        try:
            if not by_token and request.headers.get("Authorization") != f"Bot {dc.token}":
                raise Refusal(401, 0, "401: Unauthorized")
            if call.path.get("application", str(dc.application_id)) != str(dc.application_id):
                raise Refusal(404, 10002, "Unknown Application")
            return respond(getattr(self, name)(call), headers=headers)
        except Refusal as refusal:
            dc.refused.append(f"{name}: {refusal.status} {refusal.message}")
            return respond({"message": refusal.message, "code": refusal.code}, refusal.status, headers)

    def unknown(self, call):
        raise Refusal(404, 0, f"Not Found: {call.path['rest']}")

    def me(self, call):
        return self.dc.bot

    def application(self, call):
        about = {"id": str(self.dc.application_id), "name": "Pith", "description": "", "icon": None, "verify_key": ""}
        about["flags"] = self.dc.message_content << 19
        return about | {"bot_public": False, "bot_require_code_grant": False, "owner": self.dc.user(self.dc.owner)}

    def entrance(self, call):
        dc = self.dc
        limit = {"total": 1000, "remaining": dc.logins_left, "reset_after": dc.logins_reset_after * 1000}
        return {"url": dc.socket_url, "shards": dc.shards, "session_start_limit": limit | {"max_concurrency": 1}}

    def publish(self, call):
        rules.check_commands(call.body)
        ids = {name: command["id"] for name, command in self.dc.commands.items()}
        self.dc.commands = {c["name"]: c | {"id": ids.get(c["name"]) or str(self.dc.next_id())} for c in call.body}
        return list(self.dc.commands.values())

    def open_private(self, call):
        return self.dc.private(int(call.body["recipient_id"])).payload()

    def member(self, call):
        user = int(call.path["user"])
        return self.dc.member(user) | {"user": self.dc.user(user)}

    def channel(self, call):
        return self._chat(call).payload()

    def archived(self, call):
        parent, before = self._chat(call, "read_history"), call.query.get("before", "9999")
        threads = [each for each in self.dc.chats.values() if each.parent is parent and each.archived_at]
        threads = sorted((each for each in threads if each.archived_at < before), key=lambda each: each.archived_at)
        limit = int(call.query.get("limit", 50))
        page = [each.payload() for each in reversed(threads[-limit:])]
        return {"threads": page, "members": [], "has_more": len(threads) > limit}

    def history(self, call):
        """Newest first, even when `after` picks the oldest."""
        chat, limit = self._chat(call, holds_messages=True), int(call.query.get("limit", 50))
        rules.require(1 <= limit <= 100, "limit must be 1 to 100")
        if "read_history" in chat.denied:
            return []
        if "after" in call.query:
            after = int(call.query["after"])
            ids = reversed(list(islice((each for each in chat.history if each > after), limit)))
        else:
            ids = islice(
                (each for each in reversed(chat.history) if each < int(call.query.get("before", 2**63))), limit
            )
        return [self.dc.signed(chat.history[each]) for each in ids]

    def message(self, call):
        chat = self._chat(call, "read_history")
        return self.dc.signed(_known(chat.history, call))

    def send(self, call):
        body, chat = call.body, self._chat(call, "send", *["attach"] * bool(call.files), holds_messages=True)
        rules.check_message(body, call.files)
        made_at, earlier = self._nonces.get(body.get("nonce"), (0, None))
        if earlier and body.get("enforce_nonce") and time.monotonic() - made_at < NONCE_SECONDS:
            return earlier
        reference = body.get("message_reference") or {}
        if reference and "read_history" in chat.denied:
            raise Refusal(400, 160002, "Cannot reply without permission to read message history")
        original = chat.history.get(int(reference.get("message_id", 0)))
        rules.require(original or not reference or not reference.get("fail_if_not_exists", True), "unknown message")
        self.dc.pinged += rules.pinged(body, original and original["author"]["id"])
        post = chat.write(Shown(self.dc.next_id(), reply_to=original and int(original["id"])), body, call.files)
        if "nonce" in body:
            self._nonces[body["nonce"]] = (time.monotonic(), post)
        return post

    def edit(self, call):
        chat = self._chat(call)
        return self._write(chat, _known(chat.shown, call), call, editing=True)

    def delete(self, call):
        chat = self._chat(call)
        chat.delete(_known(chat.shown, call).id)

    def typing(self, call):
        self._chat(call, "send", holds_messages=True).typing.append(time.monotonic())

    def acknowledge(self, call):
        interaction = self.dc.interactions.get(call.path["token"])
        if interaction and interaction.response:
            raise Refusal(400, 40060, "Interaction has already been acknowledged.")
        if not interaction or time.monotonic() - interaction.made_at > 3:
            raise Refusal(404, 10062, "Unknown interaction")
        data, shown = call.body.get("data") or {}, Shown(self.dc.next_id(), interaction=interaction.id)
        rules.require(call.body["type"] in (4, 5, 6), "this kind of response is not simulated")
        if call.body["type"] == 6:
            rules.require(shown := interaction.pressed, "only a component's interaction has a message to update")
        elif call.body["type"] == 5:
            interaction.chat.write(shown, {"flags": data.get("flags", 0) & EPHEMERAL | LOADING}, {})
        else:
            self._write(interaction.chat, shown, Call({}, {}, data, call.files))
        interaction.response = shown

    def response(self, call):
        interaction = self._interaction(call)
        shown = interaction.response
        return interaction.chat.post(shown.id, self.dc.bot, shown.text) | {"flags": shown.flags}

    def respond(self, call):
        interaction = self._interaction(call)
        if interaction.response.id not in interaction.chat.shown:
            raise Refusal(404, 10008, "Unknown Message")
        return self._write(interaction.chat, interaction.response, call, editing=True)

    def follow_up(self, call):
        """Straight after "thinking…", a follow-up takes its place, and is just as public whatever it asks for."""
        interaction = self._interaction(call)
        waiting = interaction.response.flags & LOADING
        shown = interaction.response if waiting else Shown(self.dc.next_id(), interaction=interaction.id)
        return self._write(interaction.chat, shown, call)

    def _write(self, chat, shown, call, editing=False):
        rules.check_message(call.body, call.files, editing=editing)
        self.dc.pinged += rules.pinged(call.body, None)
        return chat.write(shown, call.body, call.files)

    def _interaction(self, call):
        interaction = self.dc.interactions.get(call.path["token"])
        if not (interaction and interaction.response):
            raise Refusal(404, 10015, "Unknown Webhook")
        if time.monotonic() - interaction.made_at > 15 * 60:
            raise Refusal(401, 50027, "Invalid Webhook Token")
        return interaction

    def _chat(self, call, *needs, holds_messages=False):
        chat = self.dc.chats.get(int(call.path["channel"]))
        if chat is None:
            raise Refusal(404, 10003, "Unknown Channel")
        if "view" in chat.denied:
            raise Refusal(403, 50001, "Missing Access")
        if chat.kind == PRIVATE and chat.denied.intersection(needs):
            raise Refusal(403, 50007, "Cannot send messages to this user")
        if chat.denied.intersection(needs):
            raise Refusal(403, 50013, "Missing Permissions")
        if holds_messages and chat.kind == FORUM:
            raise Refusal(400, 50008, "Cannot send messages in a non-text channel")
        return chat


def _known(messages, call):
    if int(call.path["message"]) not in messages:
        raise Refusal(404, 10008, "Unknown Message")
    return messages[int(call.path["message"])]


async def _read(request):
    body, files = {}, {}
    if request.content_type == "multipart/form-data":
        async for part in await request.multipart():
            if part.name == "payload_json":
                body = json.loads(await part.text())
            else:
                files[part.filename] = bytes(await part.read())
    elif request.can_read_body:
        body = json.loads(await request.read())
    return Call(dict(request.match_info), request.query, body, files)
