"""The gateway socket: sessions, intents, shards, heartbeats and resuming."""

import asyncio
import json
import secrets
import time
import zlib
from collections import deque
from contextlib import suppress

from aiohttp import WSMsgType, web

GUILDS, GUILD_MESSAGES, DIRECT_MESSAGES, MESSAGE_CONTENT = 1 << 0, 1 << 9, 1 << 12, 1 << 15
MEMBERS_AND_PRESENCES = 1 << 1 | 1 << 8
DISPATCH, HEARTBEAT, IDENTIFY, RESUME, RECONNECT, INVALID_SESSION, HELLO, HEARTBEAT_ACK = 0, 1, 2, 6, 7, 9, 10, 11
REPLAY_LIMIT = 10_000


class Connection:
    """Stories are written without `await`, so frames wait in a queue. A number in it closes with that code."""

    def __init__(self, request, socket):
        self.transport, self.socket, self.frames = request.transport, socket, asyncio.Queue()
        self.session = None
        self._packer = zlib.compressobj(1) if request.query.get("compress") == "zlib-stream" else None

    def send(self, op, data=None):
        self.frames.put_nowait(json.dumps({"op": op, "d": data, "s": None, "t": None}))

    async def pump(self):
        with suppress(ConnectionError):
            while not isinstance(frame := await self.frames.get(), int):
                if self._packer:
                    await self.socket.send_bytes(
                        self._packer.compress(frame.encode()) + self._packer.flush(zlib.Z_SYNC_FLUSH)
                    )
                else:
                    await self.socket.send_str(frame)
            await self.socket.close(code=frame)


class Session:
    def __init__(self, connection, intents, shard):
        self.id, self.connection, self.intents, self.shard = secrets.token_hex(16), connection, intents, shard
        self.sequence, self.replay = 0, deque(maxlen=REPLAY_LIMIT)

    def covers(self, guild):
        return ((guild or 0) >> 22) % self.shard[1] == self.shard[0]

    def dispatch(self, event, data):
        self.sequence += 1
        frame = json.dumps({"op": DISPATCH, "t": event, "s": self.sequence, "d": data})
        self.replay.append((self.sequence, frame))
        if self.connection:
            self.connection.frames.put_nowait(frame)


class Gateway:
    def __init__(self, dc):
        self.dc = dc
        self.sessions = {}
        self.connections = set()
        self.identifies = []
        self.resumes = 0
        self.reachable = True

    def dispatch(self, event, data, guild):
        for session in self.sessions.values():
            if event.startswith("MESSAGE_"):
                needed = GUILD_MESSAGES if guild else DIRECT_MESSAGES
            else:
                needed = 0 if event == "INTERACTION_CREATE" else GUILDS
            if session.covers(guild) and session.intents & needed == needed:
                hidden = guild and not session.intents & MESSAGE_CONTENT and self._is_privileged(data)
                session.dispatch(event, data | {"content": "", "attachments": []} if hidden else data)

    def _is_privileged(self, data):
        return "content" in data and self.dc.bot not in (data["author"], *data["mentions"])

    def drop(self):
        """Cut the sockets without a word. Their sessions can be resumed."""
        for connection in self.connections:
            connection.transport.abort()

    def close(self, code):
        for connection in self.connections:
            connection.frames.put_nowait(code)

    def ask_to_reconnect(self):
        for connection in self.connections:
            connection.send(RECONNECT)

    def invalidate(self):
        """End the sessions. What happens before the next READY is in the history alone."""
        self.sessions.clear()
        for connection in self.connections:
            connection.send(INVALID_SESSION, False)

    async def serve(self, request):
        if not self.reachable:
            return web.Response(status=503)
        socket = web.WebSocketResponse(timeout=1)
        await socket.prepare(request)
        connection = Connection(request, socket)
        self.connections.add(connection)
        pump = asyncio.create_task(connection.pump())
        connection.send(HELLO, {"heartbeat_interval": 41250})
        try:
            while (frame := await socket.receive()).type is WSMsgType.TEXT:
                self._receive(connection, json.loads(frame.data))
            if frame.data in (1000, 1001) and connection.session:
                self.sessions.pop(connection.session.id, None)
        finally:
            self.connections.discard(connection)
            if connection.session and connection.session.connection is connection:
                connection.session.connection = None
            pump.cancel()
        return socket

    def _receive(self, connection, frame):
        op, data = frame["op"], frame["d"]
        if op == HEARTBEAT:
            connection.send(HEARTBEAT_ACK)
        elif op not in (IDENTIFY, RESUME):
            self._refuse(connection, 4001, "Unknown opcode")
        elif connection.session:
            self._refuse(connection, 4005, "Already authenticated")
        elif data["token"] != self.dc.token:
            self._refuse(connection, 4004, "Authentication failed")
        elif op == IDENTIFY:
            self._identify(connection, data)
        else:
            self._resume(connection, data)

    def _refuse(self, connection, code, reason):
        self.dc.refused.append(f"gateway: {code} {reason}")
        connection.frames.put_nowait(code)

    def _identify(self, connection, data):
        dc, intents, shard = self.dc, data["intents"], data.get("shard", [0, 1])
        self.identifies.append(time.monotonic())
        dc.logins_left -= 1
        if dc.logins_left < 0:
            dc.token = secrets.token_urlsafe(40)
            return self._refuse(connection, 4004, "Too many IDENTIFYs, so the token was reset")
        if intents & MEMBERS_AND_PRESENCES or (intents & MESSAGE_CONTENT and not dc.message_content):
            return self._refuse(connection, 4014, "Disallowed intent(s)")
        if shard[1] < dc.shards:
            return self._refuse(connection, 4011, "Sharding required")
        self.sessions = {key: each for key, each in self.sessions.items() if each.connection or each.shard != shard}
        session = connection.session = Session(connection, intents, shard)
        self.sessions[session.id] = session
        guilds = list(filter(session.covers, dc.guilds))
        ready = {"v": 10, "user": dc.bot, "session_id": session.id, "resume_gateway_url": dc.socket_url}
        ready |= {"application": {"id": str(dc.application_id), "flags": 0}, "shard": shard}
        session.dispatch("READY", ready | {"guilds": [{"id": str(guild), "unavailable": True} for guild in guilds]})
        for guild in guilds if intents & GUILDS else ():
            session.dispatch("GUILD_CREATE", dc.guild_payload(guild))
        return None

    def _resume(self, connection, data):
        session = self.sessions.get(data["session_id"])
        if session is None or session.replay[0][0] > data["seq"] + 1:
            return connection.send(INVALID_SESSION, False)
        self.resumes += 1
        session.connection, connection.session = connection, session
        for sequence, frame in session.replay:
            if sequence > data["seq"]:
                connection.frames.put_nowait(frame)
        return session.dispatch("RESUMED", {})
