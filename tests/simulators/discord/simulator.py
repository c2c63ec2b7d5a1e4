"""The server, and the world that it holds: servers, roles, users, chats and faults."""

import asyncio
import re
import secrets
import time
from collections import Counter

from aiohttp import web

from tests.simulators.discord.api import Api, Fault
from tests.simulators.discord.chat import FORUM, PRIVATE, TEXT, THREAD, Chat, now
from tests.simulators.discord.gateway import Gateway

EPOCH_MS = 1_420_070_400_000
GUILD = 900 << 22
EVERYONE_MAY = 1 << 10 | 1 << 11 | 1 << 16


class DiscordSimulator:
    """Roles and the owner are the same in every server. `gateway` can drop, close and invalidate the sockets."""

    bot_id, application_id, bot_role, owner = 4242, 4343, 4444, 4545

    def __init__(self, *, rate_limits=True, message_content=True, shards=1, host="127.0.0.1", port=0):
        self.rate_limits, self.message_content, self.shards = rate_limits, message_content, shards
        self._address = (host, port)
        self.token = secrets.token_urlsafe(40)
        self.logins_left, self.logins_reset_after = 1000, 86_400
        self.refused = []
        """Every request that Discord would have refused, but for rate limits."""
        self.throttled = []
        self.pinged = []
        self.calls = Counter()
        self.commands, self.chats, self.interactions = {}, {}, {}
        self.guilds = {GUILD: now()}
        self.bot = {"id": str(self.bot_id), "username": "Pith", "discriminator": "0", "avatar": None, "bot": True}
        self._users = {self.bot_id: self.bot}
        self._roles = {self.bot_role: {"name": "Pith", "permissions": "0", "tags": {"bot_id": str(self.bot_id)}}}
        self._holders, self._privates, self._uploads = {}, {}, {}
        self._last_id = self._signature = 0
        self.gateway, self._api = Gateway(self), Api(self)

    async def __aenter__(self):
        app = web.Application(client_max_size=64 << 20)
        app.add_routes([*self._api.routes(), web.get("/socket", self.gateway.serve), web.get("/cdn/{id}", self._cdn)])
        self._runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.1)
        await self._runner.setup()
        await web.TCPSite(self._runner, *self._address, backlog=1024).start()
        self._host = f"{self._address[0]}:{self._runner.addresses[0][1]}"
        self.url, self.socket_url = f"http://{self._host}/api/v10", f"ws://{self._host}/socket"
        return self

    async def __aexit__(self, *_):
        self.gateway.drop()
        await self._runner.cleanup()

    async def ready(self, timeout=30):
        """Wait until every shard is listening."""
        await self.until(
            lambda: sum(bool(s.connection) for s in self.gateway.sessions.values()) >= self.shards, timeout
        )

    async def until(self, condition, timeout=30):
        async with asyncio.timeout(timeout):
            while not condition():
                await asyncio.sleep(0.005)

    def private(self, user_id):
        """A user's private chat with the bot. As on Discord, its id is not theirs."""
        if user_id not in self._privates:
            chat = Chat(self, self.next_id(), PRIVATE, user=user_id)
            self._privates[user_id] = self.chats[chat.id] = chat
        return self._privates[user_id]

    def group(self, channel_id, moderators=(), name="general", guild=GUILD, forum=False):
        if channel_id not in self.chats:
            chat = Chat(self, channel_id, FORUM if forum else TEXT, name, guild=guild, moderators=moderators)
            self.chats[channel_id] = chat
            if guild in self.guilds:
                self.gateway.dispatch("CHANNEL_CREATE", chat.payload(), guild)
            else:
                self.guilds[guild] = now()
                self.gateway.dispatch("GUILD_CREATE", self.guild_payload(guild), guild)
        elif moderators:
            self.chats[channel_id].moderators = set(moderators)
            self.gateway.dispatch("CHANNEL_UPDATE", self.chats[channel_id].payload(), guild)
        return self.chats[channel_id]

    def role(self, role_id, name="role", members=(), permissions=0):
        role = self._roles[role_id] = {"name": name, "permissions": str(permissions)}
        self._holders[role_id] = set(members)
        for guild in self.guilds:
            change = {"guild_id": str(guild), "role": role | {"id": str(role_id)}}
            self.gateway.dispatch("GUILD_ROLE_CREATE", change, guild)

    def fail(self, route, status=500, **how):
        """Answer a route of `api.ROUTES` with this status. See `Fault`: `after=True` lets the call take effect."""
        self._api.faults.append(Fault(route, status, **how))

    def drop(self, route, **how):
        """Cut the connection in place of an answer."""
        self._api.faults.append(Fault(route, drop=True, **how))

    def stall(self, route, **how):
        """The call hangs until the event that is returned is set."""
        self._api.faults.append(Fault(route, stall=(release := asyncio.Event()), **how))
        return release

    def age_interactions(self, seconds):
        for interaction in self.interactions.values():
            interaction.made_at -= seconds

    def expire_links(self):
        self._signature += 1

    # What follows is for the simulator's own use.

    def next_id(self):
        self._last_id = max(self._last_id + 1, int(time.time() * 1000 - EPOCH_MS) << 22)
        return self._last_id

    def user(self, user_id, name=None):
        if name or user_id not in self._users:
            self._users[user_id] = {"id": str(user_id), "username": name or f"user{user_id}", "global_name": None}
        return self._users[user_id]

    def member(self, user_id):
        return {"roles": [str(role) for role, holders in self._holders.items() if user_id in holders], "nick": None}

    def permissions(self, user_id):
        held = (1 << 50) - 1 if user_id == self.owner else EVERYONE_MAY
        for role in self.member(user_id)["roles"]:
            held |= int(self._roles[int(role)]["permissions"])
        return held

    def mentioned(self, text):
        return [self.user(int(user)) for user in re.findall(r"<@!?([0-9]{1,20})>", text)]

    def guild_payload(self, guild):
        roles = {guild: {"name": "@everyone", "permissions": str(EVERYONE_MAY)}, **self._roles}
        chats = [chat for chat in self.chats.values() if chat.guild == guild]
        return {
            "id": str(guild),
            "name": "Server",
            "owner_id": str(self.owner),
            "joined_at": self.guilds[guild],
            "roles": [role | {"id": str(key)} for key, role in roles.items()],
            "channels": [chat.payload() for chat in chats if chat.kind != THREAD],
            "threads": [chat.payload() for chat in chats if chat.kind == THREAD and not chat.archived_at],
        }

    def host(self, upload):
        key = self.next_id()
        self._uploads[key] = upload.content
        about = {"id": str(key), "filename": upload.name, "size": len(upload.content)}
        return about | {"content_type": upload.media_type, "url": self._link(key)}

    def signed(self, post):
        """The message with fresh links, as reading it gives."""
        return post | {"attachments": [each | {"url": self._link(each["id"])} for each in post["attachments"]]}

    def _link(self, key):
        return f"http://{self._host}/cdn/{key}?hm={self._signature}"

    async def _cdn(self, request):
        self.calls["download"] += 1
        if request.query.get("hm") != str(self._signature):
            return web.Response(status=404, text="This content is no longer available.")
        return web.Response(body=self._uploads[int(request.match_info["id"])])
